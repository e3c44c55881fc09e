#pragma once

// prim::gather and prim::scatter, for the ops that are built on them.

#include <cstdint>

#include "lazy/ops/support/common.h"

namespace tenuto {
inline namespace ops {

// Places in a tensor, in the form that the two primitives take.
struct Places {
  Tensors indices;  // int64, all of one shape
  DimList axes;
  bool wrap = false;
};

Tensor Gather(const Tensor& x, const Places& places);
// Sums and products of a half type are made in float32, and rounded once.
Tensor Scatter(const Tensor& x, const Places& places, const Tensor& values, ir::Combine combine);

// An int32 or int64 index as int64.
Tensor AsIndex(const Tensor& index);
// `scatter`, with the values joined by `combine`.
Tensor ScatterElements(const Tensor& self, int64_t dim, const Tensor& index, const Operand& src,
                       ir::Combine combine);
// The places of NumPy's advanced indexing. `by_dim` has an int64 index, or an undefined tensor,
// for each of the first dimensions. The indices broadcast, and their shape stands where the
// indexed dimensions did if those are neighbours, and otherwise first.
Places SlicePlaces(const Tensor& x, const Tensors& by_dim, bool wrap);
// The places of whole slices along one dimension.
Places SlicePlaces(const Tensor& x, int32_t dim, const Tensor& index, bool wrap);

// The reverse of `unfold`: adds each window into its place in a tensor of these sizes.
Tensor SumOfWindows(const Tensor& windows, const Sizes& sizes, int32_t dim, const SymInt& step);

// For each position below `size`, how many of `marks` are at or before it. A mark may be `size`.
Tensor MarksPassed(const Tensor& marks, const SymInt& size);

}  // namespace ops
}  // namespace tenuto
