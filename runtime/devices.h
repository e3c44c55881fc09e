#pragma once

// The devices of this process.

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "runtime/buffer.h"
#include "runtime/device.h"

namespace tenuto::runtime {

// The CPU. The user's own arrays, and mapped files, are in its memory.
Device& Host();

// Where new tensors are stored and their graphs run. It starts as the one that TENUTO_DEVICE names,
// or else the host.
Device& DefaultDevice();
void SetDefaultDevice(Device& device);

// N for "cuda:N", 0 for "cuda", -1 for "cpu", and else nothing.
std::optional<int> CudaIndexIn(std::string_view name);

// A buffer over someone else's memory on the host. See Buffer::Loan.
BufferPtr Borrow(const void* data, int64_t bytes, std::shared_ptr<void> owner = nullptr,
                 bool is_fixed = false);

}  // namespace tenuto::runtime
