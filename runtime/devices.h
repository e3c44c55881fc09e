#pragma once

// The devices of this process.

#include <cstdint>
#include <memory>

#include "runtime/buffer.h"
#include "runtime/device.h"

namespace tenuto::runtime {

// The CPU. The user's own arrays, and mapped files, are in its memory.
Device& Host();

// Where new tensors are stored and graphs run. It starts as the host. A buffer on any other device
// is copied there for each run that reads it.
Device& DefaultDevice();
void SetDefaultDevice(Device& device);

// A buffer over someone else's memory on the host. See Buffer::Loan.
BufferPtr Borrow(const void* data, int64_t bytes, std::shared_ptr<void> owner = nullptr,
                 bool is_fixed = false);

}  // namespace tenuto::runtime
