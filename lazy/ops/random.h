#pragma once

// The distributions. Each takes one key, and needs a TENUTO_OP in scope.

#include <optional>

#include "lazy/ops/support/common.h"

namespace tenuto {
inline namespace ops {

// In [from, to).
Tensor Uniform(SymIntArrayRef size, DType dtype, double from, double to);
Tensor Normal(SymIntArrayRef size, DType dtype, double mean, double deviation);
Tensor Exponential(SymIntArrayRef size, DType dtype, double rate);
// In [low, high). With no `high`, up to the last integer that the dtype counts to.
Tensor Integers(SymIntArrayRef size, DType dtype, const SymInt& low,
                const std::optional<SymInt>& high);
// Bools in the shape of `like`, each true with the probability `p`, which broadcasts to that.
Tensor Bernoulli(const Tensor& like, const Operand& p);

}  // namespace ops
}  // namespace tenuto
