#include "python/device/tensors.h"

#include <c10/util/Exception.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace tenuto::torch_device {
namespace {

using aten_device::Element;

constexpr std::pair<at::ScalarType, Element> kElements[] = {
    {at::kFloat, {kFloat32}},
    {at::kBFloat16, {kBFloat16}},
    {at::kLong, {kInt64}},
    {at::kBool, {kBool}},
    {at::kHalf, {kFloat16}},
    {at::kDouble, {kFloat64}},
    {at::kInt, {kInt32}},
    {at::kShort, {kInt16}},
    {at::kChar, {kInt8}},
    {at::kByte, {kUInt8}},
    {at::kComplexFloat, {kFloat32, true}},
    {at::kComplexDouble, {kFloat64, true}},
    {at::kComplexHalf, {kFloat16, true}},
};

Element IntegerOfSize(size_t bytes) {
  if (bytes <= 2) return {bytes == 1 ? kUInt8 : kInt16};
  return {bytes == 4 ? kInt32 : kInt64};
}

}  // namespace

std::optional<Element> ElementOf(at::ScalarType dtype) {
  for (const auto& [theirs, ours] : kElements) {
    if (theirs == dtype) return ours;
  }
  return std::nullopt;
}

at::ScalarType DtypeOf(Element element) {
  for (const auto& [theirs, ours] : kElements) {
    if (ours == element) return theirs;
  }
  throw Error("PyTorch has no such complex dtype");
}

aten_device::Strided Describe(const at::TensorBase& tensor) {
  const auto storage = reinterpret_cast<aten_device::Address>(tensor.storage().data());
  TORCH_CHECK(storage != 0, "a tensor on the device tenuto has no storage");
  return {.storage = storage,
          .offset = tensor.storage_offset(),
          .sizes = tensor.sizes(),
          .strides = tensor.strides(),
          .element = ElementOf(tensor.scalar_type()).value_or(IntegerOfSize(tensor.itemsize())),
          .is_negated = tensor.is_neg(),
          .is_conjugated = tensor.is_conj()};
}

at::Tensor Adopt(const aten_device::Strided& result) {
  if (result.storage == 0) return {};
  c10::DataPtr data = Owning(result.storage);
  const caffe2::TypeMeta dtype = c10::scalarTypeToTypeMeta(DtypeOf(result.element));
  const c10::IntArrayRef sizes(result.sizes.data(), result.sizes.size());
  const c10::IntArrayRef strides(result.strides.data(), result.strides.size());
  c10::Storage storage(c10::Storage::use_byte_size_t(),
                       c10::multiply_integers(sizes) * dtype.itemsize(), std::move(data),
                       &TheAllocator(), /*resizable=*/true);
  at::Tensor tensor = at::detail::make_tensor<c10::TensorImpl>(std::move(storage),
                                                               c10::DispatchKeySet(kKey), dtype);
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides);
  return tensor;
}

void RaiseInterrupt() {
  c10::Stack none;
  c10::Dispatcher::singleton().findSchemaOrThrow("tenuto::raise_interrupt", "").callBoxed(none);
  throw aten_device::Interrupted();
}

void RethrowAsInEager() try { throw; } catch (const IndexError& error) {
  C10_THROW_ERROR(IndexError, error.what());
} catch (const OutOfMemoryError& error) {
  C10_THROW_ERROR(OutOfMemoryError, error.what());
} catch (const ZeroDivisionError& error) {
  C10_THROW_ERROR(Error, std::string("ZeroDivisionError: ") + error.what());
}

}  // namespace tenuto::torch_device
