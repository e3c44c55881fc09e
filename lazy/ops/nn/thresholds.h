#pragma once

// Activations that compare each element with a number. A half type cannot hold most numbers, so it
// matters which side is converted, and these follow eager. Each needs a TENUTO_OP in scope.

#include "lazy/ops/support/common.h"

namespace tenuto {
inline namespace ops {

// For `threshold`, which widens the element.
Tensor IsAtMost(const Tensor& x, const Scalar& limit);
// For the shrinks, which round the number.
Tensor IsWithin(const Tensor& x, const Scalar& limit);

}  // namespace ops
}  // namespace tenuto
