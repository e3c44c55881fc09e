#pragma once

// Turns the arguments of PyTorch's calls into the table's. An Error means that it takes no such.

#include <ATen/core/dispatch/Dispatcher.h>

#include <vector>

#include "aten/device/op.h"

namespace tenuto::torch_device {

aten_device::Element RequireElement(at::ScalarType dtype);
// PyTorch's default dtype.
ScalarType DefaultFloat();
[[noreturn]] void ThrowMixedDevices(const c10::OperatorHandle& op, const at::Tensor& other);

// What it gives borrows from the call, and from this.
class Converter {
 public:
  Converter(const c10::OperatorHandle& op, bool takes_indices)
      : op_(op), takes_indices_(takes_indices) {}

  aten_device::Argument Convert(const c10::IValue& given);
  aten_device::Argument Convert(const at::Tensor& tensor);
  static aten_device::Argument Convert(const at::Scalar& number);

 private:
  aten_device::Strided OnDevice(const at::Tensor& tensor);
  aten_device::Argument ConvertList(c10::ArrayRef<c10::IValue> list);

  const c10::OperatorHandle& op_;
  bool takes_indices_;
  std::vector<at::Tensor> moved_;
};

}  // namespace tenuto::torch_device
