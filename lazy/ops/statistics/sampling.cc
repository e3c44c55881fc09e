// Drawing from distributions whose parameters are tensors.

#include <cstdint>
#include <tuple>

#include "lazy/ops/random.h"
#include "lazy/ops/support/common.h"
#include "lazy/ops/support/promotion.h"
#include "lazy/ops/support/value_checks.h"

namespace tenuto {
namespace {

// As in eager, there are at most 2^24 categories. So a binary search has a fixed number of steps.
constexpr int kCategoryBits = 24;

// Each category waits an exponential time at the rate of its weight, and the first to arrive are
// drawn. The times are float64: among 50,000 float32 ones, a zero would turn up in one draw of 300.
Tensor WithoutReplacement(const Tensor& weights, const SymInt& count) {
  const Tensor speeds = weights / Exponential(SizesOf(weights), kFloat64, 1);
  const Tensor keys =
      RequireAtMost(where(weights > 0, speeds, -1), count, weights.size(-1),
                    "without replacement, there cannot be more samples than categories");
  return std::get<1>(topk(keys, count));
}

// Counts the running totals that a uniform point has reached. A weight of 0 adds nothing to the
// total, so no point stops there.
Tensor WithReplacement(const Tensor& weights, const SymInt& count) {
  const SymInt one = ConstantSize(1), last = weights.size(-1) - one;
  const Tensor totals = cumsum(weights, -1);
  Sizes sizes = SizesOf(weights);
  sizes.back() = count;
  const Tensor points = Uniform(sizes, kFloat64, 0, 1) * narrow(totals, -1, last, one);
  Tensor passed = zeros(sizes, kInt64);
  for (int bit = kCategoryBits - 1; bit >= 0; --bit) {
    const Tensor further = passed + ConstantSize(int64_t{1} << bit);
    passed = where(gather(totals, -1, clamp_max(further - one, last)) <= points, further, passed);
  }
  return passed;
}

}  // namespace

Tensor multinomial(const Tensor& self, const SymInt& num_samples, bool replacement) {
  TENUTO_OP("multinomial");
  RequireDtype(self.dtype(), ir::kFloats);
  if (self.dim() != 1 && self.dim() != 2) {
    Fail("the probabilities must have rank 1 or 2, but their shape is ", ShapeString(self));
  }
  const SymInt one = ConstantSize(1), categories = self.size(-1);
  Tensor p = RequireAtMost(Widen(Detached(self)), one, num_samples, "num_samples must be positive");
  p = RequireAtMost(p, one, categories, "there must be at least one category");
  p = RequireAtMost(p, categories, ConstantSize(int64_t{1} << kCategoryBits),
                    "the number of categories cannot exceed 2^24");
  const Tensor least = amin(p, -1, /*keepdim=*/true), largest = amax(p, -1, /*keepdim=*/true);
  Tensor weights = Cast(p, kFloat64);
  if (p.dtype() == kFloat64) weights = weights / largest;  // or they could overflow
  Tensor drawn = replacement ? WithReplacement(weights, num_samples)
                             : WithoutReplacement(weights, num_samples);
  drawn = lazy::RequireAll(drawn, (least >= 0) & isfinite(largest),
                           "the probabilities contain inf, nan or an element < 0");
  return lazy::RequireAll(drawn, largest != 0, "the probabilities of a row are all zero");
}

Tensor normal(const Operand& mean, const Operand& std) {
  TENUTO_OP("normal");
  if (!mean.is_tensor() && !std.is_tensor()) Fail("the mean or the deviation must be a tensor");
  const DType dtype = DtypeOf(mean.is_tensor() ? mean : std), wide = ir::ComputeType(dtype);
  RequireDtype(dtype, ir::kFloats);
  const Tensor centre = Detached(*Converted(mean, wide)), spread = Detached(*Converted(std, wide));
  const Tensor drawn = (Normal(SizesOf(centre + spread), wide, 0, 1) * spread) + centre;
  return Cast(lazy::RequireAll(drawn, spread >= 0, "the standard deviation must not be negative"),
              dtype);
}

}  // namespace tenuto
