#include "aten/forms/recurrent_layer.h"

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include "absl/functional/function_ref.h"
#include "lazy/eval/materialize.h"
#include "lazy/eval/replayed_loop.h"
#include "lazy/ops/support/common.h"
#include "lazy/tensor/access.h"

namespace tenuto::aten_ops {
namespace {

using lazy::ReplayedLoop;

// The sizes of the loops' tensors.
constexpr ReplayedLoop::Axis kBlock = {0}, kTime = {1}, kBatch = {2}, kWidth = {3};
constexpr ReplayedLoop::Axis Widths(int64_t count) { return {kWidth.size, count}; }

struct Shape {
  int64_t steps, batch, width;
};

Shape Checked(const RecurrentLayer& layer) {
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
  constexpr int64_t kFewestRows = 512, kMostStates = 1 << 17;
  const int64_t rows = std::max(kFewestRows, kMostStates / std::max<int64_t>(shape.width, 1));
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

std::vector<Tensor> recurrent_layer(const RecurrentLayer& layer, const Tensor& input_bias,
                                    const Tensor& hidden_bias, bool is_training) {
  TENUTO_OP("recurrent_layer");
  const Shape shape = Checked(layer);
  const auto [steps, batch, width] = shape;
  const RecurrentSteps& kind = layer.steps;
  const DType dtype = layer.input.dtype();
  const ReplayedLoop::Axis saved_times = {kTime.size, is_training ? 1 : 0};
  ReplayedLoop loop = {is_training ? kind.training : kind.inference,
                       {{kTime, kBatch, kWidth},
                        {kBatch, kWidth},
                        {kBatch, kWidth},
                        {saved_times, kBatch, Widths(kind.saved)},
                        {kBlock, kBatch, Widths(kind.gates)},
                        {Widths(kind.gates), kWidth}},
                       /*carried=*/4};
  std::vector<Tensor> x = {zeros({steps, batch, width}, dtype),
                           layer.hidden,
                           layer.cell,
                           zeros({is_training ? steps : 0, batch, kind.saved * width}, dtype),
                           {},
                           layer.hidden_weight};
  const Tensor bias = kind.has_products_apart ? input_bias : input_bias + hidden_bias;
  if (kind.has_products_apart) {
    loop.shapes.push_back({Widths(kind.gates)});
    x.push_back(hidden_bias);
  }
  Compute({&layer.input, &layer.input_weight, &layer.hidden_weight, &bias});
  ForEachBlock(shape, layer.is_reversed, [&](int64_t first, int64_t count) {
    x[4] = linear(narrow(layer.input, 0, first, count), layer.input_weight, bias);
    loop.Run({{count, shape.steps, shape.batch, shape.width}}, first, layer.is_reversed, x);
  });
  x.resize(loop.carried);
  return x;
}

std::vector<Tensor> recurrent_layer_backward(const RecurrentLayer& layer, const Tensor& output,
                                             const Tensor& saved, const Tensor& output_gradient,
                                             const Tensor& hidden_gradient,
                                             const Tensor& cell_gradient) {
  TENUTO_OP("recurrent_layer_backward");
  const Shape shape = Checked(layer);
  const auto or_zero = [](const Tensor& g, const Tensor& like) {
    return g.defined() ? g : zeros_like(like);
  };
  const RecurrentSteps& kind = layer.steps;
  const int64_t block_widths = kind.has_products_apart ? 2 * kind.gates : kind.gates;
  const ReplayedLoop loop = {kind.backward,
                             {{kBlock, kBatch, Widths(block_widths)},
                              {kBatch, kWidth},
                              {kBatch, kWidth},
                              {kTime, kBatch, kWidth},
                              {kTime, kBatch, Widths(kind.saved)},
                              {Widths(kind.gates), kWidth}},
                             /*carried=*/3};
  std::vector<Tensor> x = {{},
                           or_zero(hidden_gradient, layer.hidden),
                           or_zero(cell_gradient, layer.cell),
                           or_zero(output_gradient, output),
                           saved,
                           layer.hidden_weight};
  const Tensor of_input = zeros_like(layer.input), of_input_weight = zeros_like(layer.input_weight);
  const Tensor of_hidden_weight = zeros_like(layer.hidden_weight);
  const Tensor of_biases = zeros({block_widths * shape.width}, output.dtype());
  const auto compute_all = [&] {
    Compute({&of_input, &of_input_weight, &of_hidden_weight, &of_biases});
  };
  const auto share = [&](const Tensor& both, bool is_hidden) {
    if (!kind.has_products_apart) return both;
    return GateColumns(both, shape.width, is_hidden ? kind.gates : 0, kind.gates);
  };
  compute_all();
  ForEachBlock(shape, !layer.is_reversed, [&](int64_t first, int64_t count) {
    x[0] = zeros({count, shape.batch, block_widths * shape.width}, output.dtype());
    loop.Run({{count, shape.steps, shape.batch, shape.width}}, first, !layer.is_reversed, x);
    const Tensor of_gates = share(x[0], /*is_hidden=*/false);
    narrow(of_input, 0, first, count).copy_(matmul(of_gates, layer.input_weight));
    of_input_weight.add_(SummedProducts(of_gates, narrow(layer.input, 0, first, count)));
    of_biases.add_(sum(x[0], {0, 1}));
    // A step began from the output before it, but for the very first.
    const int64_t skipped = (layer.is_reversed ? first + count == shape.steps : first == 0) ? 1 : 0;
    const int64_t place = layer.is_reversed ? 0 : skipped;
    const Tensor earlier =
        narrow(output, 0, layer.is_reversed ? first + 1 : first + place - 1, count - skipped);
    const Tensor of_products = narrow(share(x[0], /*is_hidden=*/true), 0, place, count - skipped);
    of_hidden_weight.add_(SummedProducts(of_products, earlier));
    compute_all();
  });
  const Tensor of_first = select(share(x[0], /*is_hidden=*/true), 0, layer.is_reversed ? -1 : 0);
  of_hidden_weight.add_(SummedProducts(of_first, layer.hidden));
  const auto of_bias = [&](bool is_hidden) { return share(of_biases, is_hidden).clone(); };
  return {of_input, of_input_weight, of_hidden_weight, of_bias(false), of_bias(true), x[1], x[2]};
}

}  // namespace tenuto::aten_ops
