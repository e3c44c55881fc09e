#pragma once

// One direction of one recurrent layer, over a whole sequence. Only the product with the hidden
// state has to wait for the step before. So that alone is a loop, which replays one traced step and
// records nothing, and every other product takes a block of many steps. Both ops run at once.

#include <vector>

#include "aten/forms/recurrent_steps.h"
#include "tenuto/tensor.h"

namespace tenuto::aten_ops {

struct RecurrentLayer {
  const RecurrentSteps& steps;
  Tensor input;  // [time, batch, features]
  Tensor input_weight, hidden_weight;
  Tensor hidden, cell;  // [batch, width]. Only an LSTM uses the cell, and the others hand it on.
  bool is_reversed;
};

// The output, the last hidden state and cell, and what each step saves for the backward op.
std::vector<Tensor> recurrent_layer(const RecurrentLayer& layer, const Tensor& input_bias,
                                    const Tensor& hidden_bias, bool is_training);

// The gradients of the input, both weights, both biases, the hidden state and the cell. An
// undefined one among those that it is given is zero.
std::vector<Tensor> recurrent_layer_backward(const RecurrentLayer& layer, const Tensor& output,
                                             const Tensor& saved, const Tensor& output_gradient,
                                             const Tensor& hidden_gradient,
                                             const Tensor& cell_gradient);

}  // namespace tenuto::aten_ops
