// Indexing by tensors, all of it through prim::gather and prim::scatter.

#include "lazy/ops/indexing.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "lazy/ops/support/common.h"
#include "lazy/ops/support/promotion.h"

namespace tenuto {

using ir::Combine;

inline namespace ops {
namespace {

// The places of gather and scatter: one index for each element, along one dimension.
Places ElementPlaces(const Tensor& x, int64_t dim, const Tensor& index) {
  Places places = {{AsIndex(AtLeast1d(index))}, DimRange(0, x.dim())};
  RequireRank(places.indices[0], x.dim(), "the index");
  places.axes[WrapDim(dim, x.dim())] = ir::kIndexed;
  return places;
}

}  // namespace

Tensor Gather(const Tensor& x, const Places& places) {
  absl::InlinedVector<const Tensor*, 6> operands = {&x};
  for (const Tensor& index : places.indices) operands.push_back(&index);
  return Record(prim::gather, x.dtype(), operands, {}, Attrs::Gather({places.wrap, places.axes}));
}

Tensor Scatter(const Tensor& x, const Places& places, const Tensor& values, Combine combine) {
  // A running sum of ones would stop at 256 in bfloat16, and at 2048 in float16.
  if (ir::IsHalf(x.dtype()) && (combine == Combine::kSum || combine == Combine::kProd)) {
    return Cast(Scatter(Widen(x), places, Widen(values), combine), x.dtype());
  }
  absl::InlinedVector<const Tensor*, 6> operands = {&x, &values};
  for (const Tensor& index : places.indices) operands.push_back(&index);
  return Record(prim::scatter, x.dtype(), operands, {},
                Attrs::Scatter({places.wrap, places.axes, combine}));
}

Tensor AsIndex(const Tensor& index) {
  if (index.dtype() != kInt64 && index.dtype() != kInt32) {
    Fail<IndexError>("an index must be int32 or int64, not ", ir::Name(index.dtype()));
  }
  return Cast(index, kInt64);
}

Tensor ScatterElements(const Tensor& self, int64_t dim, const Tensor& index, const Operand& src,
                       Combine combine) {
  const Tensor x = AtLeast1d(self);
  const Places places = ElementPlaces(x, dim, index);
  const Sizes sizes = SizesOf(places.indices[0]);
  Tensor values;
  if (src.is_tensor()) {
    RequireSameDtype(self, src.tensor());
    values = AtLeast1d(src.tensor());
    RequireRank(values, x.dim(), "src");
    for (int32_t d = 0; d < x.dim(); ++d) values = Shortened(values, d, sizes[d]);
  } else {
    values = Expanded(ConvertChecked(src, x.dtype()), sizes);
  }
  const Tensor result = Scatter(x, places, values, combine);
  return self.dim() == 0 ? Squeezed(result, 0) : result;
}

Places SlicePlaces(const Tensor& x, const Tensors& by_dim, bool wrap) {
  DimList indexed;
  Tensor joint;  // only its shape is used
  for (int32_t d = 0; d < std::ssize(by_dim); ++d) {
    if (!by_dim[d].defined()) continue;
    indexed.push_back(d);
    joint = joint.defined() ? joint + by_dim[d] : by_dim[d];
  }
  if (indexed.empty()) Fail<IndexError>("at least one index must be given");
  const bool are_neighbours = indexed.back() - indexed.front() + 1 == std::ssize(indexed);
  const int32_t leading = are_neighbours ? indexed.front() : 0;

  Places places = {{}, DimRange(0, leading), wrap};
  Sizes sizes = SizesOf(x, 0, leading);
  for (int64_t d = 0; d < joint.dim(); ++d) sizes.push_back(joint.size(d));
  for (int32_t d = leading; d < x.dim(); ++d) {
    const bool is_indexed = d < std::ssize(by_dim) && by_dim[d].defined();
    places.axes.push_back(is_indexed ? ir::kIndexed : static_cast<int32_t>(sizes.size()));
    if (!is_indexed) sizes.push_back(x.size(d));
  }
  const int64_t trailing = std::ssize(sizes) - leading - joint.dim();
  for (const int32_t d : indexed) {
    places.indices.push_back(Expanded(WithTrailingDims(by_dim[d], trailing), sizes));
  }
  return places;
}

Places SlicePlaces(const Tensor& x, int32_t dim, const Tensor& index, bool wrap) {
  Tensors by_dim(dim);
  by_dim.push_back(AsIndex(index));
  return SlicePlaces(x, by_dim, wrap);
}

// Windows overlap only along their own dimension, so threads can share the others.
Tensor SumOfWindows(const Tensor& windows, const Sizes& sizes, int32_t dim, const SymInt& step) {
  const Tensor starts = Positions(windows.size(dim), windows.dim() - 1 - dim) * step;
  Places read = {{Expanded(starts + Positions(windows.size(-1)), SizesOf(windows))},
                 DimRange(0, windows.dim() - 1)};
  read.axes[dim] = ir::kIndexed;
  return Scatter(zeros(sizes, windows.dtype()), read, windows, Combine::kSum);
}

Tensor MarksPassed(const Tensor& marks, const SymInt& size) {
  const Tensor none = zeros(size + ConstantSize(1), kInt64);
  return Shortened(cumsum(scatter_add(none, 0, marks, ones_like(marks)), 0), 0, size);
}

}  // namespace ops

namespace {

Tensor TakeSlices(const Tensor& x, int32_t dim, const Tensor& index, bool wrap = false) {
  return Gather(x, SlicePlaces(x, dim, index, wrap));
}

bool IsMask(const Tensor& index) { return index.defined() && ir::IsUnsigned(index.dtype()); }

void RequireDimsForIndices(const Tensor& x, int64_t count) {
  if (count > x.dim()) Fail<IndexError>("too many indices for the shape ", ShapeString(x));
}

// The mask as bool, provided that it has the shape of the dimensions of x from `first` on.
Tensor FittedMask(Tensor mask, const Tensor& x, int64_t first) {
  RequireDimsForIndices(x, first + mask.dim());
  for (int64_t d = 0; d < mask.dim(); ++d) {
    const std::optional<int64_t> size = KnownSize(mask, d);
    if (size && size != KnownSize(x, first + d).value_or(*size)) {
      Fail<IndexError>("the mask ", ShapeString(mask), " does not match the shape ",
                       ShapeString(x));
    }
    mask = RequireSize(mask, d, x.size(first + d), "the mask");
  }
  return Cast(std::move(mask), kBool);
}

// One column of the result of nonzero.
Tensor Coordinate(const Tensor& coordinates, int64_t dim) {
  return Record(aten::select, kInt64, {&coordinates}, ConstantSize(dim), Attrs::Dim(1));
}

// Each mask of rank 0 adds a dimension to x.
Places ParseIndices(Tensor& x, TensorList indices) {
  Tensors by_dim;
  bool wrap = false;
  for (const Tensor& index : indices) {
    if (!IsMask(index)) {
      RequireDimsForIndices(x, std::ssize(by_dim) + 1);
      by_dim.push_back(index.defined() ? AsIndex(index) : index);
      wrap |= index.defined();
      continue;
    }
    if (index.dim() == 0) x = Unsqueezed(x, std::ssize(by_dim));
    const Tensor mask = FittedMask(AtLeast1d(index), x, std::ssize(by_dim));
    const Tensor coordinates = nonzero(mask);
    for (int64_t d = 0; d < mask.dim(); ++d) by_dim.push_back(Coordinate(coordinates, d));
  }
  return SlicePlaces(x, by_dim, wrap);
}

}  // namespace

Tensor index_select(const Tensor& self, int64_t dim, const Tensor& index) {
  TENUTO_OP("index_select");
  if (index.dim() > 1) Fail<IndexError>("the index must be a vector, not ", ShapeString(index));
  const Tensor slices = TakeSlices(AtLeast1d(self), WrapDim(dim, self.dim()), AtLeast1d(index));
  return self.dim() == 0 ? Squeezed(slices, 0) : slices;
}

Tensor embedding(const Tensor& weight, const Tensor& indices) {
  TENUTO_OP("embedding");
  RequireRank(weight, 2, "the weight");
  return TakeSlices(weight, 0, indices);
}

Tensor gather(const Tensor& self, int64_t dim, const Tensor& index, bool /*sparse_grad*/) {
  TENUTO_OP("gather");
  const Tensor x = AtLeast1d(self);
  const Tensor result = Gather(x, ElementPlaces(x, dim, index));
  return index.dim() == 0 ? Squeezed(result, 0) : result;
}

Tensor take(const Tensor& self, const Tensor& index) {
  TENUTO_OP("take");
  return TakeSlices(Flattened(self), 0, index, /*wrap=*/true);
}

Tensor take_along_dim(const Tensor& self, const Tensor& indices, std::optional<int64_t> dim) {
  TENUTO_OP("take_along_dim");
  if (!dim) return gather(Flattened(self), 0, Flattened(indices));
  RequireRank(indices, self.dim(), "the index");
  const int32_t d = ExistingDim(self, *dim);
  Sizes sizes = SizesOf(self);
  sizes[d] = ConstantSize(1);
  sizes = SizesOf(zeros(sizes, kInt64) + AsIndex(indices));
  Places places = ElementPlaces(self, d, Expanded(indices, sizes));
  places.wrap = true;
  sizes[d] = self.size(d);
  return Gather(Expanded(self, sizes), places);
}

Tensor scatter(const Tensor& self, int64_t dim, const Tensor& index, const Operand& src) {
  TENUTO_OP("scatter");
  return ScatterElements(self, dim, index, src, Combine::kReplace);
}

Tensor scatter_add(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src) {
  TENUTO_OP("scatter_add");
  return ScatterElements(self, dim, index, src, Combine::kSum);
}

Tensor index(const Tensor& self, TensorList indices) {
  TENUTO_OP("index");
  Tensor x = self;
  const Places places = ParseIndices(x, indices);
  return Gather(x, places);
}

Tensor index_put(const Tensor& self, TensorList indices, const Operand& values, bool accumulate) {
  TENUTO_OP("index_put");
  const bool is_one_value = !values.is_tensor() || values.tensor().dim() == 0;
  if (!is_one_value) RequireSameDtype(self, values.tensor());
  Tensor source = ConvertChecked(values, self.dtype());
  // One value under one mask needs no count, and fuses like any elementwise op.
  if (is_one_value && !accumulate && indices.size() == 1 && IsMask(indices[0])) {
    const Tensor mask = FittedMask(indices[0], self, 0);
    return where(WithTrailingDims(mask, self.dim() - mask.dim()), source, self);
  }
  Tensor x = self;
  const Places places = ParseIndices(x, indices);
  source = Expanded(source, SizesOf(places.indices[0]));
  const Tensor result = Scatter(x, places, source, accumulate ? Combine::kSum : Combine::kReplace);
  return x.dim() == self.dim() ? result : Reshaped(result, SizesOf(self));
}

Tensor nonzero(const Tensor& self) {
  TENUTO_OP("nonzero");
  const Tensor mask = Cast(AtLeast1d(self), kBool);
  const Tensor coordinates = Record(aten::nonzero, kInt64, {&mask});
  return self.dim() == 0 ? Shortened(coordinates, 1, ConstantSize(0)) : coordinates;
}

Tensor masked_select(const Tensor& self, const Tensor& mask) {
  TENUTO_OP("masked_select");
  if (mask.dtype() != kBool) Fail("the mask must be bool, not ", ir::Name(mask.dtype()));
  const Sizes joint = SizesOf(where(mask, self, self));
  const Tensor positions = Coordinate(nonzero(Flattened(Expanded(mask, joint))), 0);
  return Gather(Flattened(Expanded(self, joint)), {{positions}, {ir::kIndexed}});
}

}  // namespace tenuto
