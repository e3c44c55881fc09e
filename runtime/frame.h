#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/buffer.h"
#include "runtime/executor.h"
#include "runtime/program.h"

namespace tenuto::runtime {

// The sizes and the memory of one run. A thread reuses its frame, so that a run allocates only its
// buffers.
struct Frame {
  const Program* program = nullptr;
  const Arguments* arguments = nullptr;
  int threads = 1;
  int64_t launches = 0;                // the device counts them, as a step may take none or several
  bool has_overwritten_input = false;  // or has freed one
  // The step that is next.
  size_t segment = 0, step = 0;
  bool is_stepwise = false;  // see frame_memory.h
  bool is_paused = false;    // so that step's memory is there already

  std::vector<int64_t> registers;
  std::vector<Fault> faults;
  std::shared_ptr<FaultLog> fault_log;  // takes their place, on a device that runs behind the host
  std::vector<BufferPtr> scratch;       // what a device's steps need beyond the plan
  // By allocation.
  std::vector<int64_t> allocation_bytes;
  std::vector<BufferPtr> allocations;  // null for the inputs
  std::vector<Address> addresses;
  // What no later step uses, until the device has been given the steps that do.
  std::vector<BufferPtr> dead;
  std::vector<Buffer*> dead_inputs;
  int64_t dead_bytes = 0;

  void ForgetDead() {
    dead.clear();
    dead_inputs.clear();
    dead_bytes = 0;
  }

  int64_t Size(Register size) const { return registers[size]; }
  const PlannedBuffer& Plan(BufferId id) const { return program->buffers[id]; }
  Address AddressOf(BufferId id) const { return addresses[Plan(id).allocation]; }
  int64_t Elements(BufferId id) const { return Size(Plan(id).elements); }
  int64_t Bytes(BufferId id) const { return Elements(id) * ir::ByteSize(Plan(id).dtype); }

  // Null unless the buffer is one of the inputs.
  const Arguments::Input* Input(BufferId id) const {
    const int32_t allocation = Plan(id).allocation;
    return allocation < std::ssize(arguments->inputs) ? &arguments->inputs[allocation] : nullptr;
  }
  const BufferPtr& Owner(BufferId id) const {
    return Input(id) != nullptr ? *Input(id)->buffer : allocations[Plan(id).allocation];
  }
};

}  // namespace tenuto::runtime
