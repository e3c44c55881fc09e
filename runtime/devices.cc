#include "runtime/devices.h"

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "runtime/cpu/cpu_device.h"

namespace tenuto::runtime {
namespace {

constinit std::atomic<Device*> default_device = nullptr;

}  // namespace

Device& Host() { return CpuDevice(); }

Device& DefaultDevice() {
  Device* const chosen = default_device.load();
  return chosen != nullptr ? *chosen : Host();
}

void SetDefaultDevice(Device& device) { default_device.store(&device); }

BufferPtr Borrow(const void* data, int64_t bytes, std::shared_ptr<void> owner, bool is_fixed) {
  return std::make_shared<Buffer>(
      Host(), Buffer::Loan{HostAddress(data), bytes, std::move(owner), is_fixed});
}

}  // namespace tenuto::runtime
