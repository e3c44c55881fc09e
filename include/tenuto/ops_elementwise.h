#pragma once

// Elementwise ops. Operands broadcast and promote as in PyTorch.

#include <concepts>
#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>

#include "tenuto/dtype.h"
#include "tenuto/scalar.h"

#pragma GCC visibility push(default)
namespace tenuto {

class Tensor;

// An argument that is either a tensor or a number. It borrows, so do not keep one.
class Operand {
 public:
  Operand(const Tensor& tensor) : tensor_(&tensor) {}
  template <std::convertible_to<Scalar> Number>
  Operand(const Number& number) : scalar_(number) {}

  bool is_tensor() const { return tensor_ != nullptr; }
  const Tensor& tensor() const { return *tensor_; }
  const Scalar& scalar() const { return scalar_; }

 private:
  const Tensor* tensor_ = nullptr;
  Scalar scalar_;
};

// clang-format off
// Each of these is a function `f(x)`, a method `x.f()` and an in-place method `x.f_()`.
#define TENUTO_FOR_EACH_UNARY_OP(OP)                                                \
  OP(neg) OP(abs) OP(sign) OP(reciprocal) OP(square) OP(sqrt) OP(rsqrt)             \
  OP(floor) OP(ceil) OP(trunc) OP(round) OP(frac)                                   \
  OP(exp) OP(exp2) OP(expm1) OP(log) OP(log2) OP(log10) OP(log1p)                   \
  OP(sin) OP(cos) OP(tan) OP(asin) OP(acos) OP(atan)                                \
  OP(sinh) OP(cosh) OP(tanh) OP(asinh) OP(acosh) OP(atanh)                          \
  OP(erf) OP(erfc) OP(lgamma) OP(sigmoid) OP(relu) OP(bitwise_not) OP(logical_not)

// Each of these is `f(a, b)`, `a.f(b)` and `a.f_(b)`. Either operand may be a number.
#define TENUTO_FOR_EACH_BINARY_OP(OP)                                               \
  OP(mul) OP(true_divide) OP(floor_divide) OP(remainder) OP(fmod) OP(pow)           \
  OP(atan2) OP(hypot) OP(copysign) OP(eq) OP(ne) OP(lt) OP(le) OP(gt) OP(ge)        \
  OP(logical_and) OP(logical_or) OP(logical_xor)                                    \
  OP(bitwise_and) OP(bitwise_or) OP(bitwise_xor)                                    \
  OP(bitwise_left_shift) OP(bitwise_right_shift)
// clang-format on

#define TENUTO_DECLARE(name) Tensor name(const Tensor& self);
TENUTO_FOR_EACH_UNARY_OP(TENUTO_DECLARE)
#undef TENUTO_DECLARE

#define TENUTO_DECLARE(name)                             \
  Tensor name(const Tensor& self, const Operand& other); \
  Tensor name(const Scalar& self, const Tensor& other);
TENUTO_FOR_EACH_BINARY_OP(TENUTO_DECLARE)
#undef TENUTO_DECLARE

// self + alpha * other.
Tensor add(const Tensor& self, const Operand& other, const std::optional<Scalar>& alpha = {});
// self - alpha * other.
Tensor sub(const Tensor& self, const Operand& other, const std::optional<Scalar>& alpha = {});
// other - alpha * self.
Tensor rsub(const Tensor& self, const Operand& other, const std::optional<Scalar>& alpha = {});
// To that many digits after the point, or if it is negative before the point.
Tensor round(const Tensor& self, int64_t decimals);

// True division, unless `rounding_mode` is "floor" or "trunc".
Tensor div(const Tensor& self, const Operand& other,
           std::optional<std::string_view> rounding_mode = {});

// self + weight * (end - self).
Tensor lerp(const Tensor& self, const Tensor& end, const Operand& weight);
// self + value * tensor1 * tensor2, and self + value * tensor1 / tensor2.
Tensor addcmul(const Tensor& self, const Tensor& tensor1, const Tensor& tensor2,
               const Scalar& value = 1);
Tensor addcdiv(const Tensor& self, const Tensor& tensor1, const Tensor& tensor2,
               const Scalar& value = 1);

// NaN wins.
Tensor minimum(const Tensor& self, const Tensor& other);
Tensor maximum(const Tensor& self, const Tensor& other);
// NaN loses.
Tensor fmin(const Tensor& self, const Tensor& other);
Tensor fmax(const Tensor& self, const Tensor& other);
// minimum(maximum(self, min), max), with the bounds cast to the result's dtype first.
Tensor clamp(const Tensor& self, const std::optional<Operand>& min,
             const std::optional<Operand>& max = {});
Tensor clamp_min(const Tensor& self, const Operand& min);
Tensor clamp_max(const Tensor& self, const Operand& max);

// `self` where the condition holds, and `other` elsewhere.
Tensor where(const Tensor& condition, const Operand& self, const Operand& other);
// `value`, a number or a zero-dimensional tensor, where the mask holds, and `self` elsewhere.
Tensor masked_fill(const Tensor& self, const Tensor& mask, const Operand& value);

// By default NaN becomes 0, and an infinity the nearest finite number.
Tensor nan_to_num(const Tensor& self, std::optional<double> nan = {},
                  std::optional<double> posinf = {}, std::optional<double> neginf = {});

Tensor signbit(const Tensor& self);
Tensor isnan(const Tensor& self);
Tensor isinf(const Tensor& self);
Tensor isfinite(const Tensor& self);
Tensor isposinf(const Tensor& self);
Tensor isneginf(const Tensor& self);
// Whether the two are equal, or |self - other| <= atol + rtol * |other|.
Tensor isclose(const Tensor& self, const Tensor& other, double rtol = 1e-5, double atol = 1e-8,
               bool equal_nan = false);

// Activations. `approximate` is "none" or "tanh".
Tensor gelu(const Tensor& self, std::string_view approximate = "none");
Tensor silu(const Tensor& self);
Tensor mish(const Tensor& self);
Tensor relu6(const Tensor& self);
Tensor leaky_relu(const Tensor& self, const Scalar& negative_slope = 0.01);
Tensor elu(const Tensor& self, const Scalar& alpha = 1, const Scalar& scale = 1,
           const Scalar& input_scale = 1);
Tensor selu(const Tensor& self);
Tensor softplus(const Tensor& self, const Scalar& beta = 1, const Scalar& threshold = 20);
Tensor log_sigmoid(const Tensor& self);
Tensor hardtanh(const Tensor& self, const Scalar& min_val = -1, const Scalar& max_val = 1);
Tensor hardsigmoid(const Tensor& self);
Tensor hardswish(const Tensor& self);
// `value` wherever an element is at most the threshold.
Tensor threshold(const Tensor& self, const Scalar& threshold, const Scalar& value);
// Zero within `lambd` of zero. Beyond that, softshrink moves an element towards zero by `lambd`.
Tensor hardshrink(const Tensor& self, const Scalar& lambd = 0.5);
Tensor softshrink(const Tensor& self, const Scalar& lambd = 0.5);

// Of integers only, and never negative unless they overflow.
Tensor gcd(const Tensor& self, const Tensor& other);
Tensor lcm(const Tensor& self, const Tensor& other);

// Of floats only. The mantissa, whose magnitude is in [0.5, 1), and the int32 power of two.
std::tuple<Tensor, Tensor> frexp(const Tensor& self);
// The neighbour of `self` among the floats of its dtype, on the side of `other`.
Tensor nextafter(const Tensor& self, const Tensor& other);

// log(exp(self) + exp(other)), without overflow. One of the two must hold floats.
Tensor logaddexp(const Tensor& self, const Tensor& other);
// self * log(other), but 0 where `self` is 0.
Tensor xlogy(const Operand& self, const Operand& other);

// Special functions. Integers give floats.

// The derivative of lgamma, and the nth derivative of that.
Tensor digamma(const Tensor& self);
Tensor polygamma(int64_t n, const Tensor& self);
// The inverse of erf.
Tensor erfinv(const Tensor& self);
// The modified Bessel function of the first kind and order 0.
Tensor i0(const Tensor& self);

// Hurwitz's zeta function: the sum of (other + k)^-self over k = 0, 1, 2...
Tensor special_zeta(const Operand& self, const Operand& other);

// exp(self^2) * erfc(self).
Tensor special_erfcx(const Tensor& self);
// The logarithm and the inverse of the standard normal distribution function.
Tensor special_log_ndtr(const Tensor& self);
Tensor special_ndtri(const Tensor& self);

// Modified Bessel functions of the first kind. The `e` forms are scaled by exp(-|self|).
Tensor special_i0e(const Tensor& self);
Tensor special_i1(const Tensor& self);
Tensor special_i1e(const Tensor& self);

// As in PyTorch, the rest have no gradient.

// Modified Bessel functions of the second kind. The scaled forms are multiplied by exp(self).
Tensor special_modified_bessel_k0(const Tensor& self);
Tensor special_modified_bessel_k1(const Tensor& self);
Tensor special_scaled_modified_bessel_k0(const Tensor& self);
Tensor special_scaled_modified_bessel_k1(const Tensor& self);
// sin(self) / self.
Tensor special_spherical_bessel_j0(const Tensor& self);

// Chebyshev's polynomials of the four kinds. The degree `n` is truncated, and a negative one gives
// 0. The shifted forms are evaluated at 2x - 1.
Tensor special_chebyshev_polynomial_t(const Operand& x, const Operand& n);
Tensor special_chebyshev_polynomial_u(const Operand& x, const Operand& n);
Tensor special_chebyshev_polynomial_v(const Operand& x, const Operand& n);
Tensor special_chebyshev_polynomial_w(const Operand& x, const Operand& n);
Tensor special_shifted_chebyshev_polynomial_t(const Operand& x, const Operand& n);
Tensor special_shifted_chebyshev_polynomial_u(const Operand& x, const Operand& n);
Tensor special_shifted_chebyshev_polynomial_v(const Operand& x, const Operand& n);
Tensor special_shifted_chebyshev_polynomial_w(const Operand& x, const Operand& n);

}  // namespace tenuto
#pragma GCC visibility pop
