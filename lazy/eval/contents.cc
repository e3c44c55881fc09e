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
namespace {

NodeRef ComputedStorage(TensorImpl& tensor) {
  CloseViewsBeforeRead(tensor);
  NodeRef value(tensor.base().value());
  Materialize(value);
  return value;
}

}  // namespace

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

std::shared_ptr<const std::byte> ReadBytes(const runtime::BufferPtr& buffer, int64_t first,
                                           int64_t count) {
  runtime::Device& device = buffer->device();
  if (device.is_host() || 2 * count > buffer->size()) return {buffer, buffer->HostView() + first};
  const runtime::Address start{static_cast<uintptr_t>(buffer->address()) + first};
  const runtime::BufferPtr part = NewCopy(runtime::Host(), runtime::Buffer(device, {start, count}));
  return {part, part->HostView()};
}

Contents ReadContents(TensorImpl& tensor) {
  const NodeRef value = ComputedStorage(tensor);
  Layout layout = ResolvedLayout(tensor);
  const int64_t unit = ir::ByteSize(tensor.dtype());
  const int64_t below =
      layout.span() == 0 ? 0 : (layout.offset.constant() - layout.lowest()) * unit;
  const auto bytes =
      ReadBytes(value->buffer, FirstByte(layout, tensor.dtype()) - below, layout.span() * unit);
  return {bytes.get() + below, std::move(layout), bytes};
}

const std::byte* ReadLastingContents(TensorImpl& tensor) {
  const NodeRef value = ComputedStorage(tensor);
  return value->buffer->HostView() + FirstByte(ResolvedLayout(tensor), tensor.dtype());
}

int64_t FirstByte(const Layout& layout, ir::DType dtype) {
  // An empty view may start past the end of its storage.
  return layout.span() == 0 ? 0 : layout.offset.constant() * ir::ByteSize(dtype);
}

}  // namespace tenuto::lazy
