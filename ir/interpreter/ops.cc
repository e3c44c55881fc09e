#include "ir/interpreter/ops.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <limits>
#include <numeric>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ir/faults.h"
#include "ir/interpreter/element_ops.h"
#include "ir/interpreter/interpreter.h"
#include "numerics/call.h"
#include "tenuto/error.h"

namespace tenuto::ir::interpreter {
namespace {

Array MakeResult(const Call& call) { return MakeArray(call.node.type.dtype, call.result_sizes); }

// For a binary op that cannot fail.
Bits Apply(OpKind kind, DType dtype, Bits a, Bits b) {
  const Bits operands[] = {a, b};
  return EvaluateElement(kind, dtype, dtype, operands).value_or(0);
}

Array Elementwise(const Call& call) {
  Array result = MakeResult(call);
  std::vector<Array> operands;
  operands.reserve(call.tensors.size());
  for (const Array* tensor : call.tensors) operands.push_back(Broadcast(*tensor, result.sizes));
  std::vector<Bits> elements(operands.size());
  for (int64_t i = 0, count = CountElements(result.sizes); i < count; ++i) {
    for (size_t k = 0; k < operands.size(); ++k) elements[k] = Get(operands[k], i);
    const std::optional<Bits> element =
        EvaluateElement(call.node.kind, operands.back().dtype, result.dtype, elements);
    if (!element) std::rethrow_exception(ZeroDivisorError(OriginOf(call.node)));
    Set(result, i, *element);
  }
  return result;
}

// How a reduction or a scan folds its elements.
struct Fold {
  OpKind step;
  DType dtype;
  Bits identity;
};

Bits Extreme(DType dtype, bool lowest) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (IsFloat(dtype)) return FromDouble(lowest ? -kInfinity : kInfinity, dtype);
  if (IsUnsigned(dtype)) return FromInt(lowest ? 0 : -1, dtype);
  const Bits sign = Bits{1} << ((8 * ByteSize(dtype)) - 1);
  return lowest ? sign : sign - 1;
}

Fold FoldOf(OpKind kind, DType dtype) {
  DType wide = IsFloat(dtype) ? kFloat64 : dtype;
  if (kind.is(OpClass::kScan) && IsHalf(dtype)) wide = kFloat32;
  switch (kind) {
    case aten::sum:
    case aten::cumsum:
      return {aten::add, wide, 0};
    case aten::prod:
    case aten::cumprod:
      return {aten::mul, wide, FromInt(1, wide)};
    case aten::amax:
    case aten::any:
      return {aten::maximum, dtype, Extreme(dtype, /*lowest=*/true)};
    default:
      return {aten::minimum, dtype, Extreme(dtype, /*lowest=*/false)};
  }
}

Array Reduce(const Call& call, OpKind kind, std::span<const int32_t> reduced) {
  const Array& source = *call.tensors[0];
  const Fold fold = FoldOf(kind, source.dtype);
  Sizes kept = source.sizes;
  for (const int32_t d : reduced) kept[d] = 1;
  Sizes strides = RowMajorStrides(kept);
  for (const int32_t d : reduced) strides[d] = 0;

  std::vector<Bits> totals(CountElements(kept), fold.identity);
  Sizes index(source.sizes.size());
  for (int64_t i = 0, count = CountElements(source.sizes); i < count; ++i) {
    Bits& total =
        totals[std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0})];
    total = Apply(fold.step, fold.dtype, total, Cast(Get(source, i), source.dtype, fold.dtype));
    Advance(index, source.sizes);
  }
  Array result = MakeResult(call);
  for (int64_t i = 0; i < std::ssize(totals); ++i) {
    Set(result, i, Cast(totals[i], fold.dtype, result.dtype));
  }
  return result;
}

Array SumTo(const Call& call) {
  std::vector<int32_t> reduced;
  for (int32_t d = 0; d < std::ssize(call.result_sizes); ++d) {
    if (call.result_sizes[d] != call.tensors[0]->sizes[d]) reduced.push_back(d);
  }
  return reduced.empty() ? *call.tensors[0] : Reduce(call, aten::sum, reduced);
}

