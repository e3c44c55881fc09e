#include "runtime/executor.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <string_view>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "ir/faults.h"
#include "runtime/frame.h"
#include "runtime/launch.h"
#include "runtime/profiler.h"
#include "runtime/thread_pool.h"
#include "tenuto/error.h"

namespace tenuto::runtime {
namespace {

void Enter(const Program& program, const Arguments& arguments, Frame& frame) {
  frame.program = &program;
  frame.arguments = &arguments;
  frame.threads = NumThreads();
  frame.has_overwritten_input = false;
  frame.registers.resize(program.tape.size());
  frame.slot_bytes.assign(program.slot_count, 0);
  frame.slots.resize(program.slot_count);
  frame.addresses.resize(program.slot_count);
  frame.faults.assign(program.fault_sites.size(), {});
  for (size_t i = 0; i < program.symbols.size(); ++i) {
    frame.registers[program.symbols[i]] = arguments.symbols[i];
  }
  for (size_t i = 0; i < arguments.inputs.size(); ++i) {
    // Only a buffer that takes the input over is ever written.
    frame.addresses[i] = const_cast<std::byte*>((*arguments.inputs[i].buffer)->data());
  }
}

void Allocate(const Segment& segment, Frame& frame) {
  for (const BufferId id : segment.new_buffers) {
    const PlannedBuffer& buffer = frame.Plan(id);
    const int64_t unit =
        int64_t{ir::ByteSize(buffer.dtype)} * (buffer.is_per_thread ? frame.threads : 1);
    int64_t bytes = 0;
    if (__builtin_mul_overflow(frame.Elements(id), unit, &bytes)) {
      throw OutOfMemoryError("a size overflows int64");
    }
    frame.slot_bytes[buffer.slot] = std::max(frame.slot_bytes[buffer.slot], bytes);
  }
  bool overwrites_input = false;
  for (const BufferId id : segment.new_buffers) {
    const PlannedBuffer& buffer = frame.Plan(id);
    BufferPtr& slot = frame.slots[buffer.slot];
    if (slot != nullptr) continue;
    const int64_t bytes = frame.slot_bytes[buffer.slot];
    const Arguments::Input* donor =
        buffer.donor >= 0 ? &frame.arguments->inputs[buffer.donor] : nullptr;
    const bool takes_over = donor != nullptr && donor->is_given_up && (*donor->buffer)->Grow(bytes);
    slot = takes_over ? *donor->buffer : std::make_shared<Buffer>(bytes);
    frame.addresses[buffer.slot] = slot->mutable_data();
    overwrites_input |= takes_over;
  }
  frame.has_overwritten_input |= overwrites_input;
}

void RunSegments(Frame& frame, Results& results) {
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
    Allocate(segment, frame);
    if (IsProfiling()) {
      LaunchProfiled(segment, frame);
    } else {
      for (const Step& step : segment.steps) Launch(step, frame);
    }
    results.launches += std::ssize(segment.steps);
    for (const int32_t slot : segment.dead_slots) frame.slots[slot].reset();
  }
  for (const BufferId output : program.outputs) {
    const BufferPtr& buffer = frame.Owner(output);
    const bool is_foreign = frame.IsInput(output) && buffer->is_borrowed();
    results.outputs.push_back(is_foreign ? CopyOf(buffer->data(), buffer->size()) : buffer);
  }
  for (const Register size : program.output_sizes) results.sizes.push_back(frame.Size(size));
}

void CollectFaults(const Frame& frame, Results& results) {
  for (size_t i = 0; i < frame.faults.size(); ++i) {
    if (frame.faults[i].happened == 0) continue;
    const FaultSite& site = frame.program->fault_sites[i];
    const std::string_view op = site.origin.short_name();
    results.faults.emplace_back(site.node, site.dim < 0
                                               ? ir::ZeroDivisorError(site.origin)
                                               : std::make_exception_ptr(IndexError(absl::StrCat(
                                                     op, ": index ", frame.faults[i].index,
                                                     " is out of bounds for dimension ", site.dim,
                                                     " with size ", frame.Size(site.size)))));
  }
}

}  // namespace

void Execute(const Program& program, const Arguments& arguments, Results& results) {
  results.outputs.clear();
  results.sizes.clear();
  results.faults.clear();
  results.fatal = nullptr;
  results.launches = 0;
  thread_local Frame kept;
  Frame& frame = kept;
  const absl::Cleanup free_buffers = [&] { frame.slots.clear(); };
  Enter(program, arguments, frame);
  try {
    RunSegments(frame, results);
    CollectFaults(frame, results);
  } catch (...) {
    if (frame.has_overwritten_input) {
      results.fatal = std::current_exception();
      return;
    }
    // A fault spoils counts, so it is the cause of whatever followed.
    CollectFaults(frame, results);
    if (!results.faults.empty()) std::rethrow_exception(results.faults[0].second);
    throw;
  }
}

}  // namespace tenuto::runtime
