#include "aten/attention.h"

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <tuple>
#include "lazy/ops/nn/attention.h"

namespace tenuto::aten_ops {

Tensor attention_logsumexp(const Tensor& query, const Tensor& key, const Tensor& mask,
                           bool is_causal, std::optional<double> scale, bool enable_gqa) {
  TENUTO_OP("attention_logsumexp");
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Tensor total =
      logsumexp(AttentionScores(query, key, mask, is_causal, scale, enable_gqa), -1);
  // A row with an infinite score is NaN, and one with nothing to attend to is zeros.
  const Tensor spoilt =
      masked_fill(total, total == kInfinity, std::numeric_limits<double>::quiet_NaN());
  return masked_fill(spoilt, total == -kInfinity, 0);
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
