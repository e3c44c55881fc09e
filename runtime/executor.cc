#include "runtime/executor.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "ir/faults.h"
#include "runtime/debug/profiler.h"
#include "runtime/frame.h"
#include "runtime/frame_memory.h"
#include "runtime/host/thread_pool.h"
#include "runtime/interrupts.h"
#include "tenuto/error.h"

namespace tenuto::runtime {
namespace {

void Enter(const Executable& executable, const Arguments& arguments, Frame& frame) {
  const Program& program = executable.program();
  frame.program = &program;
  frame.arguments = &arguments;
  frame.threads = executable.device().threads();
  frame.launches = 0;
  frame.has_overwritten_input = frame.is_paused = false;
  frame.segment = frame.step = 0;
  frame.registers.resize(program.tape.size());
  frame.allocation_bytes.assign(program.allocation_count, 0);
  frame.allocations.resize(program.allocation_count);
  frame.addresses.resize(program.allocation_count);
  frame.faults.assign(program.fault_sites.size(), {});
  for (size_t i = 0; i < program.symbols.size(); ++i) {
    frame.registers[program.symbols[i]] = arguments.symbols[i];
  }
  for (size_t i = 0; i < arguments.inputs.size(); ++i) {
    frame.addresses[i] = (*arguments.inputs[i].buffer)->address();
  }
}

void BeginSegment(const Executable& executable, Frame& frame) {
  const Program& program = *frame.program;
  const Segment& segment = program.segments[frame.segment];
  const Register tape_begin = frame.segment == 0 ? 0 : program.segments[frame.segment - 1].tape_end;
  if (!program.tape.Run(frame.registers, tape_begin, segment.tape_end)) {
    throw OutOfMemoryError("a size overflows int64");
  }
  for (const auto& [check, a, b] : segment.checks) {
    if (!ir::Holds(check.kind, frame.Size(a), frame.Size(b))) {
      ir::ThrowFailedCheck(check, frame.Size(a), frame.Size(b));
    }
  }
  BeginSegmentMemory(executable, frame);
}

// Null unless the run may pause now. A GPU's steps only queue their work.
StopCheck InterruptCheck(const Executable& executable, const Frame& frame) {
  using enum Arguments::Pausing;
  const Interrupts* host = interrupts.load(std::memory_order_relaxed);
  const Arguments::Pausing pausing = frame.arguments->pausing;
  const bool may_pause =
      pausing == kAlways || (pausing == kWhileInputsAreWhole && !frame.has_overwritten_input);
  return host != nullptr && may_pause && executable.device().is_host() ? host->is_pending : nullptr;
}

// Whether the step may be begun again. An update in place may not: it writes to a buffer that an
// earlier step has filled, or that an input donates.
bool IsRepeatable(const StepLives& step, const Frame& frame) {
  return !step.born.empty() && std::ranges::none_of(step.born, [&](BufferId id) {
    const int32_t donor = frame.Plan(id).donor;
    return donor >= 0 && frame.arguments->inputs[donor].is_donated;
  });
}

// Returns false if it has paused, and is yet to be taken.
bool TakeStep(const Executable& executable, Frame& frame) try {
  const Segment& segment = frame.program->segments[frame.segment];
  const StepLives& lives = executable.lives()[frame.segment][frame.step];
  const bool was_paused = std::exchange(frame.is_paused, false);
  if (frame.is_stepwise && !was_paused) AllocateBorn(executable, lives, frame);
  const StopCheck is_interrupted = InterruptCheck(executable, frame);
  if (is_interrupted != nullptr && is_interrupted()) return false;
  {
    const StoppableTasks stoppable(
        is_interrupted != nullptr && IsRepeatable(lives, frame) ? is_interrupted : nullptr);
    const Step& step = segment.steps[frame.step];
    IsProfiling() ? LaunchProfiled(executable, step, segment.labels[frame.step], frame)
                  : executable.Launch(step, frame);
  }
  if (frame.is_stepwise) FreeDead(executable, lives, frame);
  return true;
} catch (const TasksStopped&) {
  return false;
}

void RunSegments(const Executable& executable, Frame& frame, Results& results) {
  const Program& program = *frame.program;
  for (; frame.segment < program.segments.size(); ++frame.segment, frame.step = 0) {
    const Segment& segment = program.segments[frame.segment];
    if (!frame.is_paused) BeginSegment(executable, frame);
    for (; frame.step < segment.steps.size(); ++frame.step) {
      frame.is_paused = !TakeStep(executable, frame);
      if (frame.is_paused) return;
    }
    executable.Submit(frame);
    results.launches = frame.launches;
    frame.ForgetDead();
    for (const int32_t allocation : segment.dead_allocations) frame.allocations[allocation].reset();
  }
  for (const BufferId output : program.outputs) {
    const BufferPtr& buffer = frame.Owner(output);
    const bool is_foreign = frame.Input(output) != nullptr && buffer->is_borrowed();
    results.outputs.push_back(is_foreign ? CopyOf(executable.device(), *buffer) : buffer);
  }
  for (const Register size : program.output_sizes) results.sizes.push_back(frame.Size(size));
}

void AddFault(const FaultSite& site, const Fault& fault, int64_t size, Faults& faults) {
  if (fault.happened == 0) return;
  faults.emplace_back(
      site.node, site.dim < 0
                     ? ir::ZeroDivisorError(site.origin)
                     : std::make_exception_ptr(IndexError(absl::StrCat(
                           site.origin.short_name(), ": index ", fault.index,
                           " is out of bounds for dimension ", site.dim, " with size ", size))));
}

void CollectFaults(const Frame& frame, bool may_report_late, Results& results) {
  const std::vector<FaultSite>& sites = frame.program->fault_sites;
  if (frame.fault_log == nullptr || sites.empty()) {
    for (size_t i = 0; i < sites.size(); ++i) {
      AddFault(sites[i], frame.faults[i], frame.Size(sites[i].size), results.faults);
    }
    return;
  }
  LateFaults late = {frame.fault_log, sites};
  for (const FaultSite& site : sites) late.sizes.push_back(frame.Size(site.size));
  if (may_report_late) {
    results.late = std::move(late);
  } else {
    results.faults = late.Wait();
  }
}

void Continue(const Executable& executable, Frame& frame, Results& results) {
  const WorkingThread working;
  const absl::Cleanup free_buffers = [&] {
    frame.allocations.clear();
    frame.scratch.clear();
    frame.ForgetDead();
    frame.fault_log.reset();
  };
  try {
    RunSegments(executable, frame, results);
    if (frame.is_paused) {
      results.paused = std::make_shared<Frame>(std::exchange(frame, {}));
    } else {
      CollectFaults(frame, frame.arguments->may_report_late, results);
    }
  } catch (...) {
    if (frame.has_overwritten_input) {
      results.fatal = std::current_exception();
      return;
    }
    // A fault can corrupt a data-dependent size, so report it and not the exception that followed.
    CollectFaults(frame, /*may_report_late=*/false, results);
    if (!results.faults.empty()) std::rethrow_exception(results.faults[0].second);
    throw;
  }
}

void Run(const Executable& executable, const Arguments& arguments, Results& results) {
  results.outputs.clear();
  results.sizes.clear();
  results.faults.clear();
  results.late.reset();
  results.fatal = nullptr;
  results.launches = 0;
  thread_local Frame reused;
  Frame& frame = reused;
  Enter(executable, arguments, frame);
  Continue(executable, frame, results);
}

}  // namespace

Faults LateFaults::Wait() const {
  const std::span<const Fault> noted = log->Wait();
  Faults faults;
  for (size_t i = 0; i < sites.size(); ++i) AddFault(sites[i], noted[i], sizes[i], faults);
  return faults;
}

void Execute(const Executable& executable, const Arguments& arguments, Results& results) {
  Device& device = executable.device();
  const auto is_there = [&](const Arguments::Input& input) {
    return &(*input.buffer)->device() == &device;
  };
  if (std::ranges::all_of(arguments.inputs, is_there)) return Run(executable, arguments, results);
  Arguments moved = arguments;
  moved.pausing = Arguments::Pausing::kNever;
  std::deque<BufferPtr> copies;
  for (Arguments::Input& input : moved.inputs) {
    if (!is_there(input)) input = {&copies.emplace_back(CopyOf(device, **input.buffer)), false};
  }
  Run(executable, moved, results);
}

void Resume(const Executable& executable, Results& results) {
  const std::shared_ptr<Frame> frame = std::exchange(results.paused, nullptr);
  Continue(executable, *frame, results);
}

}  // namespace tenuto::runtime
