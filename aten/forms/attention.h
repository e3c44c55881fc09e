#pragma once

// ATen's fused forms of attention.

#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>
#include "tenuto/tensor.h"

namespace tenuto::aten_ops {

// The result, and for each query the logarithm of the sum of its weights. Heads may be grouped.
std::tuple<Tensor, Tensor> fused_attention(const Tensor& query, const Tensor& key,
                                           const Tensor& value, const Tensor& mask, bool is_causal,
                                           std::optional<double> scale);
// The gradients of the query, the key and the value.
std::vector<Tensor> fused_attention_backward(const Tensor& gradient, const Tensor& query,
                                             const Tensor& key, const Tensor& value,
                                             const Tensor& result, const Tensor& logsumexp,
                                             const Tensor& mask, bool is_causal,
                                             std::optional<double> scale);

// `attention` is the weights and biases of native_multi_head_attention. `norms` and `feed_forward`
// each hold a weight, a bias, a weight and a bias.
Tensor transformer_encoder_layer(const Tensor& source, int64_t width, int64_t heads,
                                 TensorList attention, TensorList norms, TensorList feed_forward,
                                 bool use_gelu, bool norm_first, double eps, const Tensor& mask,
                                 std::optional<int64_t> mask_type);

}  // namespace tenuto::aten_ops
