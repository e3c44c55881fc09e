#pragma once

// The parts of losses that their backward ops share. Each needs a TENUTO_OP in scope.

#include <cstdint>
#include <utility>
#include "lazy/ops/support/common.h"

namespace tenuto {
inline namespace ops {

// The dimension of a loss's input that runs over the classes.
int64_t ClassDim(const Tensor& input);

// The target of nll_loss, checked against the input. It has the input's rank, with a size of 1 for
// the classes.
struct Labels {
  Labels(const Tensor& input, const Tensor& target, const Tensor& weight, int64_t ignore_index);

  // Whether each class is the label. It refuses a bad label, even if the loss is never read.
  Tensor IsOwnClass(const Tensor& input) const;
  Tensor TotalWeight() const;

  Tensor counts;   // false for a label that is ignored
  Tensor index;    // 0 for one that is ignored
  Tensor weights;  // of each label's class, and widened
};

// The input and the target of binary_cross_entropy, checked and widened.
std::pair<Tensor, Tensor> Probabilities(const Tensor& input, const Tensor& target);
// The derivative of that loss by its input `p`.
Tensor CrossEntropySlope(const Tensor& p, const Tensor& target);

}  // namespace ops
}  // namespace tenuto
