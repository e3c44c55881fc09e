#pragma once

// Storages whose memory the user can read and write behind the graph's back. There is one rule: an
// op, and its gradient, see that memory as it was at the call.
//
// So an op only borrows the memory, and nothing pending refers to it once the op has returned. What
// the op made from it is computed at once, by kernels that read it in place. The array is copied
// only where its values must outlast the op, as for a clone or a gradient.
//
// Everything here needs a TENUTO_OP in scope.

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"
#include "lazy/tensor/node.h"
#include "lazy/tensor/tensor_impl.h"
#include "runtime/buffer.h"

namespace tenuto::lazy {

// A storage of that type over memory of that device, which `owner` keeps alive. Ops on the host's
// memory run on the default device.
Tensor NewSharedBase(runtime::Device& device, void* data, ir::DType dtype, ir::Dims dims,
                     std::shared_ptr<void> owner);

// Computes the storage and shares it from that device's memory, for as long as the result is held.
// With `for_good`, it stays shared whoever holds the result.
std::shared_ptr<void> Share(TensorImpl& tensor, runtime::Device& device, bool for_good);

// Whether the storage is still shared. One that no one holds any more becomes private here.
bool IsShared(TensorImpl& base);

// Lets the running op read the tensor's shared memory.
void Borrow(TensorImpl& tensor);
// Leaves nothing pending that reads what this thread has borrowed. An op that fails meanwhile keeps
// its error, as after any other run.
void ReturnBorrowed();
// Whether this thread has anything to return.
bool IsBorrowing();
// How many storages all threads have borrowed, so that other ops need not ask.
constinit inline int64_t borrowed_count = 0;

// Runs `value`, which broadcasts to the target, and writes it to the target's elements.
// `record_write` gives the storage that write as a pending value, as if it were private.
void WriteShared(TensorImpl& target, const NodeRef& value, absl::FunctionRef<void()> record_write);

// The node for an op to read.
inline Node* Use(TensorImpl& tensor) {
  if (tensor.base().shared != nullptr) Borrow(tensor);
  return tensor.value();
}

}  // namespace tenuto::lazy
