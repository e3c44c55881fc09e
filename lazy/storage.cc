#include "lazy/storage.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "lazy/materialize.h"
#include "lazy/op_scope.h"
#include "lazy/open_views.h"
#include "tenuto/error.h"

namespace tenuto::lazy {

runtime::BufferPtr Allocate(int64_t bytes) {
  try {
    return std::make_shared<runtime::Buffer>(bytes);
  } catch (const OutOfMemoryError& error) {
    Fail<OutOfMemoryError>(error.what());
  }
}

Contents ReadContents(TensorImpl& tensor) {
  CloseViewsBeforeRead(tensor);
  const NodeRef value(tensor.base().value());
  Materialize(value);
  Layout layout = ResolvedLayout(tensor);
  // An empty view may start past the end of its storage.
  const int64_t offset = layout.span() == 0 ? 0 : layout.offset.constant();
  return {value->buffer->data() + (offset * ir::ByteSize(tensor.dtype())), std::move(layout),
          value->buffer};
}

}  // namespace tenuto::lazy
