// Linear layers, norms, attention and recurrent cells.

#include <cstdint>
#include <optional>
#include <tuple>

#include "aten/forms/attention.h"
#include "aten/forms/backward.h"
#include "aten/forms/recurrent.h"
#include "aten/forms/recurrent_layer.h"
#include "aten/table/rows.h"
#include "lazy/ops/support/common.h"

namespace tenuto::aten_ops {
namespace {

void AddNorms(Rows& rows) {
  rows.Add("layer_norm", [](In x, SymIntArrayRef shape, In weight, In bias, double eps, Unused) {
    return layer_norm(x, shape, weight, bias, eps);
  });
  rows.Add("native_layer_norm", native_layer_norm);
  rows.Add("native_layer_norm_backward", layer_norm_backward);
  rows.Add("native_group_norm", native_group_norm);
  rows.Add("native_batch_norm _native_batch_norm_legit", native_batch_norm);
  rows.Add("_native_batch_norm_legit.no_stats",
           [](In x, In weight, In bias, bool training, double momentum, double eps) {
             return native_batch_norm(x, weight, bias, {}, {}, training, momentum, eps);
           });
  rows.Add("_native_batch_norm_legit_no_training",
           [](In x, In weight, In bias, In mean, In variance, double momentum, double eps) {
             return native_batch_norm(x, weight, bias, mean, variance, false, momentum, eps);
           });
  // The running statistics come back as results, in place of being changed.
  rows.Add("_native_batch_norm_legit_functional", [](In x, In weight, In bias, In mean, In variance,
                                                     bool training, double momentum, double eps) {
    const Tensor new_mean = tenuto::clone(mean), new_variance = tenuto::clone(variance);
    return std::tuple(
        native_batch_norm(x, weight, bias, new_mean, new_variance, training, momentum, eps),
        new_mean, new_variance);
  });
}

Pair FusedAttention(In query, In key, In value, double dropout_p, bool is_causal, In mask,
                    std::optional<double> scale) {
  if (dropout_p > 0) Refuse("this form of attention has no dropout");
  if (KnownValue(query.size(-1) - value.size(-1)).value_or(0) != 0) {
    Refuse("this form of attention has one width for queries and values");
  }
  return fused_attention(query, key, value, mask, is_causal, scale);
}

void AddAttention(Rows& rows) {
  rows.Add("scaled_dot_product_attention", [](In query, In key, In value, In mask, double dropout_p,
                                              bool is_causal, std::optional<double> scale,
                                              bool enable_gqa) {
    if (dropout_p != 0) Refuse("dropout must draw as it does where gradients are taken");
    return scaled_dot_product_attention(query, key, value, mask, 0, is_causal, scale, enable_gqa);
  });
  rows.Add("_scaled_dot_product_flash_attention_for_cpu", FusedAttention);
  rows.Add("_scaled_dot_product_flash_attention_for_cpu_backward",
           [](In gradient, In query, In key, In value, In result, In logsumexp, Unused,
              bool is_causal, In mask, std::optional<double> scale) {
             return fused_attention_backward(gradient, query, key, value, result, logsumexp, mask,
                                             is_causal, scale);
           });
  rows.Add("_native_multi_head_attention", native_multi_head_attention);
  rows.Add("_transformer_encoder_layer_fwd",
           [](In x, int64_t width, int64_t heads, In qkv, In qkv_bias, In out, In out_bias,
              bool use_gelu, bool norm_first, double eps, In norm1, In norm1_bias, In norm2,
              In norm2_bias, In up, In up_bias, In down, In down_bias, In mask,
              std::optional<int64_t> mask_type) {
             return transformer_encoder_layer(x, width, heads, {qkv, qkv_bias, out, out_bias},
                                              {norm1, norm1_bias, norm2, norm2_bias},
                                              {up, up_bias, down, down_bias}, use_gelu, norm_first,
                                              eps, mask, mask_type);
           });
}

std::vector<Tensor> RecurrentForward(In x, In input_weight, In hidden_weight, In input_bias,
                                     In hidden_bias, In hidden, In cell, bool is_reversed,
                                     IntArrayRef batch_sizes, int64_t mode, Unused, Unused,
                                     bool has_biases, Unused, Unused, bool is_training) {
  if (!batch_sizes.empty() || !has_biases) Fail("only a padded batch with biases is supported");
  return recurrent_layer(
      {StepsOfMode(mode), x, input_weight, hidden_weight, hidden, cell, is_reversed}, input_bias,
      hidden_bias, is_training);
}

std::vector<Tensor> RecurrentBackward(In x, In input_weight, In hidden_weight, Unused, Unused,
                                      In hidden, In cell, In output, Unused, Unused,
                                      In output_gradient, In hidden_gradient, In cell_gradient,
                                      bool is_reversed, int64_t mode, Unused, Unused, Unused,
                                      Unused, Unused, Unused, Unused, In saved) {
  return recurrent_layer_backward(
      {StepsOfMode(mode), x, input_weight, hidden_weight, hidden, cell, is_reversed}, output, saved,
      output_gradient, hidden_gradient, cell_gradient);
}

void AddCells(Rows& rows) {
  rows.Add("_thnn_fused_lstm_cell", fused_lstm_cell);
  rows.Add("_thnn_fused_lstm_cell_backward_impl",
           [](In gradient, In cell_gradient, In cell, Unused, In workspace, bool has_bias) {
             return fused_lstm_cell_backward(gradient, cell_gradient, cell, workspace, has_bias);
           });
  rows.Add("mkldnn_rnn_layer", RecurrentForward);
  rows.Add("mkldnn_rnn_layer_backward", RecurrentBackward);
  rows.Add("_thnn_fused_gru_cell", fused_gru_cell);
  rows.Add("_thnn_fused_gru_cell_backward", fused_gru_cell_backward);
}

}  // namespace

void AddLayers(Rows& rows) {
  rows.Add("linear", linear);
  rows.Add("_embedding_bag _embedding_bag_forward_only",
           [](In weight, In indices, In offsets, bool by_frequency, int64_t mode, bool sparse,
              In weights, bool include_last_offset, int64_t padding) {
             return embedding_bag(weight, indices, offsets, by_frequency, mode, sparse, weights,
                                  include_last_offset,
                                  padding >= 0 ? std::optional(padding) : std::nullopt);
           });
  rows.Add("_embedding_bag_backward",
           [](In gradient, In indices, In offsets, Unused, In bag_sizes, In winners, Size height,
              bool by_frequency, int64_t mode, bool sparse, In weights, int64_t padding) {
             if (by_frequency || sparse) Refuse("Tenuto has only the plain, dense gradient");
             return embedding_bag_backward(gradient, {indices, offsets, padding}, bag_sizes,
                                           winners, height, mode, weights);
           });
  rows.Add("_embedding_bag_per_sample_weights_backward",
           [](In gradient, In table, In indices, In offsets, Unused, Unused, int64_t padding) {
             return per_sample_weights_backward(gradient, {indices, offsets, padding}, table);
           });
  rows.Add("_softmax_backward_data", softmax_backward);
  rows.Add("_log_softmax_backward_data", log_softmax_backward);
  rows.Add("native_dropout_backward", dropout_backward);
  AddNorms(rows);
  AddAttention(rows);
  AddCells(rows);
}

}  // namespace tenuto::aten_ops
