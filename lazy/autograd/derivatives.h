#pragma once

#include "lazy/tensor/derivation.h"
#include "tenuto/tensor.h"

namespace tenuto::lazy {

// Records the gradients of a primitive's operands, each with its operand's shape, from the gradient
// of its result. Where a function has no derivative, the choice is PyTorch's.
Gradients Differentiate(const Derivation& op, const Tensor& gradient);

// `total` plus the gradient of what a prim::gather read.
Tensor AddGradientOfGather(const Derivation& op, const Tensor& gradient, const Tensor& total);

// The part of Differentiate for elementwise primitives.
Gradients DifferentiateElementwise(const Derivation& op, const Tensor& gradient);

}  // namespace tenuto::lazy
