// The ops that only the table for PyTorch calls, each as `_C.aten_NAME`.

#include <nanobind/nanobind.h>

#include <string>

#include "aten/attention.h"
#include "aten/diagonals.h"
#include "aten/layers.h"
#include "aten/losses.h"
#include "aten/recurrent.h"
#include "python/bindings/binder.h"

namespace tenuto::python {

void BindAten(Binder& bind) {
  using namespace aten_ops;  // NOLINT(google-build-using-namespace)
  const auto row = [&](const std::string& name, auto* function, const auto&... arguments) {
    bind.module().def(("aten_" + name).c_str(), function, nb::call_guard<ReleaseGil>(),
                      arguments...);
  };
  const nb::arg gradient("gradient"), target("target"), reduction("reduction"),
      ignored("ignore_index"), workspace("workspace"), has_bias("has_bias");
  const auto weight = "weight"_a.none(), mask = "mask"_a.none(), input_bias = "input_bias"_a.none(),
             hidden_bias = "hidden_bias"_a.none();

  row("threshold_backward", threshold_backward, gradient, kInput, "limit"_a);
  row("shrink_backward", shrink_backward, gradient, kInput, "limit"_a);
  row("safe_softmax", safe_softmax, kInput, kDim, "dtype"_a.none());
  row("embedding_dense_backward", embedding_dense_backward, gradient, "indices"_a, "height"_a,
      "padding_index"_a, "by_frequency"_a);
  row("max_pool_backward", max_pool_backward, gradient, kInput, "winners"_a, "rank"_a);
  row("nll_loss_forward", nll_loss_forward, kInput, target, weight, reduction, ignored);
  row("nll_loss_backward", nll_loss_backward, gradient, kInput, target, weight, reduction, ignored,
      "total_weight"_a);
  row("binary_cross_entropy", binary_cross_entropy, kInput, target, weight, reduction);
  row("binary_cross_entropy_backward", binary_cross_entropy_backward, gradient, kInput, target,
      weight, reduction);
  row("smooth_l1_loss_backward", smooth_l1_loss_backward, gradient, kInput, target, reduction,
      "beta"_a);
  row("fused_attention", fused_attention, "query"_a, "key"_a, "value"_a, mask, "is_causal"_a,
      "scale"_a.none());
  row("fused_attention_backward", fused_attention_backward, "gradient"_a, "query"_a, "key"_a,
      "value"_a, "result"_a, "logsumexp"_a, mask, "is_causal"_a, "scale"_a.none());
  row("transformer_encoder_layer", transformer_encoder_layer, kInput, "width"_a, "heads"_a,
      "attention"_a, "norms"_a, "feed_forward"_a, "use_gelu"_a, "norm_first"_a, "eps"_a, mask,
      "mask_type"_a.none());
  row("fused_lstm_cell", fused_lstm_cell, "from_input"_a, "from_hidden"_a, "cell"_a, input_bias,
      hidden_bias);
  row("fused_lstm_cell_backward", fused_lstm_cell_backward, "hidden_gradient"_a.none(),
      "cell_gradient"_a.none(), "cell"_a, workspace, has_bias);
  row("fused_gru_cell", fused_gru_cell, "from_input"_a, "from_hidden"_a, "state"_a, input_bias,
      hidden_bias);
  row("fused_gru_cell_backward", fused_gru_cell_backward, gradient, workspace, has_bias);
  row("diagonal_copy", diagonal_copy, kInput, "offset"_a, "dim1"_a, "dim2"_a);
  row("diagonal_put", diagonal_put, kInput, "source"_a, "offset"_a, "dim1"_a, "dim2"_a);
}

}  // namespace tenuto::python
