#pragma once

// Ops that give a copy of `self` with some elements replaced or combined.

#include <cstdint>
#include <optional>
#include <string_view>

#include "tenuto/array_ref.h"
#include "tenuto/ops_elementwise.h"

#pragma GCC visibility push(default)
namespace tenuto {

// Like `scatter`, but what meets at one place is joined by "sum", "prod", "mean", "amax" or "amin".
Tensor scatter_reduce(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                      std::string_view reduce, bool include_self = true);

// These write the slices that `index_select` would read.
Tensor index_add(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                 const std::optional<Scalar>& alpha = {});
Tensor index_copy(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source);
Tensor index_fill(const Tensor& self, int64_t dim, const Tensor& index, const Operand& value);
// `reduce` is as for scatter_reduce.
Tensor index_reduce(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                    std::string_view reduce, bool include_self = true);

// Writes the elements that `take` would read.
Tensor put(const Tensor& self, const Tensor& index, const Tensor& source, bool accumulate = false);

// The elements of `source`, in order, where the mask holds.
Tensor masked_scatter(const Tensor& self, const Tensor& mask, const Tensor& source);

// `src` in place of the view that the other arguments describe.
Tensor slice_scatter(const Tensor& self, const Tensor& src, int64_t dim = 0,
                     const std::optional<SymInt>& start = {}, const std::optional<SymInt>& end = {},
                     const std::optional<SymInt>& step = {});
Tensor select_scatter(const Tensor& self, const Tensor& src, int64_t dim, const SymInt& index);
Tensor diagonal_scatter(const Tensor& self, const Tensor& src, const SymInt& offset = 0,
                        int64_t dim1 = 0, int64_t dim2 = 1);
// The strides count the elements of `self` in row-major order.
Tensor as_strided_scatter(const Tensor& self, const Tensor& src, SymIntArrayRef size,
                          SymIntArrayRef stride, const std::optional<SymInt>& storage_offset = {});

}  // namespace tenuto
#pragma GCC visibility pop
