#pragma once

// Whether `reshape` or `contiguous` gives a view or a copy may depend on a count that has not been
// computed: the transpose of one row can be flattened in place, and that of two cannot. Reading the
// result is the same either way, so it is recorded as an "open" view and nothing runs. The view is
// closed, which computes the count and may turn it into a storage of its own, only when something
// could tell the difference: a write, or a question about its memory.
//
// Everything here needs a TENUTO_OP in scope.

#include <cstdint>

#include "lazy/tensor/node.h"
#include "lazy/tensor/tensor_impl.h"

namespace tenuto::lazy {

// What the parent's layout must be for the step to stay a view.
enum class ViewIf : uint8_t { kStridesFit, kContiguous };

// `value` is the step applied to the parent's value.
Tensor NewOpenView(TensorImpl& parent, ViewStep step, NodeRef value, ViewIf condition);

// The first open view on the way from the tensor's base to the tensor, or null.
TensorImpl* FirstOpenView(TensorImpl& tensor);

// Closes the open views on that way, so that the tensor's base and layout are final.
void CloseViewsUpTo(TensorImpl& tensor);
// The same before the tensor's memory is read. It takes one run, where closing first would take
// two.
void CloseViewsBeforeRead(TensorImpl& tensor);
// Also closes the other open views of the tensor's storage.
void CloseViewsBeforeWrite(TensorImpl& tensor);

// For the view's destructor.
void ForgetOpenView(TensorImpl& view) noexcept;

}  // namespace tenuto::lazy
