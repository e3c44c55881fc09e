#include "aten/forms/lstm_layer.h"

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <tuple>
#include <vector>

#include "absl/functional/function_ref.h"
#include "lazy/eval/materialize.h"
#include "lazy/eval/replayed_loop.h"
#include "lazy/ops/nn/recurrent.h"
#include "lazy/ops/support/common.h"
#include "lazy/tensor/access.h"

namespace tenuto::aten_ops {
namespace {

using lazy::ReplayedLoop;

// A row of what is saved has the four gates, before their activations, and then the earlier cell.
constexpr int64_t kGates = 4, kSaved = 5;

Tensor Columns(const Tensor& x, const SymInt& width, int64_t first, int64_t count = 1) {
  return narrow(x, -1, width * ConstantSize(first), width * ConstantSize(count));
}

// The sizes of the loops' tensors.
constexpr ReplayedLoop::Axis kBlock = {0}, kTime = {1}, kBatch = {2}, kWidth = {3},
                             kAllGates = {3, kGates}, kAllSaved = {3, kSaved};

// Takes the output, the hidden state, the cell and what is saved, and then the block's products
// with the input, and the weight.
template <bool kIsTraining>
void ForwardStep(const SymInt& time, const SymInt& first_time, std::span<Tensor> x) {
  const SymInt width = x[1].size(1);
  const Tensor gates = select(x[4], 0, time - first_time) + linear(x[1], x[5]);
  if (kIsTraining) {
    Columns(select(x[3], 0, time), width, 0, kGates).copy_(gates);
    Columns(select(x[3], 0, time), width, kGates).copy_(x[2]);
  }
  std::tie(x[1], x[2]) = LstmStep(gates, x[2]);
  select(x[0], 0, time).copy_(x[1]);
}

// Takes the gradients of the block's gates, the hidden state and the cell, and then the output's
// gradient, what was saved, and the weight.
void BackwardStep(const SymInt& time, const SymInt& first_time, std::span<Tensor> x) {
  const SymInt width = x[1].size(1);
  const Tensor saved = select(x[4], 0, time), earlier = Columns(saved, width, kGates);
  const Tensor admit = sigmoid(Columns(saved, width, 0)), keep = sigmoid(Columns(saved, width, 1));
  const Tensor news = tanh(Columns(saved, width, 2)), show = sigmoid(Columns(saved, width, 3));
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

struct Shape {
  int64_t steps, batch, width;
};

Shape Checked(const LstmLayer& layer) {
  if (lazy::Access::Impl(layer.input).value()->is_traced) Fail("a loop over time cannot be traced");
  RequireDtype(layer.input.dtype(), ir::kWideFloats);
  RequireRank(layer.input, 3, "the input");
  RequireRank(layer.hidden_weight, 2, "the hidden weight");
  const Shape shape = {EvaluateSize(layer.input, 0), EvaluateSize(layer.input, 1),
                       EvaluateSize(layer.hidden_weight, 1)};
  if (shape.steps == 0) Fail("the sequence is empty");
  for (const Tensor& tensor : {layer.hidden_weight, layer.hidden, layer.cell}) {
    RequireSameDtype(layer.input, tensor);
  }
  return shape;
}

// The products of rows: a' b, summed over time and batch.
Tensor SummedProducts(const Tensor& a, const Tensor& b) {
  return matmul(Transposed(flatten(a, 0, -2), 0, 1), flatten(b, 0, -2));
}

// Blocks have enough rows for a product to run at its full speed, and few enough for the cache.
void ForEachBlock(const Shape& shape, bool is_reversed,
                  absl::FunctionRef<void(int64_t first, int64_t count)> run) {
  constexpr int64_t kFewestRows = 512, kMostGates = 1 << 19;
  const int64_t rows =
      std::max(kFewestRows, kMostGates / std::max<int64_t>(kGates * shape.width, 1));
  const int64_t length = std::max<int64_t>(rows / std::max<int64_t>(shape.batch, 1), 1);
  for (int64_t done = 0; done < shape.steps; done += length) {
    const int64_t count = std::min(length, shape.steps - done);
    run(is_reversed ? shape.steps - done - count : done, count);
  }
}

// So that the first block is the same program as the others, and each is freed before the next.
void Compute(std::initializer_list<const Tensor*> tensors) {
  std::vector<lazy::NodeRef> nodes;
  for (const Tensor* tensor : tensors) {
    if (tensor->defined()) nodes.emplace_back(lazy::Access::Impl(*tensor).value());
  }
  lazy::MaterializeKeepingErrors(nodes);
}

}  // namespace

std::vector<Tensor> lstm_layer(const LstmLayer& layer, const Tensor& bias, bool is_training) {
  TENUTO_OP("lstm");
  const Shape shape = Checked(layer);
  const auto [steps, batch, width] = shape;
  const DType dtype = layer.input.dtype();
  const ReplayedLoop::Axis saved_times = {1, is_training ? 1 : 0};
  const ReplayedLoop loop = {is_training ? ForwardStep<true> : ForwardStep<false>,
                             {{kTime, kBatch, kWidth},
                              {kBatch, kWidth},
                              {kBatch, kWidth},
                              {saved_times, kBatch, kAllSaved},
                              {kBlock, kBatch, kAllGates},
                              {kAllGates, kWidth}},
                             /*carried=*/4};
  std::vector<Tensor> x = {zeros({steps, batch, width}, dtype),
                           layer.hidden,
                           layer.cell,
                           zeros({is_training ? steps : 0, batch, kSaved * width}, dtype),
                           {},
                           layer.hidden_weight};
  Compute({&layer.input, &layer.input_weight, &layer.hidden_weight, &bias});
  ForEachBlock(shape, layer.is_reversed, [&](int64_t first, int64_t count) {
    x[4] = linear(narrow(layer.input, 0, first, count), layer.input_weight, bias);
    loop.Run({{count, shape.steps, shape.batch, shape.width}}, first, layer.is_reversed, x);
  });
  x.resize(loop.carried);
  return x;
}

std::vector<Tensor> lstm_layer_backward(const LstmLayer& layer, const Tensor& output,
                                        const Tensor& saved, const Tensor& output_gradient,
                                        const Tensor& hidden_gradient,
                                        const Tensor& cell_gradient) {
  TENUTO_OP("lstm_backward");
  const Shape shape = Checked(layer);
  const auto or_zero = [](const Tensor& g, const Tensor& like) {
    return g.defined() ? g : zeros_like(like);
  };
  const ReplayedLoop loop = {BackwardStep,
                             {{kBlock, kBatch, kAllGates},
                              {kBatch, kWidth},
                              {kBatch, kWidth},
                              {kTime, kBatch, kWidth},
                              {kTime, kBatch, kAllSaved},
                              {kAllGates, kWidth}},
                             /*carried=*/3};
  std::vector<Tensor> x = {{},
                           or_zero(hidden_gradient, layer.hidden),
                           or_zero(cell_gradient, layer.cell),
                           or_zero(output_gradient, output),
                           saved,
                           layer.hidden_weight};
  const Tensor of_input = zeros_like(layer.input), of_input_weight = zeros_like(layer.input_weight);
  const Tensor of_hidden_weight = zeros_like(layer.hidden_weight);
  const Tensor of_bias = zeros({kGates * shape.width}, output.dtype());
  const auto compute_all = [&] {
    Compute({&of_input, &of_input_weight, &of_hidden_weight, &of_bias});
  };
  compute_all();
  ForEachBlock(shape, !layer.is_reversed, [&](int64_t first, int64_t count) {
    x[0] = zeros({count, shape.batch, kGates * shape.width}, output.dtype());
    loop.Run({{count, shape.steps, shape.batch, shape.width}}, first, !layer.is_reversed, x);
    const Tensor& of_gates = x[0];
    narrow(of_input, 0, first, count).copy_(matmul(of_gates, layer.input_weight));
    of_input_weight.add_(SummedProducts(of_gates, narrow(layer.input, 0, first, count)));
    of_bias.add_(sum(of_gates, {0, 1}));
    // A step began from the output before it, but for the very first.
    const int64_t skipped = (layer.is_reversed ? first + count == shape.steps : first == 0) ? 1 : 0;
    const int64_t place = layer.is_reversed ? 0 : skipped;
    const Tensor earlier =
        narrow(output, 0, layer.is_reversed ? first + 1 : first + place - 1, count - skipped);
    of_hidden_weight.add_(SummedProducts(narrow(of_gates, 0, place, count - skipped), earlier));
    compute_all();
  });
  of_hidden_weight.add_(SummedProducts(select(x[0], 0, layer.is_reversed ? -1 : 0), layer.hidden));
  return {of_input, of_input_weight, of_hidden_weight, of_bias, of_bias.clone(), x[1], x[2]};
}

}  // namespace tenuto::aten_ops
