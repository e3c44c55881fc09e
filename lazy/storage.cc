#include "lazy/storage.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <utility>

#include "lazy/materialize.h"
#include "lazy/op_scope.h"
#include "tenuto/error.h"

namespace tenuto::lazy {
namespace {

int64_t ByteOffset(const TensorImpl& tensor, const Layout& layout) {
  // An empty view may start past the end of its storage.
  return layout.span() == 0 ? 0 : layout.offset.constant() * ir::ByteSize(tensor.dtype());
}

// Gives a computed base a new version, with a private copy of `data`.
void SetToCopyOf(TensorImpl& base, const std::byte* data) {
  const ir::Type& type = base.value()->type;
  const int64_t bytes = type.numel().constant() * ir::ByteSize(type.dtype);
  runtime::BufferPtr copy = Allocate(bytes);
  if (bytes > 0) std::memcpy(copy->mutable_data(), data, bytes);
  base.SetValue(NewInput(std::move(copy), type.dtype, type.dims));
}

}  // namespace

runtime::BufferPtr Allocate(int64_t bytes) {
  try {
    return std::make_shared<runtime::Buffer>(bytes);
  } catch (const OutOfMemoryError& error) {
    Fail<OutOfMemoryError>(error.what());
  }
}

void PullSharedMemory(TensorImpl& tensor) {
  TensorImpl& base = tensor.base();
  const Layout layout = ResolvedLayout(tensor);
  const int64_t offset = ByteOffset(tensor, layout);
  const int64_t bytes = layout.span() * ir::ByteSize(tensor.dtype());
  const std::byte* memory = base.shared->data;
  const runtime::BufferPtr& copy = base.value()->buffer;
  const bool is_current =
      copy != nullptr && copy->data() != memory &&
      (bytes == 0 || std::memcmp(copy->data() + offset, memory + offset, bytes) == 0);
  if (!is_current) SetToCopyOf(base, memory);
}

void PushSharedMemory(TensorImpl& tensor) {
  const NodeRef value(tensor.base().value());
  Materialize(value);
  const Layout layout = ResolvedLayout(tensor);
  const int64_t offset = ByteOffset(tensor, layout);
  const int64_t bytes = layout.span() * ir::ByteSize(tensor.dtype());
  if (bytes > 0)
    std::memcpy(tensor.base().shared->data + offset, value->buffer->data() + offset, bytes);
}

Contents ReadContents(TensorImpl& tensor) {
  TensorImpl& base = tensor.base();
  NodeRef value(base.value());
  if (base.shared == nullptr) Materialize(value);
  Layout layout = ResolvedLayout(tensor);
  const std::byte* data = base.shared != nullptr ? base.shared->data : value->buffer->data();
  return {data + ByteOffset(tensor, layout), std::move(layout), std::move(value)};
}

std::byte* ShareMemory(TensorImpl& tensor) {
  TensorImpl& base = tensor.base();
  const int64_t offset = ByteOffset(tensor, ReadContents(tensor).layout);
  if (base.shared == nullptr) {
    base.ForgetViewValues();
    // Pending ops and clones must go on seeing the values of today.
    if (const Node* value = base.value(); value->references > 1 || value->buffer.use_count() > 1) {
      SetToCopyOf(base, value->buffer->data());
    }
    const runtime::BufferPtr& buffer = base.value()->buffer;
    base.shared = std::make_unique<SharedMemory>(buffer->mutable_data(), buffer);
  }
  return base.shared->data + offset;
}

}  // namespace tenuto::lazy
