#pragma once

// The contents of a storage. Everything here needs a TENUTO_OP in scope.

#include <cstddef>
#include <cstdint>

#include "lazy/layout.h"
#include "lazy/node.h"
#include "lazy/tensor_impl.h"
#include "runtime/buffer.h"

namespace tenuto::lazy {

// Names the op if there is no memory.
runtime::BufferPtr Allocate(int64_t bytes);

// A computed tensor.
struct Contents {
  const std::byte* first;
  Layout layout;
  runtime::BufferPtr keep_alive;
};
Contents ReadContents(TensorImpl& tensor);

}  // namespace tenuto::lazy
