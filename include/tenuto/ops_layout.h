#pragma once

// Views and layout. A negative dimension or position counts from the end.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "tenuto/array_ref.h"
#include "tenuto/scalar.h"
#include "tenuto/sym_int.h"

#pragma GCC visibility push(default)
namespace tenuto {

class Tensor;
using TensorList = ArrayRef<Tensor>;

// These give a view where the strides allow one, and otherwise a copy. One size may be -1.
Tensor reshape(const Tensor& self, SymIntArrayRef shape);
Tensor flatten(const Tensor& self, int64_t start_dim = 0, int64_t end_dim = -1);

// These give views, so a write to one is a write to `self`.
Tensor unflatten(const Tensor& self, int64_t dim, SymIntArrayRef sizes);
Tensor permute(const Tensor& self, IntArrayRef dims);
Tensor transpose(const Tensor& self, int64_t dim0, int64_t dim1);
Tensor t(const Tensor& self);
Tensor broadcast_to(const Tensor& self, SymIntArrayRef size);
Tensor unsqueeze(const Tensor& self, int64_t dim);
Tensor narrow(const Tensor& self, int64_t dim, const SymInt& start, const SymInt& length);
// Python's self[start:end:step] along `dim`. The step is positive.
Tensor slice(const Tensor& self, int64_t dim = 0, const std::optional<SymInt>& start = {},
             const std::optional<SymInt>& end = {}, const std::optional<SymInt>& step = {});
Tensor select(const Tensor& self, int64_t dim, const SymInt& index);
Tensor as_strided(const Tensor& self, SymIntArrayRef size, SymIntArrayRef stride,
                  const std::optional<SymInt>& storage_offset = {});
// The elements where position `dim2` is position `dim1` plus `offset`, as a new last dimension.
Tensor diagonal(const Tensor& self, const SymInt& offset = 0, int64_t dim1 = 0, int64_t dim2 = 1);

// Views whose rank or number depends on a size, so they run what a data-dependent one needs.
Tensor squeeze(const Tensor& self);
Tensor squeeze(const Tensor& self, IntArrayRef dim);
std::vector<Tensor> split(const Tensor& self, const SymInt& split_size, int64_t dim = 0);
std::vector<Tensor> chunk(const Tensor& self, int64_t chunks, int64_t dim = 0);
std::vector<Tensor> unbind(const Tensor& self, int64_t dim = 0);
// Consecutive views of these lengths, which add up to the dimension's.
std::vector<Tensor> split_with_sizes(const Tensor& self, SymIntArrayRef split_sizes,
                                     int64_t dim = 0);

// These give tensors with storage of their own.
Tensor clone(const Tensor& self);
Tensor cat(TensorList tensors, int64_t dim = 0);
Tensor stack(TensorList tensors, int64_t dim = 0);
Tensor flip(const Tensor& self, IntArrayRef dims);
// Moves the elements along, and round from the end. With no `dims`, in row-major order.
Tensor roll(const Tensor& self, SymIntArrayRef shifts, IntArrayRef dims = {});
// The last two dimensions, with zeros above or below a diagonal.
Tensor tril(const Tensor& self, const SymInt& diagonal = 0);
Tensor triu(const Tensor& self, const SymInt& diagonal = 0);
// `pad` lists the amounts before and after each dimension, from the last one back. A negative
// amount crops. `mode` is "constant", "reflect", "replicate" or "circular".
Tensor pad(const Tensor& self, SymIntArrayRef pad, std::string_view mode = "constant",
           std::optional<double> value = {});
Tensor constant_pad_nd(const Tensor& self, SymIntArrayRef pad, const Scalar& value = 0);

}  // namespace tenuto
#pragma GCC visibility pop
