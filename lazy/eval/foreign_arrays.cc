#include "lazy/eval/foreign_arrays.h"

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "lazy/eval/contents.h"
#include "lazy/eval/materialize.h"
#include "lazy/tensor/access.h"
#include "lazy/tensor/layout.h"
#include "lazy/tensor/placement.h"
#include "lazy/tensor/record.h"
#include "lazy/tensor/shared_memory.h"
#include "lazy/tensor/views.h"
#include "tenuto/data.h"

namespace tenuto::lazy {

Tensor FromForeign(ForeignArray array) {
  TENUTO_OP("from_dlpack");
  if (array.strides.size() != array.sizes.size())
    Fail("the sizes and the strides differ in number");
  const int64_t unit = ir::ByteSize(array.dtype);
  const Layout layout = {.dims = {array.sizes.begin(), array.sizes.end()},
                         .strides = {array.strides.begin(), array.strides.end()}};
  std::byte* lowest =
      static_cast<std::byte*>(array.first) + (layout.span() > 0 ? layout.lowest() * unit : 0);
  std::vector<int32_t> reversed;
  for (size_t d = 0; d < array.strides.size(); ++d) {
    if (array.strides[d] < 0) reversed.push_back(static_cast<int32_t>(d));
    array.strides[d] = std::abs(array.strides[d]);
  }
  const bool is_plain = layout.is_contiguous();
  const auto keep_owner = [owner = std::move(array.owner)](void* /*data*/) {};
  Tensor tensor = FromBlob(Opened(array.device), lowest, array.sizes,
                           is_plain ? std::nullopt : std::optional<IntArrayRef>(array.strides),
                           keep_owner, array.dtype);
  Access::Impl(tensor).base().shared->is_read_only = array.is_read_only;
  return is_plain || reversed.empty()
             ? tensor
             : RecordView(aten::flip, tensor, {}, ir::Attrs::Dims(reversed));
}

Tensor TensorOver(runtime::BufferPtr buffer, ir::DType dtype, IntArrayRef sizes,
                  runtime::Device* device) {
  const GraphLock lock;
  NodeRef node = NewInput(std::move(buffer), dtype, {sizes.begin(), sizes.end()});
  if (device != nullptr) Place(*node.get(), *device);
  return Access::NewBase(std::move(node));
}

Device MemoryDeviceOf(const Tensor& tensor) {
  TENUTO_QUERY("to_dlpack");
  TensorImpl& base = Access::Impl(tensor).base();
  return Named(IsShared(base) ? base.shared->buffer->device() : DeviceOf(*base.value()));
}

ForeignArray ToForeign(const Tensor& tensor, Device device) {
  TENUTO_QUERY("to_dlpack");
  TensorImpl& impl = Access::Impl(tensor);
  std::shared_ptr<void> loan = Share(impl, Opened(device), /*for_good=*/false);
  const SharedMemory& shared = *impl.base().shared;
  const int64_t offset = FirstByte(ResolvedLayout(impl), tensor.dtype());
  return {runtime::HostPointer(shared.buffer->address()) + offset,
          tensor.dtype(),
          tensor.sizes(),
          tensor.strides(),
          std::move(loan),
          shared.is_read_only,
          device};
}

Tensor Reinterpreted(const Tensor& tensor, ir::DType dtype) {
  TENUTO_QUERY("view");
  const NodeRef value(Use(Access::Impl(tensor)));
  Materialize(value);
  ReturnBorrowed();
  const int64_t bytes = value->type.numel().constant() * ir::ByteSize(tensor.dtype());
  return TensorOver(value->buffer, dtype, bytes / ir::ByteSize(dtype), &DeviceOf(*value.get()));
}

}  // namespace tenuto::lazy
