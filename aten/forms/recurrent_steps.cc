#include "aten/forms/recurrent_steps.h"

#include <cstdint>
#include <iterator>
#include <span>
#include <tuple>

#include "lazy/ops/nn/recurrent.h"
#include "lazy/ops/support/common.h"

namespace tenuto::aten_ops {
namespace {

// It saves the state that it gives.
template <bool kHasTanh, bool kIsTraining>
void RnnForward(const SymInt& time, const SymInt& first_time, std::span<Tensor> x) {
  const Tensor gate = select(x[4], 0, time - first_time) + linear(x[1], x[5]);
  x[1] = kHasTanh ? tanh(gate) : relu(gate);
  if (kIsTraining) select(x[3], 0, time).copy_(x[1]);
  select(x[0], 0, time).copy_(x[1]);
}

template <bool kHasTanh>
void RnnBackward(const SymInt& time, const SymInt& first_time, std::span<Tensor> x) {
  const Tensor state = select(x[4], 0, time), of_state = x[1] + select(x[3], 0, time);
  const Tensor zero = Constant(0, state);
  const Tensor of_gate = kHasTanh ? of_state * (Constant(1, state) - (state * state))
                                  : where(state <= zero, zero, of_state);
  select(x[0], 0, time - first_time).copy_(of_gate);
  x[1] = matmul(of_gate, x[5]);
}

// It saves the four gates, before their activations, and then the earlier cell.
template <bool kIsTraining>
void LstmForward(const SymInt& time, const SymInt& first_time, std::span<Tensor> x) {
  const SymInt width = x[1].size(1);
  const Tensor gates = select(x[4], 0, time - first_time) + linear(x[1], x[5]);
  if (kIsTraining) {
    GateColumns(select(x[3], 0, time), width, 0, 4).copy_(gates);
    GateColumns(select(x[3], 0, time), width, 4).copy_(x[2]);
  }
  std::tie(x[1], x[2]) = LstmStep(gates, x[2]);
  select(x[0], 0, time).copy_(x[1]);
}

void LstmBackward(const SymInt& time, const SymInt& first_time, std::span<Tensor> x) {
  const SymInt width = x[1].size(1);
  const Tensor saved = select(x[4], 0, time), earlier = GateColumns(saved, width, 4);
  const Tensor admit = sigmoid(GateColumns(saved, width, 0)),
               keep = sigmoid(GateColumns(saved, width, 1));
  const Tensor news = tanh(GateColumns(saved, width, 2)),
               show = sigmoid(GateColumns(saved, width, 3));
  const Tensor shown = tanh((keep * earlier) + (admit * news)), one = Constant(1, shown);
  const Tensor of_hidden = x[1] + select(x[3], 0, time);
  const Tensor of_cell = x[2] + (of_hidden * show * (one - (shown * shown)));
  const Tensor of_gates =
      cat({of_cell * news * (one - admit) * admit, of_cell * earlier * (one - keep) * keep,
           of_cell * admit * (one - (news * news)), of_hidden * shown * (one - show) * show},
          1);
  select(x[0], 0, time - first_time).copy_(of_gates);
  x[1] = matmul(of_gates, x[5]);
  x[2] = of_cell * keep;
}

// It saves the three gates, after their activations, the hidden state's share of the third, and the
// earlier state.
template <bool kIsTraining>
void GruForward(const SymInt& time, const SymInt& first_time, std::span<Tensor> x) {
  const auto [reset, keep, news, recalled, next] =
      GruStep(select(x[4], 0, time - first_time), linear(x[1], x[5], x[6]), x[1]);
  if (kIsTraining) select(x[3], 0, time).copy_(cat({reset, keep, news, recalled, x[1]}, 1));
  x[1] = next;
  select(x[0], 0, time).copy_(x[1]);
}

void GruBackward(const SymInt& time, const SymInt& first_time, std::span<Tensor> x) {
  const SymInt width = x[1].size(1);
  const auto saved = [&](int part) { return GateColumns(select(x[4], 0, time), width, part); };
  const Tensor reset = saved(0), keep = saved(1), news = saved(2), one = Constant(1, news);
  const Tensor of_state = x[1] + select(x[3], 0, time);
  const Tensor of_news = of_state * (one - keep) * (one - (news * news));
  const Tensor of_reset = of_news * saved(3) * (one - reset) * reset;
  const Tensor of_keep = of_state * (saved(4) - news) * (one - keep) * keep;
  const Tensor of_gates = cat({of_reset, of_keep, of_news, of_reset, of_keep, of_news * reset}, 1);
  select(x[0], 0, time - first_time).copy_(of_gates);
  x[1] = matmul(GateColumns(of_gates, width, 3, 3), x[5]) + (of_state * keep);
}

constexpr RecurrentSteps kByMode[] = {
    {RnnForward<false, false>, RnnForward<false, true>, RnnBackward<false>, 1, 1},
    {RnnForward<true, false>, RnnForward<true, true>, RnnBackward<true>, 1, 1},
    {LstmForward<false>, LstmForward<true>, LstmBackward, 4, 5},
    {GruForward<false>, GruForward<true>, GruBackward, 3, 5, /*has_products_apart=*/true}};

}  // namespace

const RecurrentSteps& StepsOfMode(int64_t mode) {
  if (mode < 0 || mode >= std::ssize(kByMode)) Fail("the mode must be from 0 to 3, not ", mode);
  return kByMode[mode];
}

Tensor GateColumns(const Tensor& x, const SymInt& width, int64_t first, int64_t count) {
  return narrow(x, -1, width * ConstantSize(first), width * ConstantSize(count));
}

}  // namespace tenuto::aten_ops
