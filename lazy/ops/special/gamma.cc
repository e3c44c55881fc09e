// The derivatives of lgamma, and the zeta function that gives the higher ones.

#include <cmath>
#include <cstdint>
#include <iterator>
#include <numbers>

#include "lazy/ops/special/series.h"

namespace tenuto {
namespace {

using std::numbers::pi;

// Bernoulli's numbers B2, B4, B6...
constexpr double kBernoulli[] = {1.0 / 6,       -1.0 / 30,       1.0 / 42,      -1.0 / 30,
                                 5.0 / 66,      -691.0 / 2730,   7.0 / 6,       -3617.0 / 510,
                                 43867.0 / 798, -174611.0 / 330, 854513.0 / 138};
// A recurrence first moves the argument up by this much, to where the asymptotic series is exact.
constexpr int kShift = 10;

Tensor IsPole(const Tensor& x) { return (x <= 0) & (x == floor(x)); }

// The sum over k = 1... count of B(2k) w^k times weight(k).
template <typename Weight>
Tensor BernoulliSeries(const Tensor& w, int count, const Weight& weight) {
  Tensor total = Constant(0, w);
  for (int k = count; k >= 1; --k) total = (total + Constant(kBernoulli[k - 1] * weight(k), w)) * w;
  return total;
}

Tensor Digamma(const Tensor& x) {
  const Tensor is_reflected = x < 0;
  const Tensor z = where(is_reflected, 1 - x, x), far = z + Constant(kShift, x);
  Tensor total = log(far) - (0.5 / far) -
                 BernoulliSeries(reciprocal(square(far)), 7, [](int k) { return 0.5 / k; });
  for (int k = kShift - 1; k >= 0; --k) total = total - reciprocal(z + Constant(k, x));
  const Tensor reflected = where(IsPole(x), kNan, total - (pi / tan(pi * (x - round(x)))));
  return where(x == 0, copysign(Constant(kInfinity, x), -x), where(is_reflected, reflected, total));
}

// Eager cuts this series short, which costs it six digits of float64. It also takes the sine in the
// input's precision, so a pole is merely large. Both are kept, to give its answers.
Tensor Trigamma(const Tensor& x, DType dtype) {
  constexpr int kSteps = 6, kTerms = 3;
  const Tensor is_reflected = x < 0.5;
  const Tensor z = where(is_reflected, 1 - x, x), far = z + Constant(kSteps, x);
  const Tensor series = BernoulliSeries(reciprocal(square(far)), kTerms, [](int) { return 1.0; });
  Tensor total = (1 + (0.5 / far) + series) / far;
  for (int k = kSteps - 1; k >= 0; --k) total = total + reciprocal(square(z + Constant(k, x)));
  const Tensor sine = sin(Cast(Cast(x, ir::ComputeType(dtype)) * pi, kFloat64));
  return where(is_reflected, (pi * pi / square(sine)) - total, total);
}

// The first terms one by one, and the rest by the formula of Euler and Maclaurin.
Tensor ZetaOfPositive(const Tensor& s, const Tensor& q) {
  const Tensor terms = pow(Unsqueezed(q, -1) + Positions(ConstantSize(kShift)), Unsqueezed(-s, -1));
  const Tensor first = sum(terms, -1), far = q + Constant(kShift, q), power = pow(far, -s);
  Tensor series = Constant(0, q);
  for (int k = std::size(kBernoulli); k >= 1; --k) {
    const Tensor growth = (s + Constant((2 * k) - 1, s)) * (s + Constant(2 * k, s)) / square(far);
    series = (series * growth) + Constant(kBernoulli[k - 1] / std::tgamma((2 * k) + 1), s);
  }
  const Tensor rest = (power * far / (s - 1)) + (power * (0.5 + (series * s / far)));
  // For a huge s the series diverges, but then the first terms are all that counts.
  return where(power < first * 1e-40, first, first + rest);
}

// For a negative q, the terms below zero are a difference of two sums over positive numbers.
Tensor Zeta(const Tensor& s, const Tensor& q) {
  const Tensor is_negative = q < 0, below = floor(q);
  const Tensor above_zero = ZetaOfPositive(s, where(is_negative, q - below, q));
  const Tensor below_zero = ZetaOfPositive(s, below + 1 - q) - ZetaOfPositive(s, 1 - q);
  const Tensor sign = pow(Constant(-1, s), s);  // NaN unless s is whole
  const Tensor total = where(is_negative, above_zero + (sign * below_zero), above_zero);
  const Tensor diverges = (s == 1) | IsPole(q) | (isinf(s) & (q < 1));
  return where(s < 1, kNan, where(diverges, kInfinity, total));
}

}  // namespace

Tensor digamma(const Tensor& self) {
  TENUTO_OP("digamma");
  return polygamma(0, self);
}

Tensor polygamma(int64_t n, const Tensor& self) {
  TENUTO_OP("polygamma");
  if (n < 0) Fail("n must not be negative, but is ", n);
  const auto function = [&](const Tensor& x) {
    if (n == 0) return Digamma(x);
    if (n == 1) return Trigamma(x, FloatType(self.dtype()));
    const double s = static_cast<double>(n) + 1;
    return Zeta(ScalarTensor(s, kFloat64), x) * (n % 2 == 0 ? -std::tgamma(s) : std::tgamma(s));
  };
  return Evaluated(self, function, [n](const Tensor& x) { return polygamma(n + 1, x); });
}

Tensor special_zeta(const Operand& self, const Operand& other) {
  TENUTO_OP("zeta");
  const DType dtype = FloatType(ResultType(self, other));
  const Tensor s = InFloat64(self, dtype), q = InFloat64(other, dtype);
  Tensor result = Zeta(Detached(s), Detached(q));
  if (lazy::NeedsGradient(s) || lazy::NeedsGradient(q)) {
    result = lazy::WithRule(result, {&s, &q}, [](const lazy::Derivation& op, const Tensor& g) {
      if (op.Wants(0)) Fail("zeta has no derivative by its first operand");
      const Tensor slopes = -op.Value(0) * special_zeta(op.Value(0) + 1, op.Value(1));
      return lazy::Gradients{{}, lazy::SumTo(g * slopes, op.Sizes(1))};
    });
  }
  return Cast(result, dtype);
}

}  // namespace tenuto
