#pragma once

// The ops, with libtorch's names, argument order and defaults. Those that are also methods of
// Tensor are declared in the ops_*.h headers, by family.

#include <concepts>
#include <cstdint>
#include <optional>

#include "tenuto/array_ref.h"
#include "tenuto/dtype.h"
#include "tenuto/scalar.h"
#include "tenuto/sym_int.h"
#include "tenuto/tensor.h"
// IWYU pragma: begin_exports
#include "tenuto/ops_elementwise.h"
#include "tenuto/ops_indexing.h"
#include "tenuto/ops_layout.h"
#include "tenuto/ops_linalg.h"
#include "tenuto/ops_nn.h"
#include "tenuto/ops_reductions.h"
#include "tenuto/ops_scatter.h"
#include "tenuto/ops_searching.h"
#include "tenuto/random.h"
// IWYU pragma: end_exports

#pragma GCC visibility push(default)
namespace tenuto {

// The default dtype is float32. The contents of an `empty` tensor are unspecified.
Tensor empty(SymIntArrayRef size, std::optional<ScalarType> dtype = {});
Tensor zeros(SymIntArrayRef size, std::optional<ScalarType> dtype = {});
Tensor ones(SymIntArrayRef size, std::optional<ScalarType> dtype = {});
Tensor eye(const SymInt& n, std::optional<ScalarType> dtype = {});
Tensor eye(const SymInt& n, const SymInt& m, std::optional<ScalarType> dtype = {});
// `steps` evenly spaced values, both ends included.
Tensor linspace(const Scalar& start, const Scalar& end, const SymInt& steps,
                std::optional<ScalarType> dtype = {});

// The default dtype follows the arguments: bool, int64 or float32.
Tensor full(SymIntArrayRef size, const Scalar& fill_value, std::optional<ScalarType> dtype = {});
Tensor arange(const Scalar& end, std::optional<ScalarType> dtype = {});
Tensor arange(const Scalar& start, const Scalar& end, std::optional<ScalarType> dtype = {});
Tensor arange(const Scalar& start, const Scalar& end, const Scalar& step,
              std::optional<ScalarType> dtype = {});

// The shape of `self`, and by default its dtype.
Tensor empty_like(const Tensor& self, std::optional<ScalarType> dtype = {});
Tensor zeros_like(const Tensor& self, std::optional<ScalarType> dtype = {});
Tensor ones_like(const Tensor& self, std::optional<ScalarType> dtype = {});
Tensor full_like(const Tensor& self, const Scalar& fill_value,
                 std::optional<ScalarType> dtype = {});
Tensor rand_like(const Tensor& self, std::optional<ScalarType> dtype = {});
Tensor randn_like(const Tensor& self, std::optional<ScalarType> dtype = {});
Tensor randint_like(const Tensor& self, int64_t high, std::optional<ScalarType> dtype = {});
Tensor randint_like(const Tensor& self, int64_t low, int64_t high,
                    std::optional<ScalarType> dtype = {});

// Uniform in [0, 1), standard normal, and uniform integers in [low, high).
Tensor rand(SymIntArrayRef size, std::optional<ScalarType> dtype = {});
Tensor randn(SymIntArrayRef size, std::optional<ScalarType> dtype = {});
Tensor randint(int64_t high, SymIntArrayRef size, std::optional<ScalarType> dtype = {});
Tensor randint(int64_t low, int64_t high, SymIntArrayRef size,
               std::optional<ScalarType> dtype = {});
// The integers below n in a random order.
Tensor randperm(const SymInt& n, std::optional<ScalarType> dtype = {});
// 1 with the probability in each element, or with `p`, and otherwise 0.
Tensor bernoulli(const Tensor& self);
Tensor bernoulli(const Tensor& self, double p);
// Indices into the last dimension of a vector or matrix of weights, which need not add up to 1.
Tensor multinomial(const Tensor& self, const SymInt& num_samples, bool replacement = false);
// Normal numbers. At least one of the operands is a tensor, and they broadcast.
Tensor normal(const Operand& mean, const Operand& std);

// In the layers below, an undefined tensor (`{}`) leaves that argument out.

// matmul(input, weight.t()) + bias.
Tensor linear(const Tensor& input, const Tensor& weight, const Tensor& bias = {});
// The rows of `weight` that `indices` names.
Tensor embedding(const Tensor& weight, const Tensor& indices);
// Normalises over the last dimensions, whose sizes are `normalized_shape`.
Tensor layer_norm(const Tensor& input, SymIntArrayRef normalized_shape, const Tensor& weight = {},
                  const Tensor& bias = {}, double eps = 1e-5);
// softmax(query key^T * scale + mask) value. A bool mask holds where attention is allowed.
Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const Tensor& attn_mask = {}, double dropout_p = 0.0,
                                    bool is_causal = false, std::optional<double> scale = {},
                                    bool enable_gqa = false);

// Without these, `var(x, false)` would reduce dimension 0.
Tensor var(const Tensor& self, std::same_as<bool> auto unbiased) { return self.var(unbiased); }
Tensor std(const Tensor& self, std::same_as<bool> auto unbiased) { return self.std(unbiased); }

inline Tensor operator-(const Tensor& a) { return neg(a); }
inline Tensor operator~(const Tensor& a) { return bitwise_not(a); }

#define TENUTO_OPERATOR(op, name, scalar_first)                                       \
  inline Tensor operator op(const Tensor& a, const Operand& b) { return name(a, b); } \
  inline Tensor operator op(const Scalar& a, const Tensor& b) { return scalar_first; }
TENUTO_OPERATOR(+, add, add(b, a))
TENUTO_OPERATOR(-, sub, rsub(b, a))
TENUTO_OPERATOR(*, mul, mul(b, a))
TENUTO_OPERATOR(/, div, true_divide(a, b))
TENUTO_OPERATOR(%, remainder, remainder(a, b))
TENUTO_OPERATOR(&, bitwise_and, bitwise_and(a, b))
TENUTO_OPERATOR(|, bitwise_or, bitwise_or(a, b))
TENUTO_OPERATOR(^, bitwise_xor, bitwise_xor(a, b))
TENUTO_OPERATOR(<<, bitwise_left_shift, bitwise_left_shift(a, b))
TENUTO_OPERATOR(>>, bitwise_right_shift, bitwise_right_shift(a, b))
TENUTO_OPERATOR(==, eq, eq(b, a))
TENUTO_OPERATOR(!=, ne, ne(b, a))
TENUTO_OPERATOR(<, lt, gt(b, a))
TENUTO_OPERATOR(<=, le, ge(b, a))
TENUTO_OPERATOR(>, gt, lt(b, a))
TENUTO_OPERATOR(>=, ge, le(b, a))
#undef TENUTO_OPERATOR

// C++20 also tries these two with their operands swapped, which would make the above ambiguous.
inline Tensor operator==(const Tensor& a, const Tensor& b) { return eq(a, b); }
inline Tensor operator!=(const Tensor& a, const Tensor& b) { return ne(a, b); }

}  // namespace tenuto
#pragma GCC visibility pop
