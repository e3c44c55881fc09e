// Devices, and moving tensors between them: tenuto/device.h.

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <string>
#include <string_view>

#include "python/bindings/binder.h"

namespace tenuto::python {
namespace {

bool Equals(const Device& self, nb::handle other) {
  if (nb::isinstance<Device>(other)) return self == nb::cast<Device>(other);
  try {
    return nb::isinstance<nb::str>(other) && self == Device(nb::cast<std::string>(other));
  } catch (const Error&) {
    return false;
  }
}

Tensor To(In self, const Device& device, MaybeDtype dtype) {
  return self.to(device, dtype.value_or(self.dtype()));
}

Tensor ToNamed(In self, std::string_view device, MaybeDtype dtype) {
  return To(self, Device(device), dtype);
}

}  // namespace

void BindDevices(Binder& bind) {
  nb::class_<Device>(bind.module(), "device", nb::is_final(), "Where a tensor lives.")
      .def(nb::init<std::string_view>(), "name"_a, "'cpu', 'cuda' or 'cuda:1'.")
      .def_prop_ro("type", [](const Device& self) { return self.is_cuda() ? "cuda" : "cpu"; })
      .def_prop_ro("index", &Device::index)
      .def("__eq__", Equals, nb::arg().none())
      .def("__hash__", [](const Device& self) { return nb::hash(nb::cast(self.str())); })
      .def("__str__", &Device::str)
      .def("__repr__", [](const Device& self) { return "tenuto.device('" + self.str() + "')"; });
  bind.Publish("device");
  bind.tensor()
      .def_prop_ro("device", [](In self) { return WithoutGil([&] { return self.device(); }); })
      .def_prop_ro("is_cuda", [](In self) { return WithoutGil([&] { return self.is_cuda(); }); });
  bind.Method("to", To, "device"_a, Optional("dtype"));
  bind.Method("to", ToNamed, "device"_a, Optional("dtype"));
  bind.Method("cpu", &Tensor::cpu);
  bind.Method(
      "cuda", [](In self, int index) { return self.to(Device(kCUDA, index)); }, "device"_a = 0);
  bind.Function("get_default_device", get_default_device);
  bind.Function("use_deterministic_algorithms", use_deterministic_algorithms, "enabled"_a,
                "Whether float scatters on a GPU add in a fixed order.");
  bind.InModule("cuda_device_count", cuda::device_count);
  bind.InModule("cuda_empty_cache", cuda::empty_cache);
  bind.InModule("cuda_is_available", cuda::is_available);
}

}  // namespace tenuto::python
