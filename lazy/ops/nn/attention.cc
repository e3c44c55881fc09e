// Scaled dot-product attention, as two matrix products with a softmax between them.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <tuple>

#include "lazy/ops/nn/attention.h"
#include "lazy/ops/support/common.h"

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

Tensor ops::AttentionScores(const Tensor& query, const Tensor& key, const Tensor& mask,
                            bool is_causal, std::optional<double> scale, bool enable_gqa) {
  const Tensor keys = Widen(enable_gqa ? SharedByGroups(key, query) : key);
  Tensor scores = matmul(Widen(query), Transposed(keys, -2, -1)) * ScoreScale(query, scale);
  if (mask.defined()) scores = Masked(scores, mask, query.dtype());
  if (is_causal) scores = Allowing(Positions(key.size(-2)) <= Positions(query.size(-2), 1), scores);
  return scores;
}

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

  const Tensor values = Widen(enable_gqa ? SharedByGroups(value, query) : value);
  Tensor weights =
      SoftmaxOrZeros(AttentionScores(query, key, attn_mask, is_causal, scale, enable_gqa));
  // With and without dropout are different programs, or inference would pay for the random bits.
  if (dropout_p > 0) {
    weights =
        where(rand_like(weights) < dropout_p, Constant(0, weights), weights / (1 - dropout_p));
  }
  return Cast(matmul(weights, values), query.dtype());
}

std::tuple<Tensor, Tensor> native_multi_head_attention(
    const Tensor& query, const Tensor& key, const Tensor& value, int64_t embed_dim,
    int64_t num_head, const Tensor& qkv_weight, const Tensor& qkv_bias, const Tensor& proj_weight,
    const Tensor& proj_bias, const Tensor& mask, bool need_weights, bool average_attn_weights,
    std::optional<int64_t> mask_type) {
  TENUTO_OP("native_multi_head_attention");
  if (num_head < 1 || embed_dim % num_head != 0)
    Fail(num_head, " heads do not divide a width of ", embed_dim);
  const Tensor weights = RequireShape(qkv_weight, {3 * embed_dim, embed_dim}, "qkv_weight");
  const Tensor biases = RequireShape(qkv_bias, 3 * embed_dim, "qkv_bias");
  const auto heads = [&](const Tensor& x, int64_t third) {
    RequireRank(x, 3, "each of the query, the key and the value");
    const auto part = [&](const Tensor& all) {
      return narrow(all, 0, third * embed_dim, embed_dim);
    };
    const Tensor projected = linear(x, part(weights), part(biases));
    return Transposed(Reshaped(projected, {x.size(0), x.size(1), num_head, embed_dim / num_head}),
                      1, 2);
  };
  Tensor allowed = mask.defined() ? logical_not(mask) : Tensor();
  if (mask.defined() && mask_type == 1) {
    allowed = RequireShape(allowed, {key.size(0), key.size(1)}, "the padding mask");
    allowed = Unsqueezed(Unsqueezed(allowed, 1), 1);
  }
  const Tensor shares = softmax(AttentionScores(heads(query, 0), heads(key, 1), allowed,
                                                /*is_causal=*/false, {}, /*enable_gqa=*/false),
                                -1);
  const Tensor mixed = Cast(matmul(shares, Widen(heads(value, 2))), query.dtype());
  const Tensor result = linear(flatten(Transposed(mixed, 1, 2), 2), proj_weight, proj_bias);
  if (!need_weights) return {result, {}};
  return {result, Cast(average_attn_weights ? mean(shares, 1) : shares, query.dtype())};
}

}  // namespace tenuto
