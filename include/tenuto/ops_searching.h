#pragma once

// Searching, counting and repeating. Where the size of a result depends on data, asking for it
// runs nothing.

#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>

#include "tenuto/tensor.h"

#pragma GCC visibility push(default)
namespace tenuto {

// Where each value would go in the last dimension of a sorted tensor: before its equals, or after
// them if `right` is set or `side` is "right". `sorter` gives the order of an unsorted one.
Tensor searchsorted(const Tensor& sorted_sequence, const Operand& self, bool out_int32 = false,
                    bool right = false, std::optional<std::string_view> side = {},
                    const Tensor& sorter = {});
Tensor bucketize(const Operand& self, const Tensor& boundaries, bool out_int32 = false,
                 bool right = false);

// The distinct values, always sorted; where each element went among them; and how often each
// occurs. What is not asked for is empty.
std::tuple<Tensor, Tensor, Tensor> unique(const Tensor& self, bool sorted = true,
                                          bool return_inverse = false, bool return_counts = false);
// The same for runs of equal neighbours: elements, or with `dim` slices.
std::tuple<Tensor, Tensor, Tensor> unique_consecutive(const Tensor& self,
                                                      bool return_inverse = false,
                                                      bool return_counts = false,
                                                      std::optional<int64_t> dim = {});
// How often each of 0, 1... occurs, or the sum of its weights.
Tensor bincount(const Tensor& self, const Tensor& weights = {}, const SymInt& minlength = 0);

// Each slice along `dim`, or each element, that many times in a row. With `output_size`, which must
// be the total, no size depends on data.
Tensor repeat_interleave(const Tensor& self, const SymInt& repeats, std::optional<int64_t> dim = {},
                         const std::optional<SymInt>& output_size = {});
Tensor repeat_interleave(const Tensor& self, const Tensor& repeats, std::optional<int64_t> dim = {},
                         const std::optional<SymInt>& output_size = {});
// The same of 0, 1, 2...
Tensor repeat_interleave(const Tensor& repeats);

// How many elements lie in each of `bins` equal parts of [min, max]. If the two are equal, the
// range is that of the data. It takes floats, int32 and int64.
Tensor histc(const Tensor& self, const SymInt& bins = 100, const Scalar& min = 0,
             const Scalar& max = 0);
// Whether each element is among `test_elements`.
Tensor isin(const Operand& elements, const Operand& test_elements, bool assume_unique = false,
            bool invert = false);
// `nonzero`, cut or filled to `size` rows.
Tensor nonzero_static(const Tensor& self, const SymInt& size, int64_t fill_value = -1);
// The distinct slices along `dim` in lexicographic order, where each slice went among them, and how
// often each occurs.
std::tuple<Tensor, Tensor, Tensor> unique_dim(const Tensor& self, int64_t dim);

}  // namespace tenuto
#pragma GCC visibility pop
