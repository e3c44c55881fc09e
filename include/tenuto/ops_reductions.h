#pragma once

// Reductions, scans, sorting and matrix products.

#include <concepts>
#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>

#include "tenuto/array_ref.h"
#include "tenuto/dtype.h"
#include "tenuto/scalar.h"
#include "tenuto/sym_int.h"

#pragma GCC visibility push(default)
namespace tenuto {

class Tensor;

// An empty `dim` means every dimension. With a `dtype`, the input is cast to it first; without
// one, sums and products of integers are int64.
Tensor sum(const Tensor& self, std::optional<ScalarType> dtype = {});
Tensor sum(const Tensor& self, IntArrayRef dim, bool keepdim = false,
           std::optional<ScalarType> dtype = {});
Tensor mean(const Tensor& self, std::optional<ScalarType> dtype = {});
Tensor mean(const Tensor& self, IntArrayRef dim, bool keepdim = false,
            std::optional<ScalarType> dtype = {});
Tensor prod(const Tensor& self, std::optional<ScalarType> dtype = {});
Tensor prod(const Tensor& self, int64_t dim, bool keepdim = false,
            std::optional<ScalarType> dtype = {});
Tensor count_nonzero(const Tensor& self, IntArrayRef dim = {});

// The divisor is the count less `correction`. A bool there says whether to be unbiased.
Tensor var(const Tensor& self, IntArrayRef dim = {}, const Scalar& correction = 1,
           bool keepdim = false);
Tensor std(const Tensor& self, IntArrayRef dim = {}, const Scalar& correction = 1,
           bool keepdim = false);
std::tuple<Tensor, Tensor> var_mean(const Tensor& self, IntArrayRef dim = {},
                                    const Scalar& correction = 1, bool keepdim = false);
std::tuple<Tensor, Tensor> std_mean(const Tensor& self, IntArrayRef dim = {},
                                    const Scalar& correction = 1, bool keepdim = false);

// NaN wins, and of equal values the first. Reducing an empty dimension is an error.
Tensor amax(const Tensor& self, IntArrayRef dim = {}, bool keepdim = false);
Tensor amin(const Tensor& self, IntArrayRef dim = {}, bool keepdim = false);
Tensor argmax(const Tensor& self, std::optional<int64_t> dim = {}, bool keepdim = false);
Tensor argmin(const Tensor& self, std::optional<int64_t> dim = {}, bool keepdim = false);
Tensor max(const Tensor& self);
Tensor min(const Tensor& self);
// The values and their indices.
std::tuple<Tensor, Tensor> max(const Tensor& self, int64_t dim, bool keepdim = false);
std::tuple<Tensor, Tensor> min(const Tensor& self, int64_t dim, bool keepdim = false);
// The same as `maximum` and `minimum`.
Tensor max(const Tensor& self, const Tensor& other);
Tensor min(const Tensor& self, const Tensor& other);

// For these an empty `dim` reduces nothing, as in PyTorch.
Tensor any(const Tensor& self);
Tensor any(const Tensor& self, IntArrayRef dim, bool keepdim = false);
Tensor all(const Tensor& self);
Tensor all(const Tensor& self, IntArrayRef dim, bool keepdim = false);

// These read their operands.
bool equal(const Tensor& self, const Tensor& other);
bool allclose(const Tensor& self, const Tensor& other, double rtol = 1e-5, double atol = 1e-8,
              bool equal_nan = false);

Tensor cumsum(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype = {});
Tensor cumprod(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype = {});
Tensor softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype = {});
Tensor log_softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype = {});
Tensor logsumexp(const Tensor& self, IntArrayRef dim, bool keepdim = false);

// The values and their indices. The order is always stable, with NaN as the largest value.
std::tuple<Tensor, Tensor> sort(const Tensor& self, int64_t dim = -1, bool descending = false);
std::tuple<Tensor, Tensor> topk(const Tensor& self, const SymInt& k, int64_t dim = -1,
                                bool largest = true, bool sorted = true);
Tensor argsort(const Tensor& self, int64_t dim = -1, bool descending = false);

// Vectors, matrices, or batches of matrices whose leading dimensions broadcast.
Tensor matmul(const Tensor& self, const Tensor& other);
Tensor mm(const Tensor& self, const Tensor& mat2);
Tensor bmm(const Tensor& self, const Tensor& mat2);
Tensor mv(const Tensor& self, const Tensor& vec);
Tensor dot(const Tensor& self, const Tensor& tensor);
Tensor outer(const Tensor& self, const Tensor& vec2);
// beta * self + alpha * mm(mat1, mat2).
Tensor addmm(const Tensor& self, const Tensor& mat1, const Tensor& mat2,
             const std::optional<Scalar>& beta = {}, const std::optional<Scalar>& alpha = {});
// The same with `bmm`.
Tensor baddbmm(const Tensor& self, const Tensor& batch1, const Tensor& batch2,
               const std::optional<Scalar>& beta = {}, const std::optional<Scalar>& alpha = {});
// The same, with the products summed over the batch.
Tensor addbmm(const Tensor& self, const Tensor& batch1, const Tensor& batch2,
              const std::optional<Scalar>& beta = {}, const std::optional<Scalar>& alpha = {});
// Einstein's notation, such as "bij,bjk->bik". The operands are joined from left to right.
Tensor einsum(std::string_view equation, ArrayRef<Tensor> tensors);

// The lower of the two middle values. A NaN wins in `median`, and is left out of `nanmedian`.
Tensor median(const Tensor& self);
Tensor nanmedian(const Tensor& self);
// These give values and their indices. Equal values count in their original order.
std::tuple<Tensor, Tensor> median(const Tensor& self, int64_t dim, bool keepdim = false);
std::tuple<Tensor, Tensor> nanmedian(const Tensor& self, int64_t dim, bool keepdim = false);
// The kth smallest, counting from 1.
std::tuple<Tensor, Tensor> kthvalue(const Tensor& self, const SymInt& k, int64_t dim = -1,
                                    bool keepdim = false);
// The smallest of the most frequent values, and the last place where it occurs.
std::tuple<Tensor, Tensor> mode(const Tensor& self, int64_t dim = -1, bool keepdim = false);
// The extreme so far, and the last place where it occurred. NaN wins.
std::tuple<Tensor, Tensor> cummax(const Tensor& self, int64_t dim);
std::tuple<Tensor, Tensor> cummin(const Tensor& self, int64_t dim);
// log(cumsum(exp(self))), without overflow.
Tensor logcumsumexp(const Tensor& self, int64_t dim);

// `amin` and `amax` together.
std::tuple<Tensor, Tensor> aminmax(const Tensor& self, std::optional<int64_t> dim = {},
                                   bool keepdim = false);
// The `ord`th root of the sum of |self|^ord. An empty `dim` means every dimension.
Tensor linalg_vector_norm(const Tensor& self, const Scalar& ord = 2, IntArrayRef dim = {},
                          bool keepdim = false, std::optional<ScalarType> dtype = {});

}  // namespace tenuto
#pragma GCC visibility pop
