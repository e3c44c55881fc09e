// The ops that allocate, alias, and move data to and from the device.

#include <ATen/EmptyTensor.h>
#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/is_set_to_native.h>
#include <ATen/ops/set_native.h>
#include <ATen/ops/unfold_native.h>
#include <ATen/ops/view_as_complex_native.h>
#include <ATen/ops/view_as_real_native.h>
#include <ATen/ops/view_native.h>
#include <c10/core/DeviceGuard.h>
#include <torch/library.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "aten/device/memory.h"
#include "python/device/tensors.h"

namespace tenuto::torch_device {
namespace {

using MaybeDtype = std::optional<at::ScalarType>;
using MaybeLayout = std::optional<at::Layout>;
using MaybeDevice = std::optional<at::Device>;
using MaybeFormat = std::optional<at::MemoryFormat>;

void RequireOrdinary(MaybeDevice device, std::optional<bool> is_pinned) {
  const c10::OptionalDeviceGuard checks_index(device);
  TORCH_CHECK(!is_pinned.value_or(false), "Only dense CPU tensors can be pinned");
}

at::Tensor Reserved(at::TensorBase tensor) {
  aten_device::Reserve(Describe(tensor));
  return tensor;
}

at::Tensor Empty(at::IntArrayRef sizes, MaybeDtype dtype, MaybeLayout /*layout*/,
                 MaybeDevice device, std::optional<bool> is_pinned, MaybeFormat format) {
  RequireOrdinary(device, is_pinned);
  return Reserved(at::detail::empty_generic(sizes, &TheAllocator(), c10::DispatchKeySet(kKey),
                                            c10::dtype_or_default(dtype), format));
}

at::Tensor EmptyStrided(at::IntArrayRef sizes, at::IntArrayRef strides, MaybeDtype dtype,
                        MaybeLayout /*layout*/, MaybeDevice device, std::optional<bool> is_pinned) {
  RequireOrdinary(device, is_pinned);
  return Reserved(at::detail::empty_strided_generic(
      sizes, strides, &TheAllocator(), c10::DispatchKeySet(kKey), c10::dtype_or_default(dtype)));
}

// Lazy zeros cost nothing either.
at::Tensor Zeros(at::IntArrayRef sizes, MaybeDtype dtype, MaybeLayout layout, MaybeDevice device,
                 std::optional<bool> is_pinned) {
  return Empty(sizes, dtype, layout, device, is_pinned, std::nullopt);
}

// Gives the tensor this layout, and first grows its storage to hold that.
void Restride(const at::Tensor& tensor, at::IntArrayRef sizes, at::IntArrayRef strides,
              int64_t offset) {
  const size_t bytes = at::detail::computeStorageNbytes(sizes, strides, tensor.itemsize(), offset);
  const bool grows = bytes > tensor.storage().nbytes(), was_empty = tensor.storage().nbytes() == 0;
  if (grows) at::detail::getPrivateUse1Hooks().resizePrivateUse1Bytes(tensor.storage(), bytes);
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides, offset);
  if (grows && was_empty) Reserved(tensor);
}

// NOLINTBEGIN(bugprone-return-const-ref-from-parameter): the signature is PyTorch's.
const at::Tensor& Resize(const at::Tensor& tensor, at::IntArrayRef sizes, MaybeFormat format) {
  if (tensor.sizes() == sizes && !format) return tensor;
  TORCH_CHECK(format != at::MemoryFormat::Preserve, "Unsupported memory format", *format);
  const at::TensorBase model = at::detail::empty_meta(sizes, tensor.scalar_type(), format);
  Restride(tensor, sizes, model.strides(), tensor.storage_offset());
  return tensor;
}
// NOLINTEND(bugprone-return-const-ref-from-parameter)

at::Tensor& Set(at::Tensor& tensor, c10::Storage storage, int64_t offset, at::IntArrayRef sizes,
                at::IntArrayRef strides) {
  const at::TensorBase model = at::detail::empty_meta(sizes, tensor.scalar_type());
  if (strides.empty()) strides = model.strides();
  at::native::checkSetStorage(tensor, std::move(storage), offset, sizes, strides);
  Restride(tensor, sizes, strides, offset);
  return tensor;
}

at::Tensor& SetEmpty(at::Tensor& tensor) {
  return Set(tensor, {c10::Storage::use_byte_size_t(), 0, &TheAllocator(), true}, 0, {0}, {});
}

void CopySigns(const at::Tensor& to, const at::Tensor& from) {
  to._set_neg(from.is_neg());
  to._set_conj(from.is_conj());
}

// The tensor's present values on the CPU, with no copy. They must not be written.
at::Tensor Shown(const at::Tensor& tensor) {
  const aten_device::Strided described = Describe(tensor);
  const size_t reach = at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(),
                                                        tensor.itemsize(), described.offset);
  TORCH_CHECK(reach <= tensor.storage().nbytes(), "a tensor reaches past the end of its storage");
  const int64_t first = reach == 0 ? 0 : described.offset * tensor.element_size();
  std::shared_ptr<const std::byte> bytes =
      aten_device::Download(described.storage, first, static_cast<int64_t>(reach) - first);
  const at::Tensor shown = at::for_blob(const_cast<std::byte*>(bytes.get()), tensor.sizes())
                               .strides(tensor.strides())
                               .deleter([bytes](void* /*data*/) {})
                               .options(at::TensorOptions(at::kCPU).dtype(tensor.dtype()))
                               .make_tensor();
  CopySigns(shown, tensor);
  return shown;
}

