// Scans that have no primitive, made of reductions over short blocks.

#include <cstdint>
#include <limits>
#include <tuple>

#include "lazy/ops/support/common.h"

namespace tenuto {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// The top level takes quadratic time, but sees only one element in kBlock^kLevels.
constexpr int64_t kBlock = 16;
constexpr int kLevels = 4;

// An associative op.
struct Join {
  Tensor (*of_two)(const Tensor&, const Tensor&);
  Tensor (*of_last_dim)(const Tensor&);
  Scalar identity;
};

// Along the last dimension. Each block is scanned by itself, and is then joined with the scan of
// the totals of the blocks before it.
Tensor Scan(const Tensor& x, const Join& join, int levels = kLevels) {
  const SymInt length = x.size(-1), zero = ConstantSize(0), block = ConstantSize(kBlock);
  if (levels == 0) {
    const Tensor is_reached = Positions(length) <= Positions(length, 1);
    return join.of_last_dim(where(is_reached, Unsqueezed(x, -2), join.identity));
  }
  const auto last = static_cast<int32_t>(x.dim() - 1);
  const SymInt count = (length + ConstantSize(kBlock - 1)) / block;
  Sizes sizes = SizesOf(x, 0, last);
  sizes.insert(sizes.end(), {count, block});
  const Tensor padded = constant_pad_nd(x, {zero, (count * block) - length}, join.identity);
  const Tensor within = Scan(Reshaped(padded, sizes), join, 0);
  const Tensor totals = Scan(select(within, -1, ConstantSize(kBlock - 1)), join, levels - 1);
  const Tensor before =
      Shortened(constant_pad_nd(totals, {ConstantSize(1), zero}, join.identity), last, count);
  const Tensor joined = join.of_two(within, Unsqueezed(before, -1));
  return Shortened(Reshaped(joined, SizesOf(padded)), last, length);
}

// Of floats or of int64.
Tensor RunningMaximum(const Tensor& x) {
  const auto largest = [](const Tensor& rows) {
    const DimList last = {WrapDim(-1, rows.dim())};
    return Squeezed(Reduce(aten::amax, rows, last, Reduced::kKeptEvenIfEmpty), -1);
  };
  const Scalar lowest =
      x.is_floating_point() ? Scalar(-kInfinity) : Scalar(std::numeric_limits<int64_t>::min());
  return Scan(x, {maximum, largest, lowest});
}

enum class Extreme : bool { kSmallest, kLargest };

std::tuple<Tensor, Tensor> RunningExtreme(const Tensor& self, int64_t dim, Extreme extreme) {
  const int32_t d = WrapDim(dim, self.dim());
  if (self.dim() == 0) return {Copy(self), zeros({}, kInt64)};
  Tensor keys = Transposed(Detached(self), d, -1);
  keys = self.is_floating_point() ? Widen(keys) : Cast(keys, kInt64);
  if (extreme == Extreme::kSmallest) keys = self.is_floating_point() ? -keys : ~keys;
  const Tensor is_record = (keys == RunningMaximum(keys)) | isnan(keys);
  // The count of records so far says which record is the latest. Slot 0 takes the other elements.
  const Tensor counts = cumsum(is_record, -1);
  const Tensor slots = constant_pad_nd(zeros_like(counts), {ConstantSize(1), ConstantSize(0)});
  const Tensor positions = Expanded(Positions(keys.size(-1)), SizesOf(keys));
  const Tensor records = scatter(slots, -1, counts * is_record, positions);
  const Tensor index = Transposed(gather(records, -1, counts), d, -1);
  return {gather(self, d, index), index};
}

Tensor RunningLogSumExp(const Tensor& x) {
  return Scan(x, {logaddexp, [](const Tensor& rows) { return logsumexp(rows, -1); }, -kInfinity});
}

// Each element gets the sum of g * exp(x - result) from its own position on. That is a scan of
// logarithms too, for the positive and the negative g apart.
lazy::Gradients OfRunningLogSumExp(const lazy::Derivation& op, const Tensor& g) {
  const Tensor x = op.Value(0), result = logcumsumexp(x, -1);
  const auto part = [&](const Tensor& weights) {
    const Tensor logs = where(weights <= 0, -kInfinity, log(weights) - result);
    return exp(flip(logcumsumexp(flip(logs, -1), -1), -1) + x);
  };
  return {part(g) - part(-g)};
}

}  // namespace

std::tuple<Tensor, Tensor> cummax(const Tensor& self, int64_t dim) {
  TENUTO_OP("cummax");
  return RunningExtreme(self, dim, Extreme::kLargest);
}

std::tuple<Tensor, Tensor> cummin(const Tensor& self, int64_t dim) {
  TENUTO_OP("cummin");
  return RunningExtreme(self, dim, Extreme::kSmallest);
}

Tensor logcumsumexp(const Tensor& self, int64_t dim) {
  TENUTO_OP("logcumsumexp");
  RequireDtype(self.dtype(), ir::kFloats);
  const int32_t d = WrapDim(dim, self.dim());
  if (self.dim() == 0) return Copy(self);
  const Tensor x = Transposed(Cast(self, ir::IsHalf(self.dtype()) ? kFloat32 : kFloat64), d, -1);
  Tensor result = RunningLogSumExp(Detached(x));
  if (lazy::NeedsGradient(x)) result = lazy::WithRule(result, {&x}, OfRunningLogSumExp);
  return Cast(Transposed(result, d, -1), self.dtype());
}

}  // namespace tenuto
