#pragma once

// One step in time of each kind of recurrent layer, forward and backward: see recurrent_layer.h.

#include <cstdint>

#include "lazy/eval/replayed_loop.h"
#include "tenuto/tensor.h"

namespace tenuto::aten_ops {

struct RecurrentSteps {
  // A forward step takes the output, the hidden state, the cell and what is saved. Then it takes
  // the block's products with the input, the hidden weight and, if it adds that itself, the hidden
  // bias.
  lazy::ReplayedLoop::Step inference, training;
  // It takes the gradients of the block's gates, the hidden state and the cell. Then it takes the
  // output's gradient, what was saved, and the hidden weight.
  lazy::ReplayedLoop::Step backward;
  // These count widths of the state.
  int64_t gates, saved;
  // Whether the gates take the two products apart, and not their sum. Then the block has the
  // gradients of the input's product, followed by those of the hidden state's.
  bool has_products_apart = false;
};

// By oneDNN's number for the kind: an RNN with ReLU, one with tanh, an LSTM or a GRU.
const RecurrentSteps& StepsOfMode(int64_t mode);

// `count` widths of the last dimension.
Tensor GateColumns(const Tensor& x, const SymInt& width, int64_t first, int64_t count = 1);

}  // namespace tenuto::aten_ops
