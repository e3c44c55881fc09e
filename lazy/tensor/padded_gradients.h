#pragma once

// The gradient of a slice is that of its tensor: zeros, but for the slice. A loop over time has one
// for each step, and adding them whole would take time and memory that grow with the square of its
// length. Needs a TENUTO_OP in scope.

#include <optional>

#include "tenuto/tensor.h"

namespace tenuto::lazy {

// Notes that the tensor is such a gradient, made by one write to zeros.
Tensor AsPaddedGradient(Tensor padded);

// If one of the two is such a gradient, their sum as an update of the other's slice. Elsewhere the
// other keeps its values, so a zero keeps its sign where adding 0 would make it positive.
std::optional<Tensor> AddInSlice(const Tensor& a, const Tensor& b);

}  // namespace tenuto::lazy
