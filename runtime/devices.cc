#include "runtime/devices.h"

#include <cstdint>
#include <memory>
#include <utility>

#include "runtime/cpu/cpu_device.h"

namespace tenuto::runtime {

Device& Host() { return CpuDevice(); }

BufferPtr Borrow(const void* data, int64_t bytes, std::shared_ptr<void> owner, bool is_fixed) {
  return std::make_shared<Buffer>(
      Host(), Buffer::Loan{HostAddress(data), bytes, std::move(owner), is_fixed});
}

}  // namespace tenuto::runtime
