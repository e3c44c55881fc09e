#include "aten/forms/attention.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include "lazy/ops/nn/attention.h"

namespace tenuto::aten_ops {

std::tuple<Tensor, Tensor> fused_attention(const Tensor& query, const Tensor& key,
                                           const Tensor& value, const Tensor& mask, bool is_causal,
                                           std::optional<double> scale) {
  TENUTO_OP("scaled_dot_product_attention");
  const Tensor rows =
      AttentionRows(CheckAttention(query, key, value, mask, is_causal, scale, /*enable_gqa=*/true));
  const SymInt width = value.size(-1);
  return {Cast(Shortened(rows, static_cast<int32_t>(rows.dim() - 1), width), query.dtype()),
          select(rows, -1, width) + log(select(rows, -1, width + ConstantSize(1)))};
}

std::vector<Tensor> fused_attention_backward(const Tensor& gradient, const Tensor& query,
                                             const Tensor& key, const Tensor& value,
                                             const Tensor& result, const Tensor& logsumexp,
                                             const Tensor& mask, bool is_causal,
                                             std::optional<double> scale) {
  TENUTO_OP("scaled_dot_product_attention_backward");
  // Weights that are taken relative to the logarithm of their sum add up to 1.
  const Tensor offset = Unsqueezed(logsumexp, -1);
  const Tensor rows = cat({Widen(result), offset, ones_like(offset)}, -1);
  std::vector<Tensor> gradients;
  for (const Tensor& wide : AttentionGradients(
           CheckAttention(query, key, value, mask, is_causal, scale, /*enable_gqa=*/true), rows,
           Cast(gradient, query.dtype()))) {
    gradients.push_back(Cast(wide, query.dtype()));
  }
  return gradients;
}

Tensor transformer_encoder_layer(const Tensor& source, int64_t width, int64_t heads,
                                 TensorList attention, TensorList norms, TensorList feed_forward,
                                 bool use_gelu, bool norm_first, double eps, const Tensor& mask,
                                 std::optional<int64_t> mask_type) {
  TENUTO_OP("transformer_encoder_layer");
  for (const TensorList list : {attention, norms, feed_forward}) {
    if (list.size() != 4) Fail("each part of the layer needs two weights and two biases");
  }
  const auto attend = [&](const Tensor& x) {
    return std::get<0>(native_multi_head_attention(x, x, x, width, heads, attention[0],
                                                   attention[1], attention[2], attention[3], mask,
                                                   /*need_weights=*/false, false, mask_type));
  };
  const auto expand = [&](const Tensor& x) {
    const Tensor hidden = linear(x, feed_forward[0], feed_forward[1]);
    return linear(use_gelu ? gelu(hidden) : relu(hidden), feed_forward[2], feed_forward[3]);
  };
  const auto residual = [&](const Tensor& x, const auto& part, size_t norm) {
    const auto normed = [&](const Tensor& y) {
      return layer_norm(y, y.size(-1), norms[norm], norms[norm + 1], eps);
    };
    return norm_first ? x + part(normed(x)) : normed(x + part(x));
  };
  return residual(residual(source, attend, 0), expand, 2);
}

}  // namespace tenuto::aten_ops