Array Reinterpret(const Call& call) {
  Array result = {call.node.type.dtype, call.result_sizes, call.tensors[0]->data};
  for (int64_t i = 0; result.dtype == kBool && i < std::ssize(result.data); ++i) {
    Set(result, i, result.data[i] != std::byte{0} ? 1 : 0);
  }
  return result;
}

Array Scan(const Call& call) {
  const Array& source = *call.tensors[0];
  const Fold fold = FoldOf(call.node.kind, source.dtype);
  const int64_t length = source.sizes[call.node.attrs.dim()];
  const int64_t stride = RowMajorStrides(source.sizes)[call.node.attrs.dim()];
  Array result = MakeResult(call);
  for (int64_t block = 0; block < CountElements(source.sizes); block += length * stride) {
    for (int64_t first = block; first < block + stride; ++first) {
      Bits total = fold.identity;
      for (int64_t i = first; i < first + (length * stride); i += stride) {
        total = Apply(fold.step, fold.dtype, total, Cast(Get(source, i), source.dtype, fold.dtype));
        Set(result, i, Cast(total, fold.dtype, result.dtype));
      }
    }
  }
  return result;
}

// One matrix for each of the result's, in double, or for integers in words that wrap.
template <typename Number>
std::vector<Number> Matrices(const Array& operand, Sizes batched) {
  std::copy(operand.sizes.end() - 2, operand.sizes.end(), batched.end() - 2);
  const Array expanded = Broadcast(operand, batched);
  std::vector<Number> values(CountElements(batched));
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const Bits bits = Get(expanded, i);
    values[i] = std::is_integral_v<Number> ? static_cast<Number>(bits)
                                           : static_cast<Number>(ToDouble(bits, operand.dtype));
  }
  return values;
}

template <typename Number>
Array Matmul(const Call& call) {
  Array result = MakeResult(call);
  const std::vector<Number> a = Matrices<Number>(*call.tensors[0], result.sizes);
  const std::vector<Number> b = Matrices<Number>(*call.tensors[1], result.sizes);
  const int64_t rows = result.sizes.end()[-2];
  const int64_t columns = result.sizes.back();
  const int64_t depth = call.tensors[0]->sizes.back();
  for (int64_t row = 0; row * columns < CountElements(result.sizes); ++row) {
    const int64_t matrix = row / rows * depth * columns;
    std::vector<Number> sums(columns);
    for (int64_t k = 0; k < depth; ++k) {
      const Number factor = a[(row * depth) + k];
      for (int64_t j = 0; j < columns; ++j) sums[j] += factor * b[matrix + (k * columns) + j];
    }
    for (int64_t j = 0; j < columns; ++j) {
      Set(result, (row * columns) + j,
          std::is_integral_v<Number> ? static_cast<Bits>(sums[j])
                                     : FromDouble(sums[j], result.dtype));
    }
  }
  return result;
}

// Copies the part of `source` that falls inside `target` when it starts at `corner`.
void Paste(const Array& source, const Sizes& corner, Array& target) {
  Sizes index(source.sizes.size());
  for (int64_t i = 0, count = CountElements(source.sizes); i < count; ++i) {
    int64_t position = 0;
    bool is_inside = true;
    for (size_t d = 0; d < index.size() && is_inside; ++d) {
      const int64_t at = corner[d] + index[d];
      is_inside = at >= 0 && at < target.sizes[d];
      if (is_inside) position = (position * target.sizes[d]) + at;
    }
    if (is_inside) Set(target, position, Get(source, i));
    Advance(index, source.sizes);
  }
}

Array Cat(const Call& call) {
  Array result = MakeResult(call);
  const int dim = call.node.attrs.dim();
  Sizes corner(result.sizes.size());
  for (const Array* piece : call.tensors) {
    Paste(*piece, corner, result);
    corner[dim] += piece->sizes[dim];
  }
  return result;
}

