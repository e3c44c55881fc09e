#pragma once

// An op's gradient follows from its primitives'. These are for where that would be wrong at some
// point, unstable or slow. All of it needs a TENUTO_OP in scope.

#include "absl/types/span.h"
#include "lazy/tensor/derivation.h"
#include "tenuto/tensor.h"

namespace tenuto::lazy {

bool NeedsGradient(const Tensor& tensor);
// The tensor's value, with no gradient.
Tensor Detached(const Tensor& tensor);
// `value`, differentiated as `model`, which has the same type and is never computed.
Tensor WithGradientOf(const Tensor& value, const Tensor& model);
// The same, but it only records the model if it must.
template <typename Model>
Tensor DifferentiatedAs(Tensor value, const Model& model) {
  if (NeedsGradient(value)) value = WithGradientOf(value, model());
  return value;
}
// `value`, whose gradients for the operands come from `rule`.
Tensor WithRule(const Tensor& value, absl::Span<const Tensor* const> operands,
                Derivation::Rule rule);

}  // namespace tenuto::lazy
