#pragma once

// Recording tensors that share another's storage. All of it needs a TENUTO_OP in scope.

#include <string_view>
#include "ir/attributes.h"
#include "ir/op_kind.h"
#include "tenuto/tensor.h"

namespace tenuto::lazy {

// A view that shares the storage of `base`. (Record with a view's kind gives a copy.) An
// aten::as_strided is taken over the whole storage, as in PyTorch.
Tensor RecordView(ir::OpKind kind, const Tensor& base, SymIntArrayRef sizes = {},
                  const ir::Attrs& attrs = {});

// aten::reshape, where one size may be -1. It shares storage where PyTorch's strides allow that,
// and otherwise copies or, with `must_alias`, throws. If a count decides that, see open_views.h.
Tensor RecordReshape(const Tensor& base, SymIntArrayRef sizes, bool must_alias);

// The same bytes as another dtype: see prim::reinterpret.
Tensor RecordRetyped(const Tensor& base, ir::DType dtype);

// The tensor itself if its strides are contiguous, otherwise Copy. It runs nothing.
Tensor Contiguous(const Tensor& tensor);

// Gives `tensor` if a <= b. Otherwise it fails with `cause`, or where a size is data-dependent,
// reading the result fails.
Tensor RequireAtMost(const Tensor& tensor, const SymInt& a, const SymInt& b,
                     std::string_view cause);

}  // namespace tenuto::lazy