Array Pad(const Call& call) {
  Array result = Broadcast(*call.tensors[1], call.result_sizes);
  Sizes corner(result.sizes.size());
  for (size_t i = 0; i < call.node.attrs.dims().size(); ++i) {
    corner[call.node.attrs.dims()[i]] = call.size_operands[2 * i];
  }
  Paste(*call.tensors[0], corner, result);
  return result;
}

// The positions in the first operand that a gather reads, or a scatter writes.
Sizes IndexedPositions(const Call& call, std::span<const Array* const> indices,
                       IndexingAttrs indexing) {
  const Sizes& limits = call.tensors[0]->sizes;
  const Sizes& sizes = call.tensors[1]->sizes;
  const DimSpan axes = indexing.axes;
  const bool wraps = indexing.wraps;
  Sizes positions(CountElements(sizes));
  Sizes index(sizes.size());
  for (int64_t i = 0; i < std::ssize(positions); ++i, Advance(index, sizes)) {
    auto next_indices = indices.begin();
    for (size_t d = 0; d < axes.size(); ++d) {
      const int64_t at =
          axes[d] == kIndexed ? ToInt(Get(**next_indices++, i), kInt64) : index[axes[d]];
      if (at >= limits[d] || at < (wraps ? -limits[d] : 0)) {
        throw IndexError(absl::StrCat(OriginOf(call.node).short_name(), ": index ", at,
                                      " is out of bounds for dimension ", d, " with size ",
                                      limits[d]));
      }
      positions[i] = (positions[i] * limits[d]) + (at < 0 ? at + limits[d] : at);
    }
  }
  return positions;
}

Array Gather(const Call& call) {
  const Sizes positions =
      IndexedPositions(call, std::span(call.tensors).subspan(1), call.node.attrs.gather());
  Array result = MakeResult(call);
  for (int64_t i = 0; i < std::ssize(positions); ++i) {
    Set(result, i, Get(*call.tensors[0], positions[i]));
  }
  return result;
}

Array Scatter(const Call& call) {
  const OpKind combiner = CombiningOp(call.node.attrs.scatter().combine);
  const Sizes positions =
      IndexedPositions(call, std::span(call.tensors).subspan(2), call.node.attrs.scatter());
  Array result = *call.tensors[0];
  for (int64_t i = 0; i < std::ssize(positions); ++i) {
    Bits value = Get(*call.tensors[1], i);
    if (combiner != OpKind())
      value = Apply(combiner, result.dtype, Get(result, positions[i]), value);
    Set(result, positions[i], value);
  }
  return result;
}

Array Assign(const Call& call) {
  const Array& positions = *call.tensors[1];
  const Array values = Broadcast(*call.tensors[2], positions.sizes);
  Array result = *call.tensors[0];
  const int64_t limit = CountElements(result.sizes);
  for (int64_t i = 0, count = CountElements(positions.sizes); i < count; ++i) {
    const int64_t position = ToInt(Get(positions, i), kInt64);
    if (position < 0 || position >= limit) {
      throw IndexError(absl::StrCat(OriginOf(call.node).short_name(), ": position ", position,
                                    " is outside a tensor of ", limit, " elements"));
    }
    Set(result, position, Get(values, i));
  }
  return result;
}

bool SortsBefore(Bits a, Bits b, DType dtype) {
  if (!IsFloat(dtype)) return ToInt(a, dtype) < ToInt(b, dtype);
  const double x = ToDouble(a, dtype);
  const double y = ToDouble(b, dtype);
  return x < y || (std::isnan(y) && !std::isnan(x));
}

Array Argsort(const Call& call) {
  const Array& source = *call.tensors[0];
  const bool descending = call.node.attrs.descending();
  Array result = MakeResult(call);
  const int64_t length = source.sizes.back();
  const int64_t kept = result.sizes.back();
  Sizes order(length);
  for (int64_t row = 0; row * kept < CountElements(result.sizes); ++row) {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](int64_t i, int64_t j) {
      if (descending) std::swap(i, j);
      return SortsBefore(Get(source, (row * length) + i), Get(source, (row * length) + j),
                         source.dtype);
    });
    for (int64_t i = 0; i < kept; ++i) Set(result, (row * kept) + i, order[i]);
  }
  return result;
}

