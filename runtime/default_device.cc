// Apart from devices.cc, so that the small runtime for exported functions links no GPU code.

#include <atomic>
#include <climits>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/settings.h"
#include "runtime/cuda/cuda_device.h"
#include "runtime/devices.h"

namespace tenuto::runtime {
namespace {

constinit std::atomic<Device*> default_device = nullptr;

Device& DeviceOfSetting() {
  const std::string_view name = base::Setting("TENUTO_DEVICE");
  const std::optional<int> index = base::Says(name, "") ? -1 : CudaIndexIn(name);
  if (!index) base::RefuseSetting("TENUTO_DEVICE", "cpu, cuda or cuda:N");
  return *index < 0 ? Host() : cuda::Open(*index);
}

}  // namespace

Device& DefaultDevice() {
  if (default_device.load() == nullptr) SetDefaultDevice(DeviceOfSetting());
  return *default_device.load();
}

void SetDefaultDevice(Device& device) { default_device.store(&device); }

std::optional<int> CudaIndexIn(std::string_view name) {
  constexpr std::string_view kPrefix = "cuda:";
  if (base::Says(name, "cpu")) return -1;
  if (base::Says(name, "cuda")) return 0;
  name = absl::StripAsciiWhitespace(name);
  if (!absl::StartsWithIgnoreCase(name, kPrefix)) return std::nullopt;
  return base::NumberIn(name.substr(kPrefix.size()), 0, INT_MAX);
}

}  // namespace tenuto::runtime
