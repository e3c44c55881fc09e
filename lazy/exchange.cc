#include "lazy/exchange.h"

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <utility>
#include <vector>

#include "lazy/access.h"
#include "lazy/layout.h"
#include "lazy/record.h"
#include "lazy/storage.h"
#include "tenuto/data.h"

namespace tenuto::lazy {

Tensor Import(ForeignArray array) {
  TENUTO_OP("from_dlpack");
  if (array.strides.size() != array.sizes.size())
    Fail("the sizes and the strides differ in number");
  const int64_t unit = ir::ByteSize(array.dtype);
  if (reinterpret_cast<uintptr_t>(array.first) % unit != 0)
    Fail("the array is not aligned to its elements");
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
  Tensor tensor = is_plain ? from_blob(lowest, array.sizes, array.dtype)
                           : from_blob(lowest, array.sizes, array.strides, array.dtype);
  SharedMemory& memory = *Access::Impl(tensor).base().shared;
  memory.direct = std::make_shared<runtime::Buffer>(
      runtime::Buffer::Borrow{lowest, layout.span() * unit, array.owner});
  memory.owner = std::move(array.owner);
  memory.is_read_only = array.is_read_only;
  return is_plain || reversed.empty() ? tensor : RecordView(aten::flip, tensor, {}, reversed);
}

Tensor TensorOver(runtime::BufferPtr buffer, ir::DType dtype, IntArrayRef sizes) {
  const GraphLock lock;
  return Access::NewBase(NewInput(std::move(buffer), dtype, {sizes.begin(), sizes.end()}));
}

ForeignArray Export(const Tensor& tensor) {
  TENUTO_QUERY("to_dlpack");
  void* first = tensor.data_ptr();
  const SharedMemory& memory = *Access::Impl(tensor).base().shared;
  return {first,        tensor.dtype(),     tensor.sizes(), tensor.strides(),
          memory.owner, memory.is_read_only};
}

ForeignArray Peek(const Tensor& tensor) {
  TENUTO_QUERY("to_dlpack");
  TensorImpl& impl = Access::Impl(tensor);
  if (impl.base().shared != nullptr) return Export(tensor);
  const Contents contents = ReadContents(impl);
  return {const_cast<std::byte*>(contents.first), tensor.dtype(), tensor.sizes(), tensor.strides(),
          contents.keep_alive->buffer};
}

}  // namespace tenuto::lazy
