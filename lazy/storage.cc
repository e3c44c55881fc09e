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

struct ByteRange {
  int64_t offset, size;
};

ByteRange SpanOf(TensorImpl& tensor) {
  const Layout layout = ResolvedLayout(tensor);
  const int64_t unit = ir::ByteSize(tensor.dtype());
  return {layout.span() == 0 ? 0 : layout.lowest() * unit, layout.span() * unit};
}

// A node of the base's type that holds a private copy of `data`.
NodeRef NewCopy(TensorImpl& base, const std::byte* data) {
  const ir::Type& type = base.value()->type;
  const int64_t bytes = type.numel().constant() * ir::ByteSize(type.dtype);
  runtime::BufferPtr copy = Allocate(bytes);
  if (bytes > 0) std::memcpy(copy->mutable_data(), data, bytes);
  return NewInput(std::move(copy), type.dtype, type.dims);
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
  const SharedMemory& memory = *base.shared;
  if (memory.direct != nullptr) {
    const Node& value = *base.value();
    if (value.buffer != memory.direct)
      base.SetValue(NewInput(memory.direct, base.dtype(), value.type.dims));
    return;
  }
  const auto [offset, size] = SpanOf(tensor);
  const runtime::BufferPtr& copy = base.value()->buffer;
  const bool is_current =
      copy != nullptr && copy->data() != memory.data &&
      (size == 0 || std::memcmp(copy->data() + offset, memory.data + offset, size) == 0);
  if (!is_current) base.SetValue(NewCopy(base, memory.data));
}

void PrepareSharedMemoryForWrite(TensorImpl& tensor) {
  const SharedMemory& memory = *tensor.base().shared;
  if (memory.is_read_only) Fail("the tensor views a read-only array");
  if (memory.direct != nullptr) MaterializeAll();  // errors stay with their tensors
  PullSharedMemory(tensor);
}

void PushSharedMemory(TensorImpl& tensor) {
  const NodeRef value(tensor.base().value());
  Materialize(value);
  const auto [offset, size] = SpanOf(tensor);
  if (size > 0)
    std::memcpy(tensor.base().shared->data + offset, value->buffer->data() + offset, size);
}

NodeRef UseLasting(TensorImpl& tensor) {
  TensorImpl& base = tensor.base();
  if (base.shared == nullptr || base.shared->direct == nullptr) return NodeRef(Use(tensor));
  return tensor.ApplySteps(NewCopy(base, base.shared->data).get());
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
    const Node* value = base.value();
    if (value->references > 1 || value->buffer.use_count() > 1 || value->buffer->is_borrowed()) {
      base.SetValue(NewCopy(base, value->buffer->data()));
    }
    const runtime::BufferPtr& buffer = base.value()->buffer;
    base.shared = std::make_unique<SharedMemory>(buffer->mutable_data(), buffer);
  }
  return base.shared->data + offset;
}

}  // namespace tenuto::lazy
