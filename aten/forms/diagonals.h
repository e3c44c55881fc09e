#pragma once

// Diagonals by indices. The op library's are views by strides, which need sizes that are known.

#include <cstdint>
#include "tenuto/tensor.h"

namespace tenuto::aten_ops {

Tensor diagonal_copy(const Tensor& self, const SymInt& offset, int64_t dim1, int64_t dim2);
Tensor diagonal_put(const Tensor& self, const Tensor& source, const SymInt& offset, int64_t dim1,
                    int64_t dim2);

}  // namespace tenuto::aten_ops
