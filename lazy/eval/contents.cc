#include "lazy/eval/contents.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "lazy/eval/materialize.h"
#include "lazy/tensor/op_scope.h"
#include "lazy/tensor/open_views.h"
#include "runtime/devices.h"
#include "tenuto/error.h"

namespace tenuto::lazy {

runtime::BufferPtr NewBuffer(int64_t bytes,
                             absl::FunctionRef<void(std::span<std::byte>)> fill) try {
  return Filled(runtime::DefaultDevice(), bytes, fill);
} catch (const OutOfMemoryError& error) {
  Fail<OutOfMemoryError>(error.what());
}

runtime::BufferPtr NewCopy(runtime::Device& device, const runtime::Buffer& source) try {
  return CopyOf(device, source);
} catch (const OutOfMemoryError& error) {
  Fail<OutOfMemoryError>(error.what());
}

Contents ReadContents(TensorImpl& tensor) {
  CloseViewsBeforeRead(tensor);
  const NodeRef value(tensor.base().value());
  Materialize(value);
  Layout layout = ResolvedLayout(tensor);
  const std::byte* first = value->buffer->HostView() + FirstByte(layout, tensor.dtype());
  return {first, std::move(layout), value->buffer};
}

int64_t FirstByte(const Layout& layout, ir::DType dtype) {
  // An empty view may start past the end of its storage.
  return layout.span() == 0 ? 0 : layout.offset.constant() * ir::ByteSize(dtype);
}

}  // namespace tenuto::lazy