void Upload(const at::Tensor& target, at::Tensor source) {
  const bool is_ready = source.is_cpu() && !source._is_zerotensor() &&
                        source.dtype() == target.dtype() && source.sizes() == target.sizes() &&
                        source.strides() == target.strides() &&
                        source.is_non_overlapping_and_dense() &&
                        source.is_neg() == target.is_neg() && source.is_conj() == target.is_conj();
  if (!is_ready) {
    const at::Tensor staged = at::detail::empty_strided_cpu(
        target.sizes(), at::infer_dense_strides(target.sizes(), target.strides()),
        target.scalar_type());
    CopySigns(staged, target);
    source = staged.copy_(source);
  }
  aten_device::Upload(Describe(target), source.const_data_ptr(), source.strides());
}

void Copy(const c10::OperatorHandle& op, c10::Stack* stack) {
  const at::Tensor &target = (*stack)[stack->size() - 3].toTensor(),
                   &source = (*stack)[stack->size() - 2].toTensor();
  const bool stays = IsOurs(target) && IsOurs(source);
  if (stays && target.dtype() != source.dtype() &&
      !(ElementOf(target.scalar_type()) && ElementOf(source.scalar_type()))) {
    return RunOnCpu(op, *stack, "Tenuto lacks one of the dtypes");
  }
  if (!target.is_same(source)) at::assert_no_internal_overlap(target);
  AsInEager([&] {
    if (!IsOurs(target)) {
      target.copy_(Shown(source));
    } else if (!stays) {
      Upload(target, source);
    } else if (!target.is_same(source)) {
      at::assert_no_partial_overlap(target, source);
      TORCH_CHECK(at::is_expandable_to(source.sizes(), target.sizes()), "output with shape ",
                  target.sizes(), " doesn't match the broadcast shape ",
                  at::infer_size(target.sizes(), source.sizes()));
      aten_device::Copy(Describe(target), Describe(source));
    }
  });
  torch::jit::drop(*stack, 2);
}

at::Tensor CopyFrom(const at::Tensor& source, const at::Tensor& target, bool /*non_blocking*/) {
  return target.copy_(source);
}

at::Scalar Item(const at::Tensor& tensor) {
  return AsInEager([&] { return Shown(tensor).item(); });
}

void RecordStream(at::Tensor& /*tensor*/, c10::Stream /*stream*/) {}

}  // namespace

void RegisterPlacement(torch::Library& kernels) {
  kernels.impl("empty.memory_format", TORCH_FN(Empty));
  kernels.impl("empty_strided", TORCH_FN(EmptyStrided));
  kernels.impl("_efficientzerotensor", TORCH_FN(Zeros));
  kernels.impl("resize_", TORCH_FN(Resize));
  kernels.impl("set_", TORCH_FN(SetEmpty));
  kernels.impl("set_.source_Storage_storage_offset", TORCH_FN(Set));
  kernels.impl("copy_", torch::CppFunction::makeFromBoxedFunction<Copy>());
  kernels.impl("_copy_from", TORCH_FN(CopyFrom));
  kernels.impl("_local_scalar_dense", TORCH_FN(Item));
  kernels.impl("record_stream", TORCH_FN(RecordStream));

  // ATen's own kernels for these only do arithmetic on sizes and strides.
  kernels.impl("set_.source_Storage", TORCH_FN(at::native::set_));
  kernels.impl("set_.source_Tensor", TORCH_FN(at::native::set_tensor_));
  kernels.impl("is_set_to", TORCH_FN(at::native::is_set_to));
  kernels.impl("as_strided", TORCH_FN(at::native::as_strided_tensorimpl));
  kernels.impl("view", TORCH_FN(at::native::view));
  kernels.impl("_reshape_alias", TORCH_FN(at::native::_reshape_alias));
  kernels.impl("unfold", TORCH_FN(at::native::unfold));
  kernels.impl("view_as_real", TORCH_FN(at::native::view_as_real));
  kernels.impl("view_as_complex", TORCH_FN(at::native::view_as_complex));
}

}  // namespace tenuto::torch_device
