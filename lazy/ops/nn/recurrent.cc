#include "lazy/ops/nn/recurrent.h"

#include <cstdint>
#include <tuple>

namespace tenuto {
inline namespace ops {

namespace {

// The gates lie side by side, each as wide as the state.
Tensors SplitGates(const Tensor& gates, int64_t count, const Tensor& state) {
  RequireRank(state, 2, "the state");
  RequireDtype(state.dtype(), ir::kFloats);
  RequireSameDtype(gates, state);
  const SymInt width = state.size(1);
  const Tensor all = Widen(RequireShape(gates, {state.size(0), width * ConstantSize(count)},
                                        "for this state, the product with a weight"));
  Tensors pieces;
  for (int64_t i = 0; i < count; ++i)
    pieces.push_back(narrow(all, 1, width * ConstantSize(i), width));
  return pieces;
}

}  // namespace

std::tuple<Tensor, Tensor> LstmStep(const Tensor& gates, const Tensor& cell) {
  const Tensors pieces = SplitGates(gates, 4, cell);
  const Tensor admit = sigmoid(pieces[0]), keep = sigmoid(pieces[1]), show = sigmoid(pieces[3]);
  const Tensor next = (keep * Widen(cell)) + (admit * tanh(pieces[2]));
  return {Cast(show * tanh(next), cell.dtype()), Cast(next, cell.dtype())};
}

GruValues GruStep(const Tensor& from_input, const Tensor& from_state, const Tensor& state) {
  const Tensors x = SplitGates(from_input, 3, state), h = SplitGates(from_state, 3, state);
  const Tensor reset = sigmoid(x[0] + h[0]), keep = sigmoid(x[1] + h[1]);
  const Tensor news = tanh(x[2] + (reset * h[2]));
  return {reset, keep, news, h[2], Cast(((Widen(state) - news) * keep) + news, state.dtype())};
}

}  // namespace ops

std::tuple<Tensor, Tensor> lstm_cell(const Tensor& input, TensorList hx, const Tensor& w_ih,
                                     const Tensor& w_hh, const Tensor& b_ih, const Tensor& b_hh) {
  TENUTO_OP("lstm_cell");
  if (hx.size() != 2) Fail("hx must be the hidden state and the cell, not ", hx.size(), " tensors");
  RequireRank(input, 2, "the input");
  const Tensor hidden = RequireSize(hx[0], 0, input.size(0), "the hidden state");
  return LstmStep(linear(input, w_ih, b_ih) + linear(hidden, w_hh, b_hh), hx[1]);
}

Tensor gru_cell(const Tensor& input, const Tensor& hx, const Tensor& w_ih, const Tensor& w_hh,
                const Tensor& b_ih, const Tensor& b_hh) {
  TENUTO_OP("gru_cell");
  return GruStep(linear(input, w_ih, b_ih), linear(hx, w_hh, b_hh), hx).next;
}

}  // namespace tenuto
