#pragma once

// ATen's fused forms of attention.

#include <cstdint>
#include <optional>
#include "tenuto/tensor.h"

namespace tenuto::aten_ops {

// The second result of the fused attention, for each query.
Tensor attention_logsumexp(const Tensor& query, const Tensor& key, const Tensor& mask,
                           bool is_causal, std::optional<double> scale, bool enable_gqa);

// `attention` is the weights and biases of native_multi_head_attention. `norms` and `feed_forward`
// each hold a weight, a bias, a weight and a bias.
Tensor transformer_encoder_layer(const Tensor& source, int64_t width, int64_t heads,
                                 TensorList attention, TensorList norms, TensorList feed_forward,
                                 bool use_gelu, bool norm_first, double eps, const Tensor& mask,
                                 std::optional<int64_t> mask_type);

}  // namespace tenuto::aten_ops
