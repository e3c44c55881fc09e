#pragma once

// One direction of one layer of an LSTM, over a whole sequence. Only the product with the hidden
// state has to wait for the step before. So that alone is a loop, which replays one traced step and
// records nothing, and every other product takes a block of many steps. Both ops run at once.

#include <vector>

#include "tenuto/tensor.h"

namespace tenuto::aten_ops {

struct LstmLayer {
  Tensor input;  // [time, batch, features]
  Tensor input_weight, hidden_weight;
  Tensor hidden, cell;  // [batch, width]
  bool is_reversed;
};

// The output, the last hidden state and cell, and for the backward op each step's gates and cell.
// The bias may be undefined.
std::vector<Tensor> lstm_layer(const LstmLayer& layer, const Tensor& bias, bool is_training);

// The gradients of the input, both weights, both biases, the hidden state and the cell. An
// undefined one among those that it is given is zero.
std::vector<Tensor> lstm_layer_backward(const LstmLayer& layer, const Tensor& output,
                                        const Tensor& saved, const Tensor& output_gradient,
                                        const Tensor& hidden_gradient, const Tensor& cell_gradient);

}  // namespace tenuto::aten_ops
