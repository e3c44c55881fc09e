#pragma once

// The gates of recurrent layers, after their products. Each needs a TENUTO_OP in scope, and
// computes a half type in float32.

#include <tuple>
#include "lazy/ops/support/common.h"

namespace tenuto {
inline namespace ops {

// `gates` is [batch, 4 * width]. Gives the next hidden state and cell.
std::tuple<Tensor, Tensor> LstmStep(const Tensor& gates, const Tensor& cell);

// A GRU's gates after their activations, the state's share of the third, and the next state.
struct GruValues {
  Tensor reset, keep, news, recalled, next;
};
// The two are [batch, 3 * width].
GruValues GruStep(const Tensor& from_input, const Tensor& from_state, const Tensor& state);

}  // namespace ops
}  // namespace tenuto
