// Ranges, norms and counts.

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <tuple>

#include "lazy/ops/support/common.h"
#include "lazy/ops/support/promotion.h"
#include "lazy/ops/support/value_checks.h"

namespace tenuto {
namespace {

Tensor Norm(const Tensor& x, double order, const DimList& dims, Reduced reduced) {
  const Tensor sizes = abs(x);
  if (std::isinf(order)) return Reduce(order > 0 ? aten::amax : aten::amin, sizes, dims, reduced);
  const auto total = [&](const Tensor& terms) { return Reduce(aten::sum, terms, dims, reduced); };
  if (order == 0) return total(Cast(x != Constant(0, x), x.dtype()));
  if (order == 1) return total(sizes);
  // The norm of one element is its magnitude, even if its power would overflow.
  const Tensor is_single = ScalarTensor(CountOf(x, dims), kInt64) == ConstantSize(1);
  const Tensor powers =
      total(where(is_single, sizes, order == 2 ? square(x) : pow(FlatAtZero(sizes), order)));
  const Tensor base = FlatAtZero(powers);
  return where(is_single, powers, order == 2 ? sqrt(base) : pow(base, 1 / order));
}

struct Range {
  Tensor low, high;
};

// The range of histc. If the given one is a point, it is the data's, and if that is too, it is
// widened by 1 on each side.
Range RangeOfBins(const Tensor& x, const Scalar& min, const Scalar& max) {
  const Tensor first = ScalarTensor(min, kFloat64), last = ScalarTensor(max, kFloat64);
  const Tensor is_measured = (first == last) & ScalarTensor(x.size(0), kBool);
  const auto end = [&](OpKind kind, const Tensor& given) {
    const Tensor measured = Squeezed(Reduce(kind, x, {0}, Reduced::kKeptEvenIfEmpty), 0);
    return where(is_measured, Cast(measured, kFloat64), given);
  };
  const Tensor low = end(aten::amin, first), high = end(aten::amax, last);
  const auto moved = [&](const Tensor& from, double step) {
    const Tensor rounded = Cast(from, x.dtype()), next = Cast(from + step, x.dtype());
    const Tensor beyond = Constant(step * std::numeric_limits<double>::infinity(), x);
    return where(low == high, where(next == rounded, nextafter(rounded, beyond), next), rounded);
  };
  Tensor checked =
      lazy::RequireAll(moved(low, -1), isfinite(low) & isfinite(high), "the range is not finite");
  checked = lazy::RequireAll(checked, ~(low > high), "max must be larger than min");
  return {checked, moved(high, 1)};
}

}  // namespace

std::tuple<Tensor, Tensor> aminmax(const Tensor& self, std::optional<int64_t> dim, bool keepdim) {
  TENUTO_OP("aminmax");
  const IntArrayRef dims = dim ? IntArrayRef(*dim) : IntArrayRef();
  return {amin(self, dims, keepdim), amax(self, dims, keepdim)};
}

Tensor linalg_vector_norm(const Tensor& self, const Scalar& ord, IntArrayRef dim, bool keepdim,
                          std::optional<ScalarType> dtype) {
  TENUTO_OP("linalg_vector_norm");
  RequireDtype(self.dtype(), ir::kFloats);
  const DType type = dtype.value_or(self.dtype());
  if (ir::PromoteTypes(self.dtype(), type) != type) {
    Fail(ir::Name(type), " cannot hold every ", ir::Name(self.dtype()));
  }
  const DimList dims = dim.empty() ? DimRange(0, self.dim()) : WrapDims(dim, self.dim());
  const double order = ord.toDouble();
  Tensor x = Cast(self, ir::ComputeType(type));
  if (order < 0 || std::isinf(order)) {
    x = RequireAtMost(x, ConstantSize(1), CountOf(x, dims),
                      "this norm of no elements is undefined");
  }
  return Cast(Norm(x, order, dims, KeepIf(keepdim)), type);
}

Tensor histc(const Tensor& self, const SymInt& bins, const Scalar& min, const Scalar& max) {
  TENUTO_OP("histc");
  // Eager takes integers only on GPUs. Mixtures of experts count on that for every device but the
  // CPU.
  RequireDtype(self.dtype(), ir::kFloats | ir::SetOf(kInt32) | ir::kLongs);
  const SymInt one = ConstantSize(1);
  Tensor x = RequireAtMost(Flattened(Detached(self)), one, bins, "bins must be positive");
  if (!x.is_floating_point()) x = Cast(x, kFloat64);
  const auto [low, high] = RangeOfBins(x, min, max);
  // These are eager's steps in eager's dtype, since a rounding here chooses another bin.
  const Tensor places = (x - low) * ScalarTensor(bins, x.dtype()) / (high - low);
  // One spare bin, at the end, takes what is out of range.
  const Tensor index = where((x >= low) & (x <= high),
                             clamp(Cast(places, kInt64), ConstantSize(0), bins - one), bins);
  const Tensor counts = scatter_add(zeros(bins + one, kInt64), 0, index, ones_like(index));
  return Cast(Shortened(counts, 0, bins), self.dtype());
}

Tensor nonzero_static(const Tensor& self, const SymInt& size, int64_t fill_value) {
  TENUTO_OP("nonzero_static");
  const SymInt zero = ConstantSize(0);
  const Tensor found = RequireAtMost(nonzero(self), zero, size, "size must not be negative");
  return Shortened(constant_pad_nd(found, {zero, zero, zero, size}, fill_value), 0, size);
}

}  // namespace tenuto
