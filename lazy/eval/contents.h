#pragma once

// The contents of a storage. Everything here needs a TENUTO_OP in scope.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "absl/functional/function_ref.h"
#include "lazy/tensor/layout.h"
#include "lazy/tensor/node.h"
#include "lazy/tensor/tensor_impl.h"
#include "runtime/buffer.h"

namespace tenuto::lazy {

// A buffer on the default device. `fill` writes all of its bytes. Names the op if there is no
// memory.
runtime::BufferPtr NewBuffer(int64_t bytes, absl::FunctionRef<void(std::span<std::byte>)> fill);
// The same for a copy.
runtime::BufferPtr NewCopy(runtime::Device& device, const runtime::Buffer& source);

// A computed tensor, as the host can read it.
struct Contents {
  const std::byte* first;
  Layout layout;
  std::shared_ptr<const std::byte> keep_alive;
};
Contents ReadContents(TensorImpl& tensor);
// The same, but the memory lasts until the storage next changes, so a GPU copies all of that out.
const std::byte* ReadLastingContents(TensorImpl& tensor);
// Some of the bytes of a computed storage. Of a few, a GPU copies no more.
std::shared_ptr<const std::byte> ReadBytes(const runtime::BufferPtr& buffer, int64_t first,
                                           int64_t count);
// Where in its storage a view with this resolved layout starts.
int64_t FirstByte(const Layout& layout, ir::DType dtype);

}  // namespace tenuto::lazy
