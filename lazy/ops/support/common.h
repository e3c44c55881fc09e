#pragma once

// What the families of ops share: argument checks, sizes, and short ways to record a primitive.
// All of it needs a TENUTO_OP in scope.

// IWYU pragma: begin_exports
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "ir/dtype.h"
#include "ir/graph.h"
#include "ir/op_kind.h"
#include "lazy/ops/support/gradient_rules.h"
#include "lazy/tensor/op_scope.h"
#include "lazy/tensor/record.h"
#include "lazy/tensor/views.h"
#include "lazy/tensor/writes.h"
#include "tenuto/error.h"
#include "tenuto/ops.h"
// IWYU pragma: end_exports

namespace tenuto {
inline namespace ops {

using ir::Attrs;
using ir::DType;
using ir::OpKind;
using ir::Reduced;
using lazy::ConstantSize;
using lazy::ConstantTensor;
using lazy::Copy;
using lazy::Detached;
using lazy::DifferentiatedAs;
using lazy::Fail;
using lazy::KnownSize;
using lazy::KnownValue;
using lazy::Record;
using lazy::RecordView;
using lazy::RequireAtMost;
using lazy::ScalarTensor;
using lazy::ShapeString;
using lazy::WrapDim;

using Sizes = absl::InlinedVector<SymInt, 8>;
using Tensors = absl::InlinedVector<Tensor, 4>;
using DimList = absl::InlinedVector<int32_t, 8>;

// Argument checks. `what` names the argument in the message.

void RequireDtype(DType dtype, ir::DTypeSet accepted);
void RequireSameDtype(const Tensor& a, const Tensor& b);
void RequireRank(const Tensor& tensor, int64_t rank, std::string_view what);
void RequireMinRank(const Tensor& tensor, int64_t rank, std::string_view what);
// Checks the rank and the sizes that are known. The primitive that follows checks the rest.
void RequireBroadcastsTo(const Tensor& value, const Tensor& target);
// Gives `tensor`, provided that it has this size in `dim`.
Tensor RequireSize(const Tensor& tensor, int64_t dim, const SymInt& size, std::string_view what);
// The same, but recorded even if both sizes are known, so that the compiler takes them for one.
Tensor RequireSameSize(const Tensor& tensor, int64_t dim, const SymInt& size,
                       std::string_view what);
// Gives `tensor`, provided that it has exactly these sizes.
Tensor RequireShape(Tensor tensor, SymIntArrayRef sizes, std::string_view what);
// A vector with an entry for each channel of `x`, shaped to broadcast against it.
Tensor PerChannel(const Tensor& vector, const Tensor& x, std::string_view what);

// Whether a size is the plain -1 that leaves it to the op.
inline bool IsPlaceholder(const SymInt& size) {
  return lazy::IsPlain(size) && KnownValue(size) == -1;
}

// A dimension counted from the front, for the ops that have no meaning on a tensor of rank 0.
int32_t ExistingDim(const Tensor& tensor, int64_t dim);
// Dimensions counted from the front, in ascending order. A tensor of rank 0 has none.
DimList WrapDims(IntArrayRef dims, int64_t rank);
// The dimensions in [begin, end).
DimList DimRange(int64_t begin, int64_t end);

// Size nodes for the dimensions in [begin, end), or for all.
Sizes SizesOf(const Tensor& tensor, int64_t begin, int64_t end);
inline Sizes SizesOf(const Tensor& tensor) { return SizesOf(tensor, 0, tensor.dim()); }
// The product of the sizes of these dimensions.
SymInt CountOf(const Tensor& tensor, const DimList& dims);
// Runs what a data-dependent size needs.
int64_t EvaluateSize(const Tensor& tensor, int64_t dim);

// An elementwise primitive on operands of one dtype.
inline Tensor Apply(OpKind kind, const Tensor& x) { return Record(kind, x.dtype(), {&x}); }
inline Tensor Apply(OpKind kind, const Tensor& a, const Tensor& b) {
  return Record(kind, kind.has(ir::kCompares) ? kBool : a.dtype(), {&a, &b});
}
// The tensor itself if it has that dtype.
Tensor Cast(Tensor tensor, DType dtype);
// A tensor of a half type as float32, and any other as it is.
inline Tensor Widen(const Tensor& tensor) { return Cast(tensor, ir::ComputeType(tensor.dtype())); }
// One of an op's own constants, in the dtype of `like`.
inline Tensor Constant(double value, const Tensor& like) {
  return ConstantTensor(value, like.dtype());
}

// `x`, with no gradient where it is zero: for what goes under the root of a norm.
Tensor FlatAtZero(const Tensor& x);

// Rearrangements that share no storage with their operand, so that an op may return one.
Tensor Reshaped(const Tensor& tensor, SymIntArrayRef sizes);
inline Tensor Flattened(const Tensor& tensor) {
  return Reshaped(tensor, CountOf(tensor, DimRange(0, tensor.dim())));
}
Tensor Expanded(const Tensor& tensor, SymIntArrayRef sizes);
Tensor Unsqueezed(const Tensor& tensor, int64_t dim);
Tensor Squeezed(const Tensor& tensor, int64_t dim);
Tensor Permuted(const Tensor& tensor, const DimList& order);
Tensor Transposed(const Tensor& tensor, int64_t dim0, int64_t dim1);
// The first `length` positions of `dim`.
Tensor Shortened(const Tensor& tensor, int32_t dim, const SymInt& length);
// With `count` more dimensions of size 1 at the end.
Tensor WithTrailingDims(Tensor tensor, int64_t count);
inline Tensor AtLeast1d(const Tensor& tensor) {
  return tensor.dim() == 0 ? Unsqueezed(tensor, 0) : tensor;
}
// Makes `dim` `times` as long: a b a b when tiled, and a a b b when interleaved.
enum class Repetition : uint8_t { kTiled, kInterleaved };
Tensor Repeated(const Tensor& tensor, int64_t dim, const SymInt& times, Repetition repetition);

// 0, 1... size - 1, followed by `trailing_dims` dimensions of size 1.
Tensor Positions(const SymInt& size, int64_t trailing_dims = 0);

inline Reduced KeepIf(bool keepdim) { return keepdim ? Reduced::kKept : Reduced::kDropped; }
// With no `dims`, a copy.
Tensor Reduce(OpKind kind, const Tensor& tensor, const DimList& dims, Reduced reduced);
Tensor Mean(const Tensor& tensor, const DimList& dims, Reduced reduced);

}  // namespace ops
}  // namespace tenuto
