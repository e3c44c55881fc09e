#pragma once

// What the op library is written in. An op checks its arguments, promotes them, and records
// primitives (see ir/ops.def) or calls other ops:
//
//   Tensor silu(const Tensor& x) {
//     TENUTO_OP("silu");
//     ...
//     return Record(aten::mul, x.dtype(), {&x, &gate});
//   }
//
// What an op records must not depend on the value of a size or a scalar, or a change of that value
// would cost a compilation. Values may only decide whether to throw.

#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "ir/dtype.h"
#include "ir/graph.h"
#include "ir/op_kind.h"
#include "lazy/tensor/node.h"
#include "lazy/tensor/op_scope.h"
#include "tenuto/error.h"
#include "tenuto/scalar.h"
#include "tenuto/tensor.h"

namespace tenuto::lazy {

// Everything below needs a TENUTO_OP in scope.

// A new tensor. Shape inference checks the sizes; the caller has checked ranks, dims and dtypes.
Tensor Record(ir::OpKind kind, ir::DType dtype, absl::Span<const Tensor* const> tensors,
              SymIntArrayRef sizes = {}, const ir::Attrs& attrs = {});

// A new tensor for a node that was made from these operands. It has a gradient if they do.
Tensor NewDerivedBase(NodeRef value, absl::Span<const Tensor* const> tensors);

// The tensor's present value in storage of its own. It records nothing.
Tensor Copy(const Tensor& tensor);
// The reverse of broadcasting from `sizes`.
Tensor SumTo(Tensor tensor, SymIntArrayRef sizes);

// A zero-dimensional tensor whose value arrives at launch, converted by ir::Cast. A SymInt stays
// in the graph.
Tensor ScalarTensor(const Scalar& value, ir::DType dtype);
// A zero-dimensional tensor whose value is part of the program. For an op's own constants only.
Tensor ConstantTensor(const Scalar& value, ir::DType dtype);
// A size that is part of the program, where a plain integer would arrive at launch. For an op's
// own constants only, such as the step of 1 in a slice.
SymInt ConstantSize(int64_t value);

// The value of a zero-dimensional int64 tensor as a data-dependent size. It runs nothing. The value
// must not be negative, unless the second argument allows it, which costs more counts.
SymInt SizeFromTensor(const Tensor& value, bool may_be_negative);

// The value, unless it is data-dependent and not yet known. They run and record nothing.
std::optional<int64_t> KnownValue(const SymInt& size);
std::optional<int64_t> KnownSize(const Tensor& tensor, int64_t dim);
// Whether a SymInt is a plain integer, not a node of the graph.
bool IsPlain(const SymInt& size);
// The integer in a scalar that is not floating point, without running anything.
const SymInt& AsSymInt(const Scalar& scalar);
// Such as "[2, u0]", for messages.
std::string ShapeString(const Tensor& tensor);

}  // namespace tenuto::lazy
