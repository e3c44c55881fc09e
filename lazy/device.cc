#include "tenuto/device.h"

#include <optional>
#include <ostream>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "lazy/tensor/access.h"
#include "lazy/tensor/placement.h"
#include "runtime/cuda/cuda_device.h"
#include "runtime/devices.h"
#include "tenuto/error.h"

namespace tenuto {

Device::Device(std::string_view name) : Device(kCPU) {
  const std::optional<int> index = runtime::CudaIndexIn(name);
  if (!index) throw Error(absl::StrCat("device: expected cpu, cuda or cuda:N, not '", name, "'"));
  if (*index >= 0) *this = Device(kCUDA, *index);
}

std::string Device::str() const { return is_cuda() ? absl::StrCat("cuda:", index_) : "cpu"; }

std::ostream& operator<<(std::ostream& out, const Device& device) { return out << device.str(); }

Device get_default_device() { return lazy::Named(runtime::DefaultDevice()); }

int cuda::device_count() { return runtime::cuda::DeviceCount(); }

void cuda::empty_cache() { runtime::cuda::ReleaseAllCaches(); }

void use_deterministic_algorithms(bool enabled) { runtime::cuda::SetDeterministic(enabled); }

Device Tensor::device() const {
  TENUTO_QUERY("device");
  return lazy::Named(lazy::DeviceOf(*lazy::Access::Impl(*this).base().value()));
}

Tensor Tensor::to(Device device) const {
  TENUTO_OP("to");
  return lazy::Moved(*this, lazy::Opened(device));
}

}  // namespace tenuto
