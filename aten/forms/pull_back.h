#pragma once

#include <vector>

#include "tenuto/autograd.h"
#include "tenuto/ops.h"

namespace tenuto::aten_ops {

// A backward op as Tenuto's own gradient of `forward(inputs)`, whose result is recorded but never
// computed.
template <typename Forward>
std::vector<Tensor> PullBack(const Tensor& gradient, TensorList inputs, const Forward& forward) {
  const AutoGradMode with_gradients(true);
  std::vector<Tensor> leaves;
  for (const Tensor& input : inputs) leaves.push_back(input.clone().requires_grad_());
  return autograd::grad(forward(leaves), leaves, gradient, {}, false, /*allow_unused=*/true);
}

// The same for an op of one tensor and further arguments.
template <typename Forward, typename... Rest>
Tensor PullBackThrough(const Forward& forward, const Tensor& gradient, const Tensor& input,
                       const Rest&... rest) {
  return PullBack(gradient, input,
                  [&](const auto& leaves) { return forward(leaves[0], rest...); })[0];
}

}  // namespace tenuto::aten_ops
