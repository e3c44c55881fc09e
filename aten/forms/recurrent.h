#pragma once

// The fused cells that PyTorch calls on every device but the CPU. The last result of a cell is a
// workspace that only its backward op reads. An undefined gradient is zero.

#include <tuple>
#include <vector>
#include "tenuto/tensor.h"

namespace tenuto::aten_ops {

std::tuple<Tensor, Tensor, Tensor> fused_lstm_cell(const Tensor& from_input,
                                                   const Tensor& from_hidden, const Tensor& cell,
                                                   const Tensor& input_bias,
                                                   const Tensor& hidden_bias);

// The gradients of the gates, the cell and either bias.
std::vector<Tensor> fused_lstm_cell_backward(const Tensor& hidden_gradient,
                                             const Tensor& cell_gradient, const Tensor& cell,
                                             const Tensor& workspace, bool has_bias);
std::tuple<Tensor, Tensor> fused_gru_cell(const Tensor& from_input, const Tensor& from_hidden,
                                          const Tensor& state, const Tensor& input_bias,
                                          const Tensor& hidden_bias);

// The gradients of the five operands.
std::vector<Tensor> fused_gru_cell_backward(const Tensor& gradient, const Tensor& workspace,
                                            bool has_bias);

}  // namespace tenuto::aten_ops
