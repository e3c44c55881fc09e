#include "aten/forms/recurrent.h"

#include <tuple>
#include <vector>
#include "lazy/ops/nn/recurrent.h"
#include "tenuto/autograd.h"

namespace tenuto::aten_ops {

namespace {

Tensor Biased(const Tensor& gates, const Tensor& bias) {
  return bias.defined() ? gates + bias : gates;
}

Tensor Leaf(const Tensor& x) { return Detached(x).requires_grad_(); }

}  // namespace

std::tuple<Tensor, Tensor, Tensor> fused_lstm_cell(const Tensor& from_input,
                                                   const Tensor& from_hidden, const Tensor& cell,
                                                   const Tensor& input_bias,
                                                   const Tensor& hidden_bias) {
  TENUTO_OP("fused_lstm_cell");
  const Tensor gates = Biased(from_input, input_bias) + Biased(from_hidden, hidden_bias);
  const auto [hidden, next_cell] = LstmStep(gates, cell);
  return {hidden, next_cell, gates};
}

std::vector<Tensor> fused_lstm_cell_backward(const Tensor& hidden_gradient,
                                             const Tensor& cell_gradient, const Tensor& cell,
                                             const Tensor& workspace, bool has_bias) {
  TENUTO_OP("fused_lstm_cell_backward");
  const AutoGradMode recording(true);
  const Tensor gates = Leaf(workspace), old_cell = Leaf(cell);
  const auto [hidden, next_cell] = LstmStep(gates, old_cell);
  const auto or_zero = [&](const Tensor& g) { return g.defined() ? g : zeros_like(cell); };
  const std::vector<Tensor> found = autograd::grad(
      {hidden, next_cell}, {gates, old_cell}, {or_zero(hidden_gradient), or_zero(cell_gradient)});
  return {found[0], found[1], has_bias ? sum(found[0], 0) : Tensor()};
}

std::tuple<Tensor, Tensor> fused_gru_cell(const Tensor& from_input, const Tensor& from_hidden,
                                          const Tensor& state, const Tensor& input_bias,
                                          const Tensor& hidden_bias) {
  TENUTO_OP("fused_gru_cell");
  const Tensor x = Biased(from_input, input_bias), h = Biased(from_hidden, hidden_bias);
  return {GruStep(x, h, state).next, cat({x, h, state}, 1)};
}

std::vector<Tensor> fused_gru_cell_backward(const Tensor& gradient, const Tensor& workspace,
                                            bool has_bias) {
  TENUTO_OP("fused_gru_cell_backward");
  const AutoGradMode recording(true);
  const SymInt width = gradient.size(1), gates = width * ConstantSize(3);
  const Tensor x = Leaf(narrow(workspace, 1, ConstantSize(0), gates));
  const Tensor h = Leaf(narrow(workspace, 1, gates, gates));
  const Tensor state = Leaf(narrow(workspace, 1, gates + gates, width));
  std::vector<Tensor> found = autograd::grad(GruStep(x, h, state).next, {x, h, state}, gradient);
  for (const int i : {0, 1}) found.push_back(has_bias ? sum(found[i], 0) : Tensor());
  return found;
}

}  // namespace tenuto::aten_ops
