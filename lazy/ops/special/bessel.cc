// Bessel functions. `order` is 0 or 1.

#include <cmath>
#include <numbers>

#include "lazy/ops/special/series.h"

namespace tenuto {
namespace {

// Whether a function is divided by the exponential that it grows or decays like.
enum class Scaling : bool { kPlain, kScaled };

// The power series of I, whose terms are all positive.
Tensor SeriesOfI(const Tensor& x, int order, int degree) {
  const Tensor half = x * 0.5;
  const Tensor series =
      PowerSeries(square(half), degree, [order](auto k) { return 1 / (k * (k + order)); });
  return order == 0 ? series : series * half;
}

template <int kOrder, Scaling kScaling>
Tensor BesselI(const Tensor& signed_x) {
  // The smallest term of the asymptotic series is about exp(-2x), which from here on is negligible.
  constexpr double kFar = 19;
  const Tensor x = abs(signed_x), near = SeriesOfI(x, kOrder, 34);
  const auto ratio = [](auto k) {
    return ((((2 * k) - 1) * ((2 * k) - 1)) - (4 * kOrder)) / (8 * k);
  };
  const Tensor far =
      PowerSeries(reciprocal(x), 30, ratio) / sqrt(x) / std::sqrt(2 * std::numbers::pi);
  const Tensor result = kScaling == Scaling::kScaled ? where(x > kFar, far, near * exp(-x))
                                                     : where(x > kFar, far * exp(x), near);
  return kOrder == 0 ? result : where(signed_x < 0, -result, result);
}

// The series of K, for x up to 1. With h = x / 2 and H(k) = 1 + 1/2 + ... + 1/k:
//
//   K0 =         sum of h^2k / k!^2           * (H(k) - log(h) - gamma)
//   K1 = 1 / x - sum of h^(2k+1) / k!(k + 1)! * ((H(k) + H(k + 1)) / 2 - log(h) - gamma)
Tensor SeriesOfK(const Tensor& x, int order) {
  constexpr int kDegree = 10;
  const Tensor logarithm = log(x) + (std::numbers::egamma - std::numbers::ln2);
  const Tensor half = x * 0.5, squared = square(half);
  Tensor total = Constant(0, x);
  for (int k = kDegree; k >= 0; --k) {
    double harmonic = order * 0.5 / (k + 1);
    for (int i = 1; i <= k; ++i) harmonic += 1.0 / i;
    total = (total * squared / Constant((k + 1) * (k + 1 + order), x)) +
            (Constant(harmonic, x) - logarithm);
  }
  return order == 0 ? total : reciprocal(x) - (total * half);
}

// exp(x) K(x) is the integral over all u of exp(-u^2) (1 + order u^2 / x) / sqrt(2x + u^2). For x
// from 1 on that is so smooth that the trapezoid rule is exact in float64.
Tensor IntegralOfK(const Tensor& x, int order) {
  constexpr double kStep = 0.203125;  // its multiples have exact squares
  const Tensor wide = Unsqueezed(x, -1), steps = Positions(ConstantSize(32));
  const Tensor squares = square(Cast(steps, kFloat64) * Constant(kStep, x));
  const Tensor weights = exp(-squares) * where(steps == 0, kStep, Constant(2 * kStep, x));
  const Tensor terms = weights / sqrt((wide * 2) + squares);
  return sum(order == 0 ? terms : terms * (1 + (squares / wide)), -1);
}

template <int kOrder, Scaling kScaling>
Tensor BesselK(const Tensor& x) {
  const Tensor near = SeriesOfK(x, kOrder), far = IntegralOfK(x, kOrder);
  const Tensor result = kScaling == Scaling::kScaled ? where(x > 1, far, near * exp(x))
                                                     : where(x > 1, far * exp(-x), near);
  return where(x == 0, kInfinity, result);
}

// I1(x) / x, given I1 or its scaled form.
Tensor OverArgument(const Tensor& first_order, const Tensor& x) {
  return where(x == 0, 0.5, first_order / where(x == 0, 1, x));
}

}  // namespace

Tensor i0(const Tensor& self) {
  TENUTO_OP("i0");
  return Evaluated(self, BesselI<0, Scaling::kPlain>, special_i1);
}

Tensor special_i0e(const Tensor& self) {
  TENUTO_OP("i0e");
  return Evaluated(self, BesselI<0, Scaling::kScaled>,
                   [](const Tensor& x) { return special_i1e(x) - (sign(x) * special_i0e(x)); });
}

Tensor special_i1(const Tensor& self) {
  TENUTO_OP("i1");
  return Evaluated(self, BesselI<1, Scaling::kPlain>,
                   [](const Tensor& x) { return i0(x) - OverArgument(special_i1(x), x); });
}

Tensor special_i1e(const Tensor& self) {
  TENUTO_OP("i1e");
  return Evaluated(self, BesselI<1, Scaling::kScaled>, [](const Tensor& x) {
    const Tensor value = special_i1e(x);
    return special_i0e(x) - (sign(x) * value) - OverArgument(value, x);
  });
}

Tensor special_modified_bessel_k0(const Tensor& self) {
  TENUTO_OP("modified_bessel_k0");
  return Evaluated(self, BesselK<0, Scaling::kPlain>);
}

Tensor special_modified_bessel_k1(const Tensor& self) {
  TENUTO_OP("modified_bessel_k1");
  return Evaluated(self, BesselK<1, Scaling::kPlain>);
}

Tensor special_scaled_modified_bessel_k0(const Tensor& self) {
  TENUTO_OP("scaled_modified_bessel_k0");
  return Evaluated(self, BesselK<0, Scaling::kScaled>);
}

Tensor special_scaled_modified_bessel_k1(const Tensor& self) {
  TENUTO_OP("scaled_modified_bessel_k1");
  return Evaluated(self, BesselK<1, Scaling::kScaled>);
}

Tensor special_spherical_bessel_j0(const Tensor& self) {
  TENUTO_OP("spherical_bessel_j0");
  return Evaluated(
      self, [](const Tensor& x) { return where(x == 0, 1, where(isinf(x), 0, sin(x) / x)); });
}

}  // namespace tenuto
