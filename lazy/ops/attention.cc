// Scaled dot-product attention, as two matrix products with a softmax between them.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>

#include "lazy/ops/common.h"

namespace tenuto {
namespace {

// Repeats each head of the keys or the values for its group of query heads.
Tensor SharedByGroups(const Tensor& heads, const Tensor& query) {
  RequireMinRank(query, 3, "with enable_gqa, the query");
  RequireMinRank(heads, 3, "with enable_gqa, each of the key and the value");
  const int64_t dim = heads.dim() - 3;
  const SymInt needed = query.size(-3);
  const SymInt given = heads.size(dim).max(ConstantSize(1));
  const Tensor checked =
      RequireAtMost(heads, needed % given, ConstantSize(0),
                    "the heads of the key and the value must divide the query's");
  return Repeated(checked, dim, needed / given, Repetition::kInterleaved);
}

Tensor Allowing(const Tensor& allowed, const Tensor& scores) {
  return where(allowed, scores, Constant(-std::numeric_limits<double>::infinity(), scores));
}

Tensor Masked(const Tensor& scores, const Tensor& mask, DType dtype) {
  RequireBroadcastsTo(mask, scores);
  if (mask.dtype() == kBool) return Allowing(mask, scores);
  if (mask.dtype() != dtype && mask.dtype() != kFloat32) {
    Fail("the mask must be bool, float32 or of the query's dtype, not ", ir::Name(mask.dtype()));
  }
  return scores + Cast(mask, scores.dtype());
}

// A softmax that gives zeros, not NaN, for a row that is all -inf. Neither bound touches any other
// row, whose largest score is finite and whose sum is at least 1.
Tensor SoftmaxOrZeros(const Tensor& scores) {
  const DimList last = {static_cast<int32_t>(scores.dim() - 1)};
  const double lowest = scores.dtype() == kFloat32 ? std::numeric_limits<float>::lowest()
                                                   : std::numeric_limits<double>::lowest();
  const Tensor largest = Reduce(aten::amax, Detached(scores), last, Reduced::kKeptEvenIfEmpty);
  const Tensor weights = exp(scores - maximum(largest, Constant(lowest, scores)));
  const Tensor sum = Reduce(aten::sum, weights, last, Reduced::kKept);
  // A sum of exactly 1 is common, and must keep the gradient that a clamp would stop.
  return weights * reciprocal(DifferentiatedAs(clamp_min(sum, Constant(1, scores)),
                                               [&]() -> const Tensor& { return sum; }));
}

// By default, 1 over the root of the width.
Tensor ScoreScale(const Tensor& query, std::optional<double> scale) {
  const DType dtype = ir::ComputeType(query.dtype());
  if (scale) return ScalarTensor(*scale, dtype);
  const std::optional<int64_t> width = KnownSize(query, -1);
  if (width) return ScalarTensor(1 / std::sqrt(std::max<int64_t>(*width, 1)), dtype);
  return Cast(rsqrt(ScalarTensor(query.size(-1).max(ConstantSize(1)), kFloat64)), dtype);
}

}  // namespace

Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const Tensor& attn_mask, double dropout_p, bool is_causal,
                                    std::optional<double> scale, bool enable_gqa) {
  TENUTO_OP("scaled_dot_product_attention");
  RequireDtype(query.dtype(), ir::kFloats);
  for (const Tensor* operand : {&query, &key, &value}) {
    RequireSameDtype(query, *operand);
    RequireMinRank(*operand, 2, "each of the query, the key and the value");
  }
  if (is_causal && attn_mask.defined()) Fail("a mask cannot be given together with is_causal");
  if (!(dropout_p >= 0 && dropout_p <= 1)) Fail("dropout_p must be in [0, 1], not ", dropout_p);

  const Tensor keys = Widen(enable_gqa ? SharedByGroups(key, query) : key);
  const Tensor values = Widen(enable_gqa ? SharedByGroups(value, query) : value);
  Tensor scores = matmul(Widen(query), Transposed(keys, -2, -1)) * ScoreScale(query, scale);
  if (attn_mask.defined()) scores = Masked(scores, attn_mask, query.dtype());
  if (is_causal) scores = Allowing(Positions(key.size(-2)) <= Positions(query.size(-2), 1), scores);
  Tensor weights = SoftmaxOrZeros(scores);
  // With and without dropout are different programs, or inference would pay for the random bits.
  if (dropout_p > 0) {
    weights =
        where(rand_like(weights) < dropout_p, Constant(0, weights), weights / (1 - dropout_p));
  }
  return Cast(matmul(weights, values), query.dtype());
}

}  // namespace tenuto
