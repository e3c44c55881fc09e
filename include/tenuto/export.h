#pragma once

// Compiling ahead of time.
//
//   export_function("scores.tenuto", {{"x", kFloat32, {"n", 4}}},
//                   [&](const auto& in) { return std::vector{softmax(linear(in[0], weight), -1)};
//                   });

#include <filesystem>
#include <functional>
#include <vector>

#include "tenuto/runtime.h"
#include "tenuto/tensor.h"

#pragma GCC visibility push(default)
namespace tenuto {

using TensorFunction = std::function<std::vector<Tensor>(const std::vector<Tensor>& inputs)>;

// Calls `function` once, on inputs whose values and named sizes cannot be read. The file gets its
// IR, the present values of the other tensors that it uses, and code for the instruction set in
// use.
void export_function(const std::filesystem::path& path, const std::vector<InputType>& inputs,
                     const TensorFunction& function);

// ExportedFunction::run on tensors.
std::vector<Tensor> call(const ExportedFunction& function, TensorList arguments);

}  // namespace tenuto
#pragma GCC visibility pop
