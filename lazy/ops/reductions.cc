// Reductions and scans.

#include <cstdint>
#include <limits>
#include <optional>
#include <tuple>

#include "lazy/ops/support/common.h"
#include "lazy/ops/support/promotion.h"

namespace tenuto {
namespace {

DimList DimsOrAll(const Tensor& x, IntArrayRef dims) {
  return dims.empty() ? DimRange(0, x.dim()) : WrapDims(dims, x.dim());
}

Tensor Accumulated(const Tensor& x, std::optional<DType> dtype) {
  return Cast(x, dtype.value_or(x.is_floating_point() ? x.dtype() : kInt64));
}

Tensor Total(OpKind kind, const Tensor& self, IntArrayRef dims, bool keepdim,
             std::optional<DType> dtype) {
  const Tensor x = Accumulated(self, dtype);
  if (x.dtype() == kBool) kind = kind == aten::sum ? aten::any : aten::all;
  return Reduce(kind, x, DimsOrAll(x, dims), KeepIf(keepdim));
}

Tensor Scan(OpKind kind, const Tensor& self, int64_t dim, std::optional<DType> dtype) {
  const Tensor x = Accumulated(self, dtype);
  RequireDtype(x.dtype(), ir::kNumbers);
  const int32_t d = WrapDim(dim, x.dim());
  return x.dim() == 0 ? Copy(x) : Record(kind, x.dtype(), {&x}, {}, Attrs::Dim(d));
}

// As in eager, uint8 gives uint8.
Tensor Quantify(OpKind kind, const Tensor& x, const DimList& dims, bool keepdim) {
  const Tensor truth = Reduce(kind, Cast(x, kBool), dims, KeepIf(keepdim));
  return Cast(truth, x.dtype() == kUInt8 ? kUInt8 : kBool);
}

Tensor Extreme(OpKind kind, const Tensor& x, const DimList& dims, bool keepdim) {
  for (const int32_t d : dims) {
    if (KnownSize(x, d) == 0) Fail<IndexError>("cannot reduce over dimension ", d, " of size 0");
  }
  return Reduce(kind, x, dims, KeepIf(keepdim));
}

// The extreme, with its dimensions kept, and the first position that holds it.
std::tuple<Tensor, Tensor> LocateExtreme(OpKind kind, const Tensor& x, std::optional<int64_t> dim,
                                         bool keepdim) {
  const DimList dims = dim ? WrapDims(*dim, x.dim()) : DimRange(0, x.dim());
  const Tensor extreme = Extreme(kind, x, dims, /*keepdim=*/true);
  if (dims.empty()) return {extreme, ConstantTensor(0, kInt64)};
  const Tensor positions = dim ? Positions(x.size(dims[0]), x.dim() - 1 - dims[0])
                               : Record(prim::iota, kInt64, {}, SizesOf(x));
  const Tensor holds = x.is_floating_point() ? (x == extreme) | isnan(x) : x == extreme;
  const Tensor never = ConstantTensor(std::numeric_limits<int64_t>::max(), kInt64);
  return {extreme, Reduce(aten::amin, where(holds, positions, never), dims, KeepIf(keepdim))};
}

Tensor ExtremeIndex(OpKind kind, const Tensor& x, std::optional<int64_t> dim, bool keepdim) {
  RequireDtype(x.dtype(), ir::kNumbers);
  return std::get<1>(LocateExtreme(kind, x, dim, keepdim));
}

std::tuple<Tensor, Tensor> ExtremeAndIndex(OpKind kind, const Tensor& x, int64_t dim,
                                           bool keepdim) {
  auto [extreme, position] = LocateExtreme(kind, x, dim, keepdim);
  if (x.dim() == 0) return {extreme, position};
  extreme = DifferentiatedAs(
      extreme, [&] { return gather(x, dim, keepdim ? position : Unsqueezed(position, dim)); });
  return {keepdim ? extreme : Squeezed(extreme, dim), position};
}

// Two passes in float64, so that a large mean does not swamp a small spread.
Tensor WideVariance(const Tensor& self, IntArrayRef dim, const Scalar& correction, bool keepdim) {
  RequireDtype(self.dtype(), ir::kFloats);
  const DimList dims = DimsOrAll(self, dim);
  const Tensor x = Cast(self, kFloat64);
  const Tensor squares = square(x - Mean(x, dims, Reduced::kKept));
  const Tensor freedom =
      ScalarTensor(CountOf(x, dims), kFloat64) - ScalarTensor(correction, kFloat64);
  return Reduce(aten::sum, squares, dims, KeepIf(keepdim)) / relu(freedom);
}

}  // namespace

Tensor sum(const Tensor& self, std::optional<ScalarType> dtype) {
  return sum(self, {}, false, dtype);
}

Tensor sum(const Tensor& self, IntArrayRef dim, bool keepdim, std::optional<ScalarType> dtype) {
  TENUTO_OP("sum");
  return Total(aten::sum, self, dim, keepdim, dtype);
}

Tensor prod(const Tensor& self, std::optional<ScalarType> dtype) {
  TENUTO_OP("prod");
  return Total(aten::prod, self, {}, false, dtype);
}

Tensor prod(const Tensor& self, int64_t dim, bool keepdim, std::optional<ScalarType> dtype) {
  TENUTO_OP("prod");
  return Total(aten::prod, self, dim, keepdim, dtype);
}

Tensor count_nonzero(const Tensor& self, IntArrayRef dim) {
  TENUTO_OP("count_nonzero");
  return sum(Cast(self, kBool), dim);
}

Tensor mean(const Tensor& self, std::optional<ScalarType> dtype) {
  return mean(self, {}, false, dtype);
}

Tensor mean(const Tensor& self, IntArrayRef dim, bool keepdim, std::optional<ScalarType> dtype) {
  TENUTO_OP("mean");
  const DType type = dtype.value_or(self.dtype());
  RequireDtype(type, ir::kFloats);
  return Cast(Mean(Cast(self, ir::ComputeType(type)), DimsOrAll(self, dim), KeepIf(keepdim)), type);
}

Tensor var(const Tensor& self, IntArrayRef dim, const Scalar& correction, bool keepdim) {
  TENUTO_OP("var");
  return Cast(WideVariance(self, dim, correction, keepdim), self.dtype());
}

Tensor std(const Tensor& self, IntArrayRef dim, const Scalar& correction, bool keepdim) {
  TENUTO_OP("std");
  return Cast(sqrt(FlatAtZero(WideVariance(self, dim, correction, keepdim))), self.dtype());
}

std::tuple<Tensor, Tensor> var_mean(const Tensor& self, IntArrayRef dim, const Scalar& correction,
                                    bool keepdim) {
  TENUTO_OP("var_mean");
  return {var(self, dim, correction, keepdim), mean(self, dim, keepdim)};
}

std::tuple<Tensor, Tensor> std_mean(const Tensor& self, IntArrayRef dim, const Scalar& correction,
                                    bool keepdim) {
  TENUTO_OP("std_mean");
  return {tenuto::std(self, dim, correction, keepdim), mean(self, dim, keepdim)};
}

// The five forms that max and min each have.
#define TENUTO_EXTREMES(name, elementwise)                                         \
  Tensor a##name(const Tensor& self, IntArrayRef dim, bool keepdim) {              \
    TENUTO_OP("a" #name);                                                          \
    return Extreme(aten::a##name, self, DimsOrAll(self, dim), keepdim);            \
  }                                                                                \
  Tensor arg##name(const Tensor& self, std::optional<int64_t> dim, bool keepdim) { \
    TENUTO_OP("arg" #name);                                                        \
    return ExtremeIndex(aten::a##name, self, dim, keepdim);                        \
  }                                                                                \
  Tensor name(const Tensor& self) {                                                \
    TENUTO_OP(#name);                                                              \
    return a##name(self);                                                          \
  }                                                                                \
  std::tuple<Tensor, Tensor> name(const Tensor& self, int64_t dim, bool keepdim) { \
    TENUTO_OP(#name);                                                              \
    return ExtremeAndIndex(aten::a##name, self, dim, keepdim);                     \
  }                                                                                \
  Tensor name(const Tensor& self, const Tensor& other) {                           \
    TENUTO_OP(#name);                                                              \
    return elementwise(self, other);                                               \
  }
TENUTO_EXTREMES(max, maximum)
TENUTO_EXTREMES(min, minimum)
#undef TENUTO_EXTREMES

Tensor any(const Tensor& self) {
  TENUTO_OP("any");
  return Quantify(aten::any, self, DimRange(0, self.dim()), false);
}

Tensor any(const Tensor& self, IntArrayRef dim, bool keepdim) {
  TENUTO_OP("any");
  return Quantify(aten::any, self, WrapDims(dim, self.dim()), keepdim);
}

Tensor all(const Tensor& self) {
  TENUTO_OP("all");
  return Quantify(aten::all, self, DimRange(0, self.dim()), false);
}

Tensor all(const Tensor& self, IntArrayRef dim, bool keepdim) {
  TENUTO_OP("all");
  return Quantify(aten::all, self, WrapDims(dim, self.dim()), keepdim);
}

bool equal(const Tensor& self, const Tensor& other) {
  TENUTO_OP("equal");
  return self.sizes() == other.sizes() && all(self == other).item<bool>();
}

bool allclose(const Tensor& self, const Tensor& other, double rtol, double atol, bool equal_nan) {
  TENUTO_OP("allclose");
  return all(isclose(self, other, rtol, atol, equal_nan)).item<bool>();
}

Tensor cumsum(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  TENUTO_OP("cumsum");
  return Scan(aten::cumsum, self, dim, dtype);
}

Tensor cumprod(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  TENUTO_OP("cumprod");
  return Scan(aten::cumprod, self, dim, dtype);
}

Tensor logsumexp(const Tensor& self, IntArrayRef dim, bool keepdim) {
  TENUTO_OP("logsumexp");
  const DType dtype = FloatType(self.dtype());
  const DimList dims = DimsOrAll(self, dim);
  const Tensor x = Widen(Cast(self, dtype));
  const Tensor largest = Reduce(aten::amax, Detached(x), dims, Reduced::kKeptEvenIfEmpty);
  const Tensor shift = where(isinf(largest), Constant(0, x), largest);
  Tensor result = log(Reduce(aten::sum, exp(x - shift), dims, Reduced::kKept)) + shift;
  for (auto d = dims.rbegin(); !keepdim && d != dims.rend(); ++d) result = Squeezed(result, *d);
  return Cast(result, dtype);
}

}  // namespace tenuto
