#pragma once

// Indexing by tensors. An index out of range throws IndexError where the result is read.

#include <cstdint>
#include <optional>

#include "tenuto/ops_elementwise.h"
#include "tenuto/ops_layout.h"

#pragma GCC visibility push(default)
namespace tenuto {

// The slices of `self` along `dim` that a one-dimensional index names.
Tensor index_select(const Tensor& self, int64_t dim, const Tensor& index);
// For dim 0, out[i][j] = self[index[i][j]][j].
Tensor gather(const Tensor& self, int64_t dim, const Tensor& index, bool sparse_grad = false);
// The same, where the other dimensions broadcast. With no `dim`, both are flattened.
Tensor take_along_dim(const Tensor& self, const Tensor& indices, std::optional<int64_t> dim = {});
// The elements at these row-major positions.
Tensor take(const Tensor& self, const Tensor& index);
// For dim 0, a copy of `self` with out[index[i][j]][j] = src[i][j]. The last duplicate wins.
Tensor scatter(const Tensor& self, int64_t dim, const Tensor& index, const Operand& src);
Tensor scatter_add(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src);

// Python's self[a, b] for integer tensors and masks. An undefined tensor stands for `:`.
Tensor index(const Tensor& self, TensorList indices);
// A copy of `self` with `values` put, or added, where `index` would read.
Tensor index_put(const Tensor& self, TensorList indices, const Operand& values,
                 bool accumulate = false);

// The first size of these, as of indexing by a mask, depends on data. Asking for it runs nothing.
Tensor nonzero(const Tensor& self);
Tensor masked_select(const Tensor& self, const Tensor& mask);

}  // namespace tenuto
#pragma GCC visibility pop
