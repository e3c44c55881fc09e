// The layers of neural networks, under the names of torch.nn.functional.

#include <cstdint>
#include <optional>

#include "python/binder.h"

namespace tenuto::python {

void BindLayers(Binder& bind) {
  const nb::arg_v weight = Optional("weight"), bias = Optional("bias");
  bind.Function("linear", linear, kInput, "weight"_a, bias);
  bind.Function("embedding", embedding, "weight"_a, "indices"_a);
  bind.Function("layer_norm", layer_norm, kInput, "normalized_shape"_a, weight, bias,
                "eps"_a = 1e-5);
  bind.Function("scaled_dot_product_attention", scaled_dot_product_attention, "query"_a, "key"_a,
                "value"_a, Optional("attn_mask"), "dropout_p"_a = 0.0, "is_causal"_a = false,
                Optional("scale"), "enable_gqa"_a = false);
}

}  // namespace tenuto::python
