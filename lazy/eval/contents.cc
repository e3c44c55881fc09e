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
  // An empty view may start past the end of its storage.
  const int64_t offset = layout.span() == 0 ? 0 : layout.offset.constant();
  return {value->buffer->HostView() + (offset * ir::ByteSize(tensor.dtype())), std::move(layout),
          value->buffer};
}

}  // namespace tenuto::lazy
