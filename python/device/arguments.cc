#include "python/device/arguments.h"

#include <c10/core/DefaultDtype.h>

#include <algorithm>
#include <complex>
#include <cstdint>
#include <vector>

#include "python/device/tensors.h"

namespace tenuto::torch_device {
namespace {

using aten_device::Argument;
using aten_device::Strided;

aten_device::Number NumberOf(const at::Scalar& number) {
  if (number.isBoolean()) return number.toBool();
  if (number.isFloatingPoint()) return number.toDouble();
  if (number.isComplex()) return std::complex<double>(number.toComplexDouble());
  if (number.type() == at::kUInt64) throw Error("an integer is too large for int64");
  return number.toLong();
}

template <typename Element>
std::vector<Element> Each(c10::ArrayRef<c10::IValue> list, const auto& convert) {
  std::vector<Element> elements(list.size());
  std::ranges::transform(list, elements.begin(), convert);
  return elements;
}

}  // namespace

aten_device::Element RequireElement(at::ScalarType dtype) {
  if (const auto element = ElementOf(dtype)) return *element;
  throw Error(c10::str("Tenuto has no dtype ", dtype));
}

ScalarType DefaultFloat() { return RequireElement(c10::get_default_dtype_as_scalartype()).dtype; }

void ThrowMixedDevices(const c10::OperatorHandle& op, const at::Tensor& other) {
  C10_THROW_ERROR(Error, c10::str(op.operator_name(),
                                  ": Expected all tensors to be on the same device, but found "
                                  "tenuto and ",
                                  other.device()));
}

Argument Converter::Convert(const c10::IValue& given) {
  if (given.isTensor()) return Convert(given.toTensor());
  if (given.isNone()) return {};
  if (given.isScalar()) return Convert(given.toScalar());
  if (given.isString()) return given.toStringView();
  if (given.isList()) return ConvertList(given.toListRef());
  throw Error(c10::str("Tenuto takes no argument of the kind ", given.tagKind()));
}

Argument Converter::Convert(const at::Scalar& number) { return NumberOf(number); }

Argument Converter::Convert(const at::Tensor& tensor) {
  if (!tensor.defined()) return {};
  if (!tensor.is_cpu() || tensor.dim() > 0) return OnDevice(tensor);
  const aten_device::Number number = NumberOf(tensor.item());
  if (tensor.unsafeGetTensorImpl()->is_wrapped_number()) return number;
  return aten_device::HostScalar{number, RequireElement(tensor.scalar_type())};
}

Strided Converter::OnDevice(const at::Tensor& tensor) {
  RequireElement(tensor.scalar_type());
  if (IsOurs(tensor)) return Describe(tensor);
  const bool is_index = takes_indices_ && !tensor.is_floating_point();
  if (!tensor.is_cpu() || (tensor.dim() > 0 && !is_index)) ThrowMixedDevices(op_, tensor);
  return Describe(moved_.emplace_back(tensor.to(TheDevice())));
}

Argument Converter::ConvertList(c10::ArrayRef<c10::IValue> list) {
  if (!list.empty() && (list[0].isTensor() || list[0].isNone())) {
    return Each<Strided>(list, [&](const c10::IValue& each) {
      return each.isNone() || !each.toTensor().defined() ? Strided() : OnDevice(each.toTensor());
    });
  }
  if (!list.empty() && list[0].isDouble()) {
    return Each<double>(list, [](const c10::IValue& each) { return each.toDouble(); });
  }
  return Each<int64_t>(list, [](const c10::IValue& each) { return each.toScalar().toLong(); });
}

}  // namespace tenuto::torch_device
