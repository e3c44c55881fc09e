#include "runtime/frame_memory.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "tenuto/error.h"

namespace tenuto::runtime {
namespace {

constinit std::atomic<bool> is_always_stepwise = false;

// A segment above this is stepwise. On a GPU, freeing memory also breaks a graph of launches in
// two.
int64_t MostAtOnce(const Device& device) { return int64_t{device.is_host() ? 2 : 256} << 20; }

int64_t BytesFor(BufferId id, const Frame& frame) {
  const PlannedBuffer& buffer = frame.Plan(id);
  const int64_t unit =
      int64_t{ir::ByteSize(buffer.dtype)} * (buffer.is_per_thread ? frame.threads : 1);
  int64_t bytes = 0;
  if (__builtin_mul_overflow(frame.Elements(id), unit, &bytes)) {
    throw OutOfMemoryError("a size overflows int64");
  }
  return bytes;
}

const BufferPtr* DonorOf(BufferId id, const Frame& frame) {
  const int32_t donor = frame.Plan(id).donor;
  const bool is_donated = donor >= 0 && frame.arguments->inputs[donor].is_donated;
  return is_donated ? frame.arguments->inputs[donor].buffer : nullptr;
}

// Returns whether it takes over an input.
bool Allocate(Device& device, BufferId id, int64_t bytes, Frame& frame) {
  const int32_t allocation = frame.Plan(id).allocation;
  const BufferPtr* donor = DonorOf(id, frame);
  const bool takes_over = donor != nullptr && (*donor)->Grow(bytes);
  // What has outgrown its donor, as a KV cache does, is likely to grow again.
  const int64_t spare = donor != nullptr ? (*donor)->size() / 4 : 0;
  BufferPtr& buffer = frame.allocations[allocation];
  buffer = takes_over ? *donor : std::make_shared<Buffer>(device, bytes, spare);
  frame.addresses[allocation] = buffer->PrepareWrite();
  return takes_over;
}

// The input, if its memory may go once the last step has read it. An earlier segment leaves it
// alone, since a later one's checks could still fail.
Buffer* Discardable(BufferId id, const Frame& frame) {
  const Arguments::Input* input = frame.Input(id);
  const bool is_last = frame.segment + 1 == frame.program->segments.size();
  return input != nullptr && input->is_dead && is_last && input->buffer->use_count() == 1
             ? input->buffer->get()
             : nullptr;
}

// Running out of memory halfway would lose the inputs that the run has used up by then.
void RequireRoom(const Executable& executable, const Frame& frame) {
  double held = 0, peak = 0;
  for (const StepLives& step : executable.lives()[frame.segment]) {
    for (const BufferId id : step.born) {
      const BufferPtr* donor = DonorOf(id, frame);
      const bool is_in_place = donor != nullptr && (*donor)->capacity() >= BytesFor(id, frame);
      const bool frees_donor =
          donor != nullptr && frame.arguments->inputs[frame.Plan(id).donor].is_dead;
      if (!is_in_place) peak = std::max(peak, held + static_cast<double>(BytesFor(id, frame)));
      if (!is_in_place || frees_donor) held += static_cast<double>(BytesFor(id, frame));
    }
    for (const BufferId id : step.dead) {
      if (frame.Input(id) != nullptr && Discardable(id, frame) == nullptr) continue;
      held -= static_cast<double>(BytesFor(id, frame));
    }
  }
  const auto bytes = static_cast<int64_t>(std::min(peak, 0x1p62));
  Device& device = executable.device();
  if (!device.is_host()) {
    const Buffer trial(device, bytes);  // only that shows what other processes have left
  } else if (const Device::Usage usage = device.usage(); bytes > usage.limit - usage.live_bytes) {
    throw OutOfMemoryError(absl::StrCat("out of memory: cannot allocate ", bytes, " bytes"));
  }
}

}  // namespace

void AlwaysGoStepwise(bool always) { is_always_stepwise = always; }

void BeginSegmentMemory(const Executable& executable, Frame& frame) {
  const Segment& segment = frame.program->segments[frame.segment];
  const int64_t most = MostAtOnce(executable.device());
  int64_t total = 0;
  for (const BufferId id : segment.new_buffers) {
    int64_t& bytes = frame.allocation_bytes[frame.Plan(id).allocation];
    const int64_t more = std::max<int64_t>(BytesFor(id, frame) - bytes, 0);
    bytes += more;
    total += std::min(more, most);
  }
  frame.is_stepwise = (total >= most || is_always_stepwise) && segment.steps.size() > 1;
  if (frame.is_stepwise) {
    if (std::ranges::any_of(frame.arguments->inputs, &Arguments::Input::is_donated)) {
      RequireRoom(executable, frame);
    }
    return;
  }
  bool takes_input = false;
  for (const BufferId id : segment.new_buffers) {
    const int32_t allocation = frame.Plan(id).allocation;
    if (frame.allocations[allocation] != nullptr) continue;
    takes_input |= Allocate(executable.device(), id, frame.allocation_bytes[allocation], frame);
  }
  frame.has_overwritten_input |= takes_input;
}

void AllocateBorn(const Executable& executable, const StepLives& step, Frame& frame) {
  bool takes_input = false;
  for (const BufferId id : step.born) {
    takes_input |= Allocate(executable.device(), id, BytesFor(id, frame), frame);
  }
  frame.has_overwritten_input |= takes_input;
}

void FreeDead(const Executable& executable, const StepLives& step, Frame& frame) {
  const Device& device = executable.device();
  for (const BufferId id : step.dead) {
    if (frame.Input(id) == nullptr) {
      frame.dead.push_back(std::move(frame.allocations[frame.Plan(id).allocation]));
      frame.dead_bytes += frame.dead.back()->size();
    } else if (Buffer* input = Discardable(id, frame)) {
      frame.dead_inputs.push_back(input);
      frame.dead_bytes += input->size();
    }
  }
  // A GPU's launches are held back, and must go out before their memory does.
  if (!device.is_host() && frame.dead_bytes < MostAtOnce(device) / 4) return;
  executable.Submit(frame);
  frame.has_overwritten_input |= !frame.dead_inputs.empty();
  for (Buffer* input : frame.dead_inputs) input->Discard();
  frame.ForgetDead();
}

}  // namespace tenuto::runtime
