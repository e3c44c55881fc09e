// The layers of neural networks, other than those over spatial dimensions. Where `torch` and
// `torch.nn.functional` have one name for different arguments, these follow `torch`.

#include "python/bindings/binder.h"

namespace tenuto::python {
namespace {

void BindNorms(Binder& bind) {
  const nb::arg_v weight = Optional("weight"), bias = Optional("bias"), eps = "eps"_a = 1e-5;
  const nb::arg_v mean = Optional("running_mean"), variance = Optional("running_var");
  const nb::arg_v momentum = "momentum"_a = 0.1, cudnn = "cudnn_enabled"_a = false;
  bind.Function("layer_norm", layer_norm, kInput, "normalized_shape"_a, weight, bias, eps);
  bind.Function("rms_norm", rms_norm, kInput, "normalized_shape"_a, weight, Optional("eps"));
  bind.Function("group_norm", group_norm, kInput, "num_groups"_a, weight, bias, eps, cudnn);
  bind.Function("batch_norm", batch_norm, kInput, weight, bias, mean, variance,
                "training"_a = false, momentum, eps, cudnn);
  bind.Function("instance_norm", instance_norm, kInput, weight, bias, mean, variance,
                "use_input_stats"_a = true, momentum, eps, cudnn);
  bind.Function("native_layer_norm", native_layer_norm, kInput, "normalized_shape"_a, weight, bias,
                eps);
  bind.Function("native_batch_norm", native_batch_norm, kInput, weight, bias, mean, variance,
                "training"_a = false, momentum, eps);
  bind.Function("native_group_norm", native_group_norm, kInput, "weight"_a.none(), "bias"_a.none(),
                "N"_a, "C"_a, "HxW"_a, "group"_a, eps);
}

}  // namespace

void BindLayers(Binder& bind) {
  BindNorms(bind);
  bind.Function("linear", linear, kInput, "weight"_a, Optional("bias"));
  bind.Function("scaled_dot_product_attention", scaled_dot_product_attention, "query"_a, "key"_a,
                "value"_a, Optional("attn_mask"), "dropout_p"_a = 0.0, "is_causal"_a = false,
                Optional("scale"), "enable_gqa"_a = false);
  bind.Function("native_multi_head_attention", native_multi_head_attention, "query"_a, "key"_a,
                "value"_a, "embed_dim"_a, "num_head"_a, "qkv_weight"_a, "qkv_bias"_a,
                "proj_weight"_a, "proj_bias"_a, Optional("mask"), "need_weights"_a = true,
                "average_attn_weights"_a = true, Optional("mask_type"));
  bind.Function("lstm_cell", lstm_cell, kInput, "hx"_a, "w_ih"_a, "w_hh"_a, Optional("b_ih"),
                Optional("b_hh"));
  bind.Function("gru_cell", gru_cell, kInput, "hx"_a, "w_ih"_a, "w_hh"_a, Optional("b_ih"),
                Optional("b_hh"));
  bind.Function("grouped_mm", grouped_mm, "mat_a"_a, "mat_b"_a, kKeywordsOnly, Optional("offs"));
  bind.Function("embedding", embedding, "weight"_a, "indices"_a);
  bind.Function("embedding_bag", embedding_bag, "weight"_a, "indices"_a, "offsets"_a,
                "scale_grad_by_freq"_a = false, "mode"_a = 0, "sparse"_a = false,
                Optional("per_sample_weights"), "include_last_offset"_a = false,
                Optional("padding_idx"));
  bind.Function("one_hot", one_hot, "tensor"_a, "num_classes"_a = -1);
  bind.Function("dropout", dropout, kInput, "p"_a, "train"_a);
  bind.Function("native_dropout", native_dropout, kInput, "p"_a, "train"_a.none());
  bind.Function("cdist", cdist, "x1"_a, "x2"_a, "p"_a = 2.0, Optional("compute_mode"));
  bind.Function("pdist", pdist, kInput, "p"_a = 2.0);
}

}  // namespace tenuto::python
