#include "lazy/ops/support/common.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lazy/tensor/access.h"
#include "lazy/tensor/placement.h"

namespace tenuto {
inline namespace ops {

void RequireDtype(DType dtype, ir::DTypeSet accepted) {
  if (!ir::IsIn(dtype, accepted)) Fail("not implemented for ", ir::Name(dtype));
}

void RequireSameDtype(const Tensor& a, const Tensor& b) {
  if (a.dtype() == b.dtype()) return;
  Fail("the dtypes must match, but ", ir::Name(a.dtype()), " meets ", ir::Name(b.dtype()));
}

void RequireRank(const Tensor& tensor, int64_t rank, std::string_view what) {
  if (tensor.dim() == rank) return;
  Fail(what, " must have rank ", rank, ", but its shape is ", ShapeString(tensor));
}

void RequireMinRank(const Tensor& tensor, int64_t rank, std::string_view what) {
  if (tensor.dim() >= rank) return;
  Fail(what, " must have rank ", rank, " or more, but its shape is ", ShapeString(tensor));
}

void RequireBroadcastsTo(const Tensor& value, const Tensor& target) {
  const int64_t added = target.dim() - value.dim();
  bool fits = added >= 0;
  for (int64_t d = 0; fits && d < value.dim(); ++d) {
    const int64_t size = KnownSize(value, d).value_or(1);
    fits = size == 1 || size == KnownSize(target, added + d).value_or(size);
  }
  if (!fits) Fail("the shape ", ShapeString(value), " does not broadcast to ", ShapeString(target));
}

Tensor RequireSize(const Tensor& tensor, int64_t dim, const SymInt& size, std::string_view what) {
  const std::optional<int64_t> actual = KnownSize(tensor, dim);
  const std::optional<int64_t> needed = KnownValue(size);
  if (actual && needed) {
    if (actual == needed) return tensor;
    Fail(what, " has shape ", ShapeString(tensor), ", but dimension ", dim, " must be ", *needed);
  }
  const std::string cause = absl::StrCat(what, " has the wrong size in dimension ", dim);
  const SymInt own = tensor.size(dim);
  return RequireAtMost(RequireAtMost(tensor, own, size, cause), size, own, cause);
}

Tensor RequireSameSize(const Tensor& tensor, int64_t dim, const SymInt& size,
                       std::string_view what) {
  const SymInt own = tensor.size(dim);
  Tensor checked = RequireSize(tensor, dim, size, what);
  if (!KnownValue(own) || !KnownValue(size)) return checked;
  return RecordView(prim::require, RecordView(prim::require, checked, {own, size}), {size, own});
}

Tensor RequireShape(Tensor tensor, SymIntArrayRef sizes, std::string_view what) {
  RequireRank(tensor, std::ssize(sizes), what);
  // The reshape alone would only show that the two products are equal.
  const auto require = tensor.dim() > 1 ? RequireSameSize : RequireSize;
  for (int64_t d = 0; d < tensor.dim(); ++d) tensor = require(tensor, d, sizes[d], what);
  // Sizes that are not known yet then have the same names, and need no broadcast.
  return Reshaped(tensor, sizes);
}

Tensor PerChannel(const Tensor& vector, const Tensor& x, std::string_view what) {
  return WithTrailingDims(RequireShape(vector, x.size(1), what), x.dim() - 2);
}

int32_t ExistingDim(const Tensor& tensor, int64_t dim) {
  if (tensor.dim() == 0) Fail<IndexError>("the tensor has no dimensions");
  return WrapDim(dim, tensor.dim());
}

DimList WrapDims(IntArrayRef dims, int64_t rank) {
  DimList wrapped;
  for (const int64_t dim : dims) wrapped.push_back(WrapDim(dim, rank));
  std::ranges::sort(wrapped);
  const auto* repeated = std::ranges::adjacent_find(wrapped);
  if (repeated != wrapped.end()) Fail("dimension ", *repeated, " appears more than once");
  if (rank == 0) wrapped.clear();
  return wrapped;
}

DimList DimRange(int64_t begin, int64_t end) {
  DimList dims;
  for (int64_t d = begin; d < end; ++d) dims.push_back(static_cast<int32_t>(d));
  return dims;
}

Sizes SizesOf(const Tensor& tensor, int64_t begin, int64_t end) {
  // A tensor that is made in another's shape goes on its device, even if it has no sizes.
  if (lazy::has_several_devices) lazy::NoteDeviceOf(*lazy::Access::Impl(tensor).base().value());
  Sizes sizes;
  for (int64_t d = begin; d < end; ++d) sizes.push_back(tensor.size(d));
  return sizes;
}

SymInt CountOf(const Tensor& tensor, const DimList& dims) {
  if (dims.empty()) return ConstantSize(1);
  SymInt count = tensor.size(dims[0]);
  for (size_t i = 1; i < dims.size(); ++i) count *= tensor.size(dims[i]);
  return count;
}

int64_t EvaluateSize(const Tensor& tensor, int64_t dim) {
  const std::optional<int64_t> known = KnownSize(tensor, dim);
  return known ? *known : static_cast<int64_t>(tensor.size(dim));
}

Tensor Cast(Tensor tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  return Record(aten::to, dtype, {&tensor});
}

Tensor FlatAtZero(const Tensor& x) {
  return DifferentiatedAs(x, [&] { return where(x == Constant(0, x), Constant(0, x), x); });
}

Tensor Reshaped(const Tensor& tensor, SymIntArrayRef sizes) {
  return Record(aten::reshape, tensor.dtype(), {&tensor}, sizes);
}

Tensor Expanded(const Tensor& tensor, SymIntArrayRef sizes) {
  if (std::cmp_greater(tensor.dim(), sizes.size())) {
    Fail("the shape ", ShapeString(tensor), " does not broadcast to rank ", sizes.size());
  }
  return sizes.empty() ? Copy(tensor) : Record(aten::expand, tensor.dtype(), {&tensor}, sizes);
}

Tensor Unsqueezed(const Tensor& tensor, int64_t dim) {
  return Record(aten::unsqueeze, tensor.dtype(), {&tensor}, {},
                Attrs::Dim(WrapDim(dim, tensor.dim() + 1)));
}

Tensor Squeezed(const Tensor& tensor, int64_t dim) {
  return Record(aten::squeeze, tensor.dtype(), {&tensor}, {},
                Attrs::Dim(WrapDim(dim, tensor.dim())));
}

Tensor Permuted(const Tensor& tensor, const DimList& order) {
  if (std::ranges::is_sorted(order)) return Copy(tensor);
  return Record(aten::permute, tensor.dtype(), {&tensor}, {}, Attrs::Dims(order));
}

Tensor Transposed(const Tensor& tensor, int64_t dim0, int64_t dim1) {
  const int64_t rank = tensor.dim();
  const int32_t first = WrapDim(dim0, rank);
  const int32_t second = WrapDim(dim1, rank);
  if (first == second) return Copy(tensor);
  DimList order = DimRange(0, rank);
  std::swap(order[first], order[second]);
  return Permuted(tensor, order);
}

Tensor Shortened(const Tensor& tensor, int32_t dim, const SymInt& length) {
  return Record(aten::narrow, tensor.dtype(), {&tensor}, {ConstantSize(0), length},
                Attrs::Dim(dim));
}

Tensor WithTrailingDims(Tensor tensor, int64_t count) {
  for (int64_t i = 0; i < count; ++i) tensor = Unsqueezed(tensor, -1);
  return tensor;
}

Tensor Repeated(const Tensor& tensor, int64_t dim, const SymInt& times, Repetition repetition) {
  const int64_t added = repetition == Repetition::kTiled ? dim : dim + 1;
  Sizes sizes = SizesOf(tensor);
  Sizes with_copies = sizes;
  with_copies.insert(with_copies.begin() + added, times);
  const Tensor copies = Expanded(Unsqueezed(tensor, added), with_copies);
  sizes[dim] *= times;
  return Reshaped(copies, sizes);
}

Tensor Positions(const SymInt& size, int64_t trailing_dims) {
  return WithTrailingDims(Record(prim::iota, kInt64, {}, size), trailing_dims);
}

Tensor Reduce(OpKind kind, const Tensor& tensor, const DimList& dims, Reduced reduced) {
  if (dims.empty()) return Copy(tensor);
  return Record(kind, tensor.dtype(), {&tensor}, {}, Attrs::Reduction({reduced, dims}));
}

Tensor Mean(const Tensor& tensor, const DimList& dims, Reduced reduced) {
  const Tensor total = Reduce(aten::sum, tensor, dims, reduced);
  return Apply(aten::div, total, ScalarTensor(CountOf(tensor, dims), tensor.dtype()));
}

}  // namespace ops
}  // namespace tenuto
