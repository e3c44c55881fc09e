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
#include "tenuto/error.h"

namespace tenuto::runtime {
namespace {

void Enter(const Executable& executable, const Arguments& arguments, Frame& frame) {
  const Program& program = executable.program();
  frame.program = &program;
  frame.arguments = &arguments;
  frame.threads = executable.device().threads();
  frame.launches = 0;
  frame.has_overwritten_input = false;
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

void Allocate(Device& device, const Segment& segment, Frame& frame) {
  for (const BufferId id : segment.new_buffers) {
    const PlannedBuffer& buffer = frame.Plan(id);
    const int64_t unit =
        int64_t{ir::ByteSize(buffer.dtype)} * (buffer.is_per_thread ? frame.threads : 1);
    int64_t bytes = 0;
    if (__builtin_mul_overflow(frame.Elements(id), unit, &bytes)) {
      throw OutOfMemoryError("a size overflows int64");
    }
    frame.allocation_bytes[buffer.allocation] =
        std::max(frame.allocation_bytes[buffer.allocation], bytes);
  }
  bool overwrites_input = false;
  for (const BufferId id : segment.new_buffers) {
    const PlannedBuffer& buffer = frame.Plan(id);
    BufferPtr& allocation = frame.allocations[buffer.allocation];
    if (allocation != nullptr) continue;
    const int64_t bytes = frame.allocation_bytes[buffer.allocation];
    const Arguments::Input* donor =
        buffer.donor >= 0 ? &frame.arguments->inputs[buffer.donor] : nullptr;
    const bool takes_over = donor != nullptr && donor->is_donated && (*donor->buffer)->Grow(bytes);
    allocation = takes_over ? *donor->buffer : std::make_shared<Buffer>(device, bytes);
    frame.addresses[buffer.allocation] = allocation->PrepareWrite();
    overwrites_input |= takes_over;
  }
  frame.has_overwritten_input |= overwrites_input;
}

void RunSegments(const Executable& executable, Frame& frame, Results& results) {
  const Program& program = *frame.program;
  Register tape_begin = 0;
  for (const Segment& segment : program.segments) {
    if (!program.tape.Run(frame.registers, tape_begin, segment.tape_end)) {
      throw OutOfMemoryError("a size overflows int64");
    }
    tape_begin = segment.tape_end;
    for (const auto& [check, a, b] : segment.checks) {
      if (!ir::Holds(check.kind, frame.Size(a), frame.Size(b))) {
        ir::ThrowFailedCheck(check, frame.Size(a), frame.Size(b));
      }
    }
    Allocate(executable.device(), segment, frame);
    if (IsProfiling()) {
      LaunchProfiled(executable, segment, frame);
    } else {
      for (const Step& step : segment.steps) executable.Launch(step, frame);
      executable.Submit(frame);
    }
    results.launches = frame.launches;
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

void Run(const Executable& executable, const Arguments& arguments, Results& results) {
  results.outputs.clear();
  results.sizes.clear();
  results.faults.clear();
  results.late.reset();
  results.fatal = nullptr;
  results.launches = 0;
  thread_local Frame reused;
  Frame& frame = reused;
  const absl::Cleanup free_buffers = [&] {
    frame.allocations.clear();
    frame.scratch.clear();
    frame.fault_log.reset();
  };
  Enter(executable, arguments, frame);
  try {
    RunSegments(executable, frame, results);
    CollectFaults(frame, arguments.may_report_late, results);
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
  std::deque<BufferPtr> copies;
  for (Arguments::Input& input : moved.inputs) {
    if (!is_there(input)) input = {&copies.emplace_back(CopyOf(device, **input.buffer)), false};
  }
  Run(executable, moved, results);
}

}  // namespace tenuto::runtime
