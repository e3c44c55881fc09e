#pragma once

// Recording a function once, for calls that are too short to repay recording their ops each time.
//
//   const TracedFunction step({{"state", kFloat32, {"n", 4}}}, [&](const auto& in) {
//     return std::vector{tanh(linear(in[0], weight))};
//   });
//   state = step({state})[0];

#include <memory>
#include <vector>

#include "tenuto/export.h"
#include "tenuto/runtime.h"
#include "tenuto/tensor.h"

#pragma GCC visibility push(default)

namespace tenuto {

// A copy is another handle to the same function.
class TracedFunction {
 public:
  // Calls `function` once, as export_function does. It keeps the present values of the other
  // tensors that this uses, without copying them.
  TracedFunction(const std::vector<InputType>& inputs, const TensorFunction& function);

  // Runs at once, and compiles on the first call. It changes no tensor that is still held. But a
  // result may take the memory of an argument that no one else holds, so move in a cache that the
  // function updates and gives back. Safe across threads.
  std::vector<Tensor> operator()(std::vector<Tensor> arguments) const;

 private:
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace tenuto

#pragma GCC visibility pop
