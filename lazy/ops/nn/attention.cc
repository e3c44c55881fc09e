// Scaled dot-product attention. It is one primitive, or where the weights themselves are needed two
// matrix products with a softmax between them.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <tuple>

#include "lazy/ops/nn/attention.h"
#include "lazy/ops/support/common.h"
#include "tenuto/autograd.h"

namespace tenuto {
namespace {

// Repeats each head of the keys or the values for its group of query heads.
Tensor SharedByGroups(const Tensor& heads, const Tensor& query) {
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

void RequireMaskDtype(const Tensor& mask, DType dtype) {
  if (mask.dtype() == kBool || mask.dtype() == dtype || mask.dtype() == kFloat32) return;
  Fail("the mask must be bool, float32 or of the query's dtype, not ", ir::Name(mask.dtype()));
}

Tensor Masked(const Tensor& scores, const Tensor& mask, DType dtype) {
  RequireBroadcastsTo(mask, scores);
  RequireMaskDtype(mask, dtype);
  return mask.dtype() == kBool ? Allowing(mask, scores) : scores + Cast(mask, scores.dtype());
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

Tensor Scores(const AttentionOperands& x) {
  const Tensor keys = Widen(x.attrs.is_grouped ? SharedByGroups(x.key, x.query) : x.key);
  Tensor scores = matmul(Widen(x.query), Transposed(keys, -2, -1)) * x.scale;
  if (x.mask.defined()) scores = Masked(scores, x.mask, x.query.dtype());
  if (!x.attrs.is_causal) return scores;
  return Allowing(Positions(x.key.size(-2)) <= Positions(x.query.size(-2), 1), scores);
}

Tensor ValuesByHead(const AttentionOperands& x) {
  return Widen(x.attrs.is_grouped ? SharedByGroups(x.value, x.query) : x.value);
}

Tensor RecordPass(OpKind kind, const AttentionOperands& x,
                  std::initializer_list<const Tensor*> more) {
  absl::InlinedVector<const Tensor*, 7> operands = {&x.query, &x.key, &x.value, &x.scale};
  operands.insert(operands.end(), more);
  if (x.mask.defined()) operands.push_back(&x.mask);
  return Record(kind, x.scale.dtype(), operands, {}, Attrs::Attention(x.attrs));
}

// The same gradients from ops that have derivatives themselves. These store all the weights.
Tensors GradientsByParts(const AttentionOperands& x, const Tensor& gradient) {
  const auto turned = [](const Tensor& t) { return Transposed(t, -2, -1); };
  const auto for_shared_heads = [&](const Tensor& by_head, const Tensor& shared) {
    if (!x.attrs.is_grouped) return by_head;
    const SymInt heads = shared.size(-3);
    return sum(unflatten(by_head, -3, {heads, x.query.size(-3) / heads.max(ConstantSize(1))}), -3);
  };
  const Tensor weights = SoftmaxOrZeros(Scores(x)), g = Widen(gradient);
  const Tensor of_weights = matmul(g, turned(ValuesByHead(x)));
  const Tensor of_scores = weights * (of_weights - sum(of_weights * weights, -1, true)) * x.scale;
  const Tensor keys = Widen(x.attrs.is_grouped ? SharedByGroups(x.key, x.query) : x.key);
  return {lazy::SumTo(matmul(of_scores, keys), SizesOf(x.query)),
          lazy::SumTo(for_shared_heads(matmul(turned(of_scores), Widen(x.query)), x.key),
                      SizesOf(x.key)),
          lazy::SumTo(for_shared_heads(matmul(turned(weights), g), x.value), SizesOf(x.value))};
}

Tensor Attend(const AttentionOperands& x) {
  const Tensor rows = AttentionRows(x);
  Tensor result = Cast(Shortened(rows, static_cast<int32_t>(rows.dim() - 1), x.value.size(-1)),
                       x.query.dtype());
  absl::InlinedVector<const Tensor*, 6> operands = {&x.query, &x.key, &x.value, &x.scale, &rows};
  if (x.mask.defined()) operands.push_back(&x.mask);
  if (!lazy::MayDerive()) return result;
  return lazy::WithRule(
      result, operands, [attrs = x.attrs](const lazy::Derivation& op, const Tensor& g) {
        const bool has_mask = op.operands.size() > ir::kForwardResult + 1;
        const AttentionOperands saved = {op.Value(ir::kQuery),
                                         op.Value(ir::kKey),
                                         op.Value(ir::kValue),
                                         op.Value(ir::kScale),
                                         has_mask ? op.Value(ir::kForwardResult + 1) : Tensor(),
                                         attrs};
        const Tensors found = lazy::is_grad_enabled
                                  ? GradientsByParts(saved, g)
                                  : AttentionGradients(saved, op.Value(ir::kForwardResult), g);
        return lazy::Gradients(found.begin(), found.end());
      });
}

}  // namespace

AttentionOperands ops::CheckAttention(const Tensor& query, const Tensor& key, const Tensor& value,
                                      const Tensor& mask, bool is_causal,
                                      std::optional<double> scale, bool enable_gqa) {
  RequireDtype(query.dtype(), ir::kFloats);
  AttentionOperands x = {
      query, key, value, ScoreScale(query, scale), mask, {is_causal, enable_gqa}};
  const int64_t rank = std::max({query.dim(), key.dim(), value.dim()});
  for (Tensor* operand : {&x.query, &x.key, &x.value}) {
    RequireSameDtype(query, *operand);
    RequireMinRank(*operand, enable_gqa ? 3 : 2,
                   enable_gqa ? "with enable_gqa, each of the query, the key and the value"
                              : "each of the query, the key and the value");
    while (operand->dim() < rank) *operand = Unsqueezed(*operand, 0);
  }
  if (!mask.defined()) return x;
  RequireMaskDtype(mask, query.dtype());
  if (mask.dim() > rank)
    Fail("the mask of shape ", ShapeString(mask), " has more dimensions than the scores");
  while (x.mask.dim() < rank) x.mask = Unsqueezed(x.mask, 0);
  return x;
}

Tensor ops::AttentionRows(const AttentionOperands& operands) {
  const NoGradGuard no_grad;
  return RecordPass(prim::attention, operands, {});
}

Tensors ops::AttentionGradients(const AttentionOperands& operands, const Tensor& rows,
                                const Tensor& gradient) {
  const NoGradGuard no_grad;
  const Tensor flat = RecordPass(prim::attention_backward, operands, {&rows, &gradient});
  const int64_t batch = rows.dim() - (operands.attrs.is_grouped ? 3 : 2);
  Tensors gradients;
  SymInt start = ConstantSize(0);
  for (const Tensor* operand : {&operands.query, &operands.key, &operands.value}) {
    Sizes sizes = SizesOf(rows, 0, batch);
    for (const SymInt& size : SizesOf(*operand, batch, rows.dim())) sizes.push_back(size);
    SymInt elements = sizes[0];
    for (size_t d = 1; d < sizes.size(); ++d) elements *= sizes[d];
    const Tensor part =
        Record(aten::narrow, flat.dtype(), {&flat}, {start, elements}, Attrs::Dim(0));
    gradients.push_back(lazy::SumTo(Reshaped(part, sizes), SizesOf(*operand)));
    start += elements;
  }
  return gradients;
}

Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const Tensor& attn_mask, double dropout_p, bool is_causal,
                                    std::optional<double> scale, bool enable_gqa) {
  TENUTO_OP("scaled_dot_product_attention");
  const AttentionOperands x =
      CheckAttention(query, key, value, attn_mask, is_causal, scale, enable_gqa);
  if (is_causal && attn_mask.defined()) Fail("a mask cannot be given together with is_causal");
  if (!(dropout_p >= 0 && dropout_p <= 1)) Fail("dropout_p must be in [0, 1], not ", dropout_p);
  // With and without dropout are different programs, or inference would pay for the random bits.
  if (dropout_p == 0 && !(attn_mask.defined() && lazy::NeedsGradient(attn_mask))) return Attend(x);
  Tensor weights = SoftmaxOrZeros(Scores(x));
  if (dropout_p > 0) {
    weights =
        where(rand_like(weights) < dropout_p, Constant(0, weights), weights / (1 - dropout_p));
  }
  return Cast(matmul(weights, ValuesByHead(x)), query.dtype());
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
  const AttentionOperands x =
      CheckAttention(heads(query, 0), heads(key, 1), heads(value, 2), allowed,
                     /*is_causal=*/false, {}, /*enable_gqa=*/false);
  const Tensor shares = softmax(Scores(x), -1);
  const Tensor mixed = Cast(matmul(shares, ValuesByHead(x)), query.dtype());
  const Tensor result = linear(flatten(Transposed(mixed, 1, 2), 2), proj_weight, proj_bias);
  if (!need_weights) return {result, {}};
  return {result, Cast(average_attn_weights ? mean(shares, 1) : shares, query.dtype())};
}

}  // namespace tenuto
