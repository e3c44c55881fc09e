// Chebyshev's polynomials. All four kinds obey p(n + 1) = 2x p(n) - p(n - 1), with p(0) = 1.

#include <cstdint>
#include <utility>

#include "lazy/ops/special/series.h"

namespace tenuto {
namespace {

// With x = cos(t), each kind is wave((n + phase) t) / wave(phase t).
struct Kind {
  bool is_sine;
  double phase;
};
constexpr Kind kFirst = {false, 0}, kSecond = {true, 1}, kThird = {false, 0.5},
               kFourth = {true, 0.5};

// Up to this degree the recurrence is used, which is exact for small whole numbers.
constexpr int kUnrolled = 12;

Tensor ByRecurrence(Kind kind, const Tensor& x, const Tensor& n) {
  const Tensor twice = x + x;
  Tensor before = Constant(1, x), value = kind.phase == 0 ? x : twice;
  if (kind.phase == 0.5) value = value + Constant(kind.is_sine ? 1 : -1, x);
  Tensor result = where(n == Constant(0, n), before, value);
  for (int degree = 2; degree <= kUnrolled; ++degree) {
    before = std::exchange(value, (twice * value) - before);
    result = where(n == Constant(degree, n), value, result);
  }
  return result;
}

// For x >= 0. Above 1 the waves are hyperbolic, and their growth is taken out as a power.
Tensor ByClosedForm(Kind kind, const Tensor& x, const Tensor& n, DType dtype) {
  const auto quotient = [&](const auto& wave, const Tensor& t) {
    return wave((n + kind.phase) * t) / wave(t * kind.phase);
  };
  const auto circular = [&](const Tensor& t) { return kind.is_sine ? sin(t) : cos(t); };
  const auto damped = [&](const Tensor& t) {
    return kind.is_sine ? expm1(t * -2) : exp(t * -2) + 1;
  };
  const Tensor base = x + (sqrt(x - 1) * sqrt(x + 1)), factor = quotient(damped, acosh(x));
  // Two steps after it overflows, eager's recurrence subtracts infinities.
  const Tensor outside =
      where(isinf(Cast(pow(base, n - 2) * factor, dtype)), kNan, pow(base, n) * factor);
  const Tensor at_one = kind.is_sine ? (n / kind.phase) + 1 : Constant(1, x);
  return where(x == 1, at_one, where(x < 1, quotient(circular, acos(x)), outside));
}

Tensor Chebyshev(Kind kind, const Operand& point, const Operand& degree, bool is_shifted) {
  const DType dtype = FloatType(ResultType(point, degree));
  Tensor x = Detached(InFloat64(point, dtype));
  if (is_shifted) x = x + x - 1;
  const Tensor n = trunc(Detached(InFloat64(degree, dtype)));
  // Negating x negates the odd degrees, and turns the third kind and the fourth into each other.
  const Kind mirror = {kind.is_sine != (kind.phase == 0.5), kind.phase};
  const Tensor mirrored = ByClosedForm(mirror, abs(x), n, dtype) * (1 - (fmod(n, 2) * 2));
  const Tensor high = where(x < 0, mirrored, ByClosedForm(kind, abs(x), n, dtype));
  const Tensor low = ByRecurrence(kind, Cast(x, ir::ComputeType(dtype)), n);
  // Eager casts the degree to int64, where NaN and what is too large become negative.
  const Tensor has_degree = (n >= 0) & (n < 0x1p63);
  return where(has_degree, where(n <= kUnrolled, Cast(low, dtype), Cast(high, dtype)), 0);
}

}  // namespace

#define TENUTO_CHEBYSHEV(name, kind)                                  \
  Tensor special_##name(const Operand& x, const Operand& n) {         \
    TENUTO_OP(#name);                                                 \
    return Chebyshev(kind, x, n, /*is_shifted=*/false);               \
  }                                                                   \
  Tensor special_shifted_##name(const Operand& x, const Operand& n) { \
    TENUTO_OP("shifted_" #name);                                      \
    return Chebyshev(kind, x, n, /*is_shifted=*/true);                \
  }
TENUTO_CHEBYSHEV(chebyshev_polynomial_t, kFirst)
TENUTO_CHEBYSHEV(chebyshev_polynomial_u, kSecond)
TENUTO_CHEBYSHEV(chebyshev_polynomial_v, kThird)
TENUTO_CHEBYSHEV(chebyshev_polynomial_w, kFourth)
#undef TENUTO_CHEBYSHEV

}  // namespace tenuto
