#pragma once

// ATen's forms of losses, and their backward ops. PyTorch's decompositions of these accept values
// that eager refuses, or lose a NaN.

#include <cstdint>
#include <tuple>
#include "tenuto/tensor.h"

namespace tenuto::aten_ops {

// Also gives the total weight. It serves nll_loss2d too.
std::tuple<Tensor, Tensor> nll_loss_forward(const Tensor& self, const Tensor& target,
                                            const Tensor& weight, int64_t reduction,
                                            int64_t ignore_index);
Tensor nll_loss_backward(const Tensor& gradient, const Tensor& self, const Tensor& target,
                         const Tensor& weight, int64_t reduction, int64_t ignore_index,
                         const Tensor& total_weight);
Tensor binary_cross_entropy_backward(const Tensor& gradient, const Tensor& self,
                                     const Tensor& target, const Tensor& weight, int64_t reduction);
Tensor smooth_l1_loss_backward(const Tensor& gradient, const Tensor& self, const Tensor& target,
                               int64_t reduction, double beta);

}  // namespace tenuto::aten_ops