// The probes are a kernel's, which only matters if a sequence is not sorted.
Array Search(const Call& call) {
  const Array &sequences = *call.tensors[0], &values = *call.tensors[1];
  const OpKind compare = call.node.attrs.right() ? aten::le : aten::lt;
  Array result = MakeResult(call);
  const int64_t length = sequences.sizes.back();
  for (int64_t i = 0; i < CountElements(result.sizes); ++i) {
    const int64_t row = sequences.sizes.size() > 1 ? i / values.sizes.back() : 0;
    const Bits sought = Get(values, i);
    const bool is_nan = IsFloat(values.dtype) && std::isnan(ToDouble(sought, values.dtype));
    int64_t first = 0;
    for (int64_t places = length + 1; places > 1; places -= places / 2) {
      const Bits pair[] = {Get(sequences, (row * length) + first + (places / 2) - 1), sought};
      if (is_nan || EvaluateElement(compare, values.dtype, kBool, pair) != 0) first += places / 2;
    }
    Set(result, i, first);
  }
  return result;
}

// These functions have one implementation, which the tests hold to PyTorch's.
Array CallFunction(const Call& call) {
  Array result = MakeResult(call);
  const auto [function, options] = call.node.attrs.call();
  numerics::Call bound = {.function = static_cast<numerics::Function>(function),
                          .options = options,
                          .is_float32 = result.dtype == kFloat32,
                          .result = result.data.data(),
                          .length = result.sizes.back()};
  for (const Array* operand : call.tensors) {
    const auto sizes = std::span(operand->sizes).last(kCallMatrixDims);
    bound.operands.push_back({operand->data.data(), sizes[0], sizes[1], sizes[2]});
  }
  numerics::Run(bound, 0, CountElements(std::span(result.sizes).first(result.sizes.size() - 1)));
  return result;
}

Array Nonzero(const Call& call) {
  const Array& mask = *call.tensors[0];
  const int64_t found = std::ssize(mask.data) - std::ranges::count(mask.data, std::byte{0});
  Array result = MakeArray(kInt64, {found, std::ssize(mask.sizes)});
  Sizes index(mask.sizes.size());
  int64_t next = 0;
  for (int64_t i = 0; i < std::ssize(mask.data); ++i, Advance(index, mask.sizes)) {
    if (Get(mask, i) == 0) continue;
    for (const int64_t at : index) Set(result, next++, at);
  }
  return result;
}

}  // namespace

Array RunOp(const Call& call) {
  const OpKind kind = call.node.kind;
  if (kind.is(OpClass::kElementwise)) return Elementwise(call);
  if (kind.is(OpClass::kReduction)) return Reduce(call, kind, call.node.attrs.reduction().dims);
  if (kind.is(OpClass::kScan)) return Scan(call);
  switch (kind) {
    case aten::constant_pad_nd:
      return Pad(call);
    case prim::reinterpret:
      return Reinterpret(call);
    case aten::cat:
      return Cat(call);
    case aten::matmul:
      return IsFloat(call.node.type.dtype) ? Matmul<double>(call) : Matmul<uint32_t>(call);
    case prim::attention:
    case prim::attention_backward:
      return RunAttention(call);
    case prim::gather:
      return Gather(call);
    case prim::scatter:
      return Scatter(call);
    case prim::assign:
      return Assign(call);
    case prim::sum_to:
      return SumTo(call);
    case prim::search:
      return Search(call);
    case prim::argsort:
      return Argsort(call);
    case prim::call:
      return CallFunction(call);
    case aten::nonzero:
      return Nonzero(call);
    case prim::count: {
      const Bits value = LoadElement(call.tensors[0]->data.data(), 0, kInt64);
      return {kInt64, {std::max<int64_t>(ToInt(value, kInt64), 0), 0}};
    }
    default:
      throw Error(absl::StrCat(kind.short_name(), ": the interpreter has no loop for this op"));
  }
}

}  // namespace tenuto::ir::interpreter
