#pragma once

// The contents of a storage: reading them, and keeping them in step with memory that the user
// shares. Everything here needs a TENUTO_OP in scope.

#include <cstddef>
#include <cstdint>

#include "lazy/layout.h"
#include "lazy/node.h"
#include "lazy/tensor_impl.h"
#include "runtime/buffer.h"

namespace tenuto::lazy {

// Names the op if there is no memory.
runtime::BufferPtr Allocate(int64_t bytes);

// Brings the graph's copy of shared memory up to date, as far as the tensor spans.
void PullSharedMemory(TensorImpl& tensor);
// Before a write: lets nothing that is pending see it.
void PrepareSharedMemoryForWrite(TensorImpl& tensor);
// Runs a write, and copies what the tensor spans back.
void PushSharedMemory(TensorImpl& tensor);

// The node for an op to read.
inline Node* Use(TensorImpl& tensor) {
  if (tensor.base().shared != nullptr) PullSharedMemory(tensor);
  return tensor.value();
}

// The same, but no later write to an imported array can reach it.
NodeRef UseLasting(TensorImpl& tensor);

// A computed tensor.
struct Contents {
  const std::byte* first;
  Layout layout;
  NodeRef keep_alive;
};
Contents ReadContents(TensorImpl& tensor);

// Computes the storage and shares its memory with the user. Returns the tensor's first element.
std::byte* ShareMemory(TensorImpl& tensor);

}  // namespace tenuto::lazy
