#pragma once

// ATen's forms of simple layers, and their backward ops.

#include <cstdint>
#include <optional>
#include "tenuto/tensor.h"

namespace tenuto::aten_ops {

Tensor threshold_backward(const Tensor& gradient, const Tensor& self, const Scalar& limit);

// Of hardshrink and softshrink.
Tensor shrink_backward(const Tensor& gradient, const Tensor& self, const Scalar& limit);

// A row that is all -inf gives zeros.
Tensor safe_softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype);

// PyTorch's decomposition skips a bad index, which goes unnoticed if the lookup is never read.
Tensor embedding_dense_backward(const Tensor& gradient, const Tensor& indices, const SymInt& height,
                                const SymInt& padding_index, bool by_frequency);

// `isin` sorts, so that one program serves every size. `generate` looks for a few tokens in the
// whole vocabulary at each step, and there it is much faster to compare with each.
Tensor isin_by_known_size(const Operand& elements, const Operand& tests, bool are_unique,
                          bool inverts);

// Of every max pool over the last `rank` dimensions, given the positions that won.
Tensor max_pool_backward(const Tensor& gradient, const Tensor& self, const Tensor& winners,
                         int64_t rank);

}  // namespace tenuto::aten_ops
