#pragma once

// The backward ops that most models' training calls. Half types are computed in float32 and rounded
// once. Rarer ones are PyTorch's decompositions, which cost more to record.

#include <cstdint>
#include <string_view>
#include <tuple>

#include "tenuto/tensor.h"

namespace tenuto::aten_ops {

// These take the forward op's result.
Tensor sigmoid_backward(const Tensor& gradient, const Tensor& result);
Tensor tanh_backward(const Tensor& gradient, const Tensor& result);
Tensor softmax_backward(const Tensor& gradient, const Tensor& result, int64_t dim,
                        ScalarType input_dtype);
Tensor log_softmax_backward(const Tensor& gradient, const Tensor& result, int64_t dim,
                            ScalarType input_dtype);

Tensor silu_backward(const Tensor& gradient, const Tensor& self);
Tensor gelu_backward(const Tensor& gradient, const Tensor& self, std::string_view approximate);

Tensor dropout_backward(const Tensor& gradient, const Tensor& mask, const Scalar& scale);

// What `embedding_bag` took, as its backward ops get it.
struct Bags {
  const Tensor &indices, &offsets;
  int64_t padding_index;  // negative for none
};
Tensor embedding_bag_backward(const Tensor& gradient, const Bags& bags, const Tensor& bag_sizes,
                              const Tensor& winners, const SymInt& height, int64_t mode,
                              const Tensor& per_sample_weights);
Tensor per_sample_weights_backward(const Tensor& gradient, const Bags& bags, const Tensor& table);

// The gradients of the input, the weight and the bias. `wanted` has a 0 for each to leave
// undefined.
std::tuple<Tensor, Tensor, Tensor> layer_norm_backward(const Tensor& gradient, const Tensor& self,
                                                       SymIntArrayRef shape, const Tensor& mean,
                                                       const Tensor& inverse_deviation,
                                                       const Tensor& weight, const Tensor& bias,
                                                       IntArrayRef wanted);

}  // namespace tenuto::aten_ops
