// Ops whose results share storage with their operand.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lazy/ops/support/common.h"
#include "lazy/tensor/access.h"
#include "lazy/tensor/layout.h"

namespace tenuto {
namespace {

// Each piece of a split is a handle of its own, so their number has a limit.
constexpr int64_t kMaxPieces = int64_t{1} << 24;

// The sizes of the tensor, with `middle` in place of the dimensions from `first` to `last`.
Sizes Spliced(const Tensor& tensor, int64_t first, int64_t last, const Sizes& middle) {
  Sizes sizes = SizesOf(tensor, 0, first);
  sizes.insert(sizes.end(), middle.begin(), middle.end());
  for (int64_t d = last + 1; d < tensor.dim(); ++d) sizes.push_back(tensor.size(d));
  return sizes;
}

Tensor SqueezeOnes(const Tensor& tensor, const DimList& dims) {
  Tensor result = tensor;
  for (auto dim = dims.rbegin(); dim != dims.rend(); ++dim) {
    if (tensor.size(*dim) == 1) result = RecordView(aten::squeeze, result, {}, Attrs::Dim(*dim));
  }
  return result;
}

std::vector<Tensor> RoomFor(int64_t count) {
  if (count > kMaxPieces) Fail(count, " pieces exceed the limit of ", kMaxPieces);
  std::vector<Tensor> pieces;
  pieces.reserve(count);
  return pieces;
}

// Positions are plain integers here, so that every piece is the same program.
std::vector<Tensor> Pieces(const Tensor& tensor, int32_t dim, int64_t length, int64_t count) {
  const int64_t size = EvaluateSize(tensor, dim);
  std::vector<Tensor> pieces = RoomFor(count);
  for (int64_t i = 0; i < count; ++i) {
    pieces.push_back(narrow(tensor, dim, i * length, std::min(length, size - (i * length))));
  }
  return pieces;
}

// Runs nothing where only the sizes depend on data.
int64_t StorageOffset(const Tensor& tensor) {
  const ir::Expr offset = lazy::SymbolicLayout(lazy::Access::Impl(tensor)).offset;
  return offset.is_constant() ? offset.constant() : tensor.storage_offset();
}

// Runs nothing if the tensor is in row-major order by construction.
Sizes StridesOf(const Tensor& tensor) {
  Sizes strides;
  if (!lazy::Access::Impl(tensor).is_plainly_contiguous()) {
    for (const int64_t stride : tensor.strides()) strides.emplace_back(stride);
    return strides;
  }
  for (int64_t d = 0; d < tensor.dim(); ++d) {
    strides.push_back(CountOf(tensor, DimRange(d + 1, tensor.dim())));
  }
  return strides;
}

int64_t DivideRoundingUp(int64_t a, int64_t b) { return (a / b) + (a % b == 0 ? 0 : 1); }

}  // namespace

Tensor reshape(const Tensor& self, SymIntArrayRef shape) {
  TENUTO_OP("reshape");
  return lazy::RecordReshape(self, shape, /*must_alias=*/false);
}

Tensor Tensor::reshape_as(const Tensor& other) const {
  TENUTO_OP("reshape_as");
  return reshape(SizesOf(other));
}

Tensor Tensor::view(SymIntArrayRef size) const {
  TENUTO_OP("view");
  return lazy::RecordReshape(*this, size, /*must_alias=*/true);
}

Tensor Tensor::ViewOfBits(ScalarType dtype) const {
  TENUTO_OP("view");
  return lazy::RecordRetyped(*this, dtype);
}

Tensor Tensor::view_as(const Tensor& other) const {
  TENUTO_OP("view_as");
  return view(SizesOf(other));
}

Tensor Tensor::contiguous() const {
  TENUTO_OP("contiguous");
  return lazy::Contiguous(*this);
}

Tensor flatten(const Tensor& self, int64_t start_dim, int64_t end_dim) {
  TENUTO_OP("flatten");
  const int32_t first = WrapDim(start_dim, self.dim());
  const int32_t last = WrapDim(end_dim, self.dim());
  if (first > last) Fail("start_dim cannot come after end_dim");
  if (self.dim() == 0) return unsqueeze(self, 0);
  if (first == last) return self;
  return reshape(self, Spliced(self, first, last, {CountOf(self, DimRange(first, last + 1))}));
}

Tensor unflatten(const Tensor& self, int64_t dim, SymIntArrayRef sizes) {
  TENUTO_OP("unflatten");
  const int32_t d = ExistingDim(self, dim);
  if (sizes.empty()) Fail("the sizes must not be empty");
  Sizes parts;
  SymInt product = ConstantSize(1);
  std::optional<size_t> inferred;
  for (size_t i = 0; i < sizes.size(); ++i) {
    parts.push_back(sizes[i]);
    if (!inferred && IsPlaceholder(parts[i])) {
      inferred = i;
    } else {
      product *= parts[i];
    }
  }
  if (inferred) {
    if (KnownValue(product).value_or(1) <= 0) Fail("the size -1 needs the others to be positive");
    parts[*inferred] = self.size(d) / product;
    product *= parts[*inferred];
  }
  // The reshape alone would accept any parts when another dimension is empty.
  const std::optional<int64_t> total = KnownValue(product);
  if (total && total != KnownSize(self, d).value_or(*total)) {
    Fail("the sizes do not multiply to dimension ", d, " of ", ShapeString(self));
  }
  return self.view(Spliced(self, d, d, parts));
}

Tensor permute(const Tensor& self, IntArrayRef dims) {
  TENUTO_OP("permute");
  if (std::ssize(dims) != self.dim()) {
    Fail(dims.size(), " dimensions are given for the shape ", ShapeString(self));
  }
  DimList order = WrapDims(dims, self.dim());
  for (size_t d = 0; d < order.size(); ++d) order[d] = WrapDim(dims[d], self.dim());
  return order.empty() ? self : RecordView(aten::permute, self, {}, Attrs::Dims(order));
}

Tensor transpose(const Tensor& self, int64_t dim0, int64_t dim1) {
  TENUTO_OP("transpose");
  const int32_t first = WrapDim(dim0, self.dim());
  const int32_t second = WrapDim(dim1, self.dim());
  if (first == second) return self;
  DimList order = DimRange(0, self.dim());
  std::swap(order[first], order[second]);
  return RecordView(aten::permute, self, {}, Attrs::Dims(order));
}

Tensor t(const Tensor& self) {
  TENUTO_OP("t");
  if (self.dim() > 2) Fail("the rank must be at most 2, but the shape is ", ShapeString(self));
  return transpose(self, 0, -1);
}

Tensor Tensor::expand(SymIntArrayRef size) const {
  TENUTO_OP("expand");
  const int64_t added = std::ssize(size) - dim();
  if (added < 0) Fail(size.size(), " sizes are too few for the shape ", ShapeString(*this));
  if (size.empty()) return *this;
  Sizes sizes;
  for (int64_t d = 0; d < std::ssize(size); ++d) {
    sizes.push_back(size[d]);
    if (d >= added && IsPlaceholder(sizes[d])) sizes[d] = this->size(d - added);
  }
  return RecordView(aten::expand, *this, sizes);
}

Tensor Tensor::expand_as(const Tensor& other) const {
  TENUTO_OP("expand_as");
  return expand(SizesOf(other));
}

Tensor broadcast_to(const Tensor& self, SymIntArrayRef size) {
  TENUTO_OP("broadcast_to");
  return self.expand(size);
}

Tensor unsqueeze(const Tensor& self, int64_t dim) {
  TENUTO_OP("unsqueeze");
  return RecordView(aten::unsqueeze, self, {}, Attrs::Dim(WrapDim(dim, self.dim() + 1)));
}

Tensor squeeze(const Tensor& self) {
  TENUTO_OP("squeeze");
  return SqueezeOnes(self, DimRange(0, self.dim()));
}

Tensor squeeze(const Tensor& self, IntArrayRef dim) {
  TENUTO_OP("squeeze");
  return SqueezeOnes(self, WrapDims(dim, self.dim()));
}

Tensor narrow(const Tensor& self, int64_t dim, const SymInt& start, const SymInt& length) {
  TENUTO_OP("narrow");
  return RecordView(aten::narrow, self, {start, length}, Attrs::Dim(ExistingDim(self, dim)));
}

Tensor slice(const Tensor& self, int64_t dim, const std::optional<SymInt>& start,
             const std::optional<SymInt>& end, const std::optional<SymInt>& step) {
  TENUTO_OP("slice");
  const int32_t d = ExistingDim(self, dim);
  return RecordView(
      aten::slice, self,
      {start ? *start : ConstantSize(0), end ? *end : self.size(d), step ? *step : ConstantSize(1)},
      Attrs::Dim(d));
}

Tensor select(const Tensor& self, int64_t dim, const SymInt& index) {
  TENUTO_OP("select");
  return RecordView(aten::select, self, index, Attrs::Dim(ExistingDim(self, dim)));
}

// NOLINTNEXTLINE(readability-const-return-type): see the declaration.
const Tensor Tensor::operator[](const Tensor& indices) const {
  const bool is_position = indices.dim() == 0 && ir::IsInteger(indices.dtype());
  if (!is_position || indices.dtype() == kUInt8) return index(indices);
  TENUTO_OP("select");
  return select(0, lazy::SizeFromTensor(Cast(indices, kInt64), /*may_be_negative=*/true));
}

Tensor Tensor::unfold(int64_t dimension, const SymInt& size, const SymInt& step) const {
  TENUTO_OP("unfold");
  const int32_t d = WrapDim(dimension, dim());
  if (dim() == 0) return unsqueeze(0).unfold(0, size, step).select(0, ConstantSize(0));
  return RecordView(aten::unfold, *this, {size, step}, Attrs::Dim(d));
}

Tensor as_strided(const Tensor& self, SymIntArrayRef size, SymIntArrayRef stride,
                  const std::optional<SymInt>& storage_offset) {
  TENUTO_OP("as_strided");
  if (size.size() != stride.size()) Fail(size.size(), " sizes meet ", stride.size(), " strides");
  Sizes layout;
  for (size_t d = 0; d < size.size(); ++d) layout.push_back(size[d]);
  for (size_t d = 0; d < stride.size(); ++d) layout.push_back(stride[d]);
  layout.push_back(storage_offset ? *storage_offset : SymInt(StorageOffset(self)));
  return RecordView(aten::as_strided, self, layout);
}

Tensor diagonal(const Tensor& self, const SymInt& offset, int64_t dim1, int64_t dim2) {
  TENUTO_OP("diagonal");
  const int32_t rows = WrapDim(dim1, self.dim());
  const int32_t columns = WrapDim(dim2, self.dim());
  if (rows == columns) Fail("the two dimensions must differ");
  const SymInt zero = ConstantSize(0);
  const SymInt top = (zero - offset).max(zero).min(self.size(rows));
  const SymInt left = offset.max(zero).min(self.size(columns));
  const SymInt length = (self.size(rows) - top).min(self.size(columns) - left);
  const Sizes strides = StridesOf(self);
  Sizes sizes, steps;
  for (int32_t d = 0; d < self.dim(); ++d) {
    if (d == rows || d == columns) continue;
    sizes.push_back(self.size(d));
    steps.push_back(strides[d]);
  }
  sizes.push_back(length);
  steps.push_back(strides[rows] + strides[columns]);
  return as_strided(self, sizes, steps,
                    StorageOffset(self) + (top * strides[rows]) + (left * strides[columns]));
}

std::vector<Tensor> split(const Tensor& self, const SymInt& split_size, int64_t dim) {
  TENUTO_OP("split");
  const int32_t d = ExistingDim(self, dim);
  const int64_t size = EvaluateSize(self, d);
  const int64_t length = split_size;
  if (length < 0 || (length == 0 && size != 0)) {
    Fail("a size of ", size, " cannot be split into pieces of ", length);
  }
  return Pieces(self, d, length, size == 0 ? 1 : DivideRoundingUp(size, length));
}

std::vector<Tensor> chunk(const Tensor& self, int64_t chunks, int64_t dim) {
  TENUTO_OP("chunk");
  const int32_t d = ExistingDim(self, dim);
  if (chunks <= 0) Fail("the number of chunks must be positive, but is ", chunks);
  const int64_t size = EvaluateSize(self, d);
  const int64_t length = DivideRoundingUp(size, chunks);
  return Pieces(self, d, length, size == 0 ? chunks : DivideRoundingUp(size, length));
}

std::vector<Tensor> split_with_sizes(const Tensor& self, SymIntArrayRef split_sizes, int64_t dim) {
  TENUTO_OP("split_with_sizes");
  const int32_t d = ExistingDim(self, dim);
  SymInt total = 0;
  for (size_t i = 0; i < split_sizes.size(); ++i) total += split_sizes[i];
  const std::string cause =
      absl::StrCat("the sizes do not add up to dimension ", d, " of ", ShapeString(self));
  const SymInt size = self.size(d);
  const Tensor whole = RequireAtMost(RequireAtMost(self, size, total, cause), total, size, cause);
  std::vector<Tensor> pieces = RoomFor(std::ssize(split_sizes));
  SymInt start = 0;
  for (size_t i = 0; i < split_sizes.size(); ++i) {
    pieces.push_back(narrow(whole, d, start, split_sizes[i]));
    start += split_sizes[i];
  }
  return pieces;
}

std::vector<Tensor> unbind(const Tensor& self, int64_t dim) {
  TENUTO_OP("unbind");
  const int32_t d = ExistingDim(self, dim);
  const int64_t count = EvaluateSize(self, d);
  std::vector<Tensor> pieces = RoomFor(count);
  for (int64_t i = 0; i < count; ++i) pieces.push_back(select(self, d, i));
  return pieces;
}

}  // namespace tenuto
