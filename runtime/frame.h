#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/buffer.h"
#include "runtime/executor.h"
#include "runtime/program.h"

namespace tenuto::runtime {

// The sizes and the memory of one run. It is kept between runs, so that a run allocates only its
// buffers.
struct Frame {
  const Program* program = nullptr;
  const Arguments* arguments = nullptr;
  int threads = 1;
  bool has_overwritten_input = false;

  std::vector<int64_t> registers;
  std::vector<Fault> faults;
  // By slot.
  std::vector<int64_t> slot_bytes;
  std::vector<BufferPtr> slots;
  std::vector<std::byte*> addresses;

  int64_t Size(Register size) const { return registers[size]; }
  const PlannedBuffer& Plan(BufferId id) const { return program->buffers[id]; }
  std::byte* Address(BufferId id) const { return addresses[Plan(id).slot]; }
  int64_t Elements(BufferId id) const { return Size(Plan(id).elements); }
  int64_t Bytes(BufferId id) const { return Elements(id) * ir::ByteSize(Plan(id).dtype); }
  bool IsInput(BufferId id) const { return Plan(id).slot < std::ssize(arguments->inputs); }
  const BufferPtr& Owner(BufferId id) const {
    return IsInput(id) ? *arguments->inputs[Plan(id).slot].buffer : slots[Plan(id).slot];
  }
};

}  // namespace tenuto::runtime
