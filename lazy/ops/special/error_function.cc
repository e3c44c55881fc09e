// The kin of erf: its scaled complement, its inverse, and the normal distribution's forms of them.

#include <numbers>

#include "lazy/ops/special/series.h"

namespace tenuto {
namespace {

using std::numbers::inv_sqrtpi;
using std::numbers::pi;
using std::numbers::sqrt2;

Tensor ScaledErfc(const Tensor& x) {
  // Beyond this erfc nears underflow, and seven terms of the asymptotic series are enough.
  constexpr double kFar = 25;
  // Rounding x^2 would cost x^2 ulps of the result. The square of a float32 is exact.
  const Tensor high = Cast(Cast(x, kFloat32), kFloat64);
  const Tensor near = exp(square(high)) * erfc(x) * exp((x - high) * (x + high));
  const Tensor series = PowerSeries(0.5 / square(x), 7, [](auto k) { return 1 - (2 * k); });
  return where(x > kFar, series * inv_sqrtpi / x, where(x < -2 * kFar, kInfinity, near));
}

// The y with erf(y) = z, for z >= 0. `rest` is 1 - z, which near 1 has more digits than z.
// Winitzki's closed form is right to 0.2 %, and each of Halley's steps cubes the error.
Tensor InverseErf(const Tensor& z, const Tensor& rest) {
  constexpr double kShape = 0.147;
  const Tensor is_central = z < 0.5, log_rest = log(rest);
  const Tensor depth = -where(is_central, log1p(-square(z)), log_rest + log1p(z)) / kShape;
  const Tensor middle = (2 / (pi * kShape)) - (depth * (kShape / 2));
  Tensor y = sqrt(depth / (sqrt(square(middle) + depth) + middle));
  for (int step = 0; step < 2; ++step) {
    const Tensor excess = (erf(y) - z) * exp(square(y)) / (2 * inv_sqrtpi);
    // The tail solves log(erfc(y)) = log(rest), which is nearly a parabola and never underflows.
    const Tensor scaled = ScaledErfc(y), decay = (2 * inv_sqrtpi) / scaled;
    const Tensor lack = (log(scaled) - square(y) - log_rest) / decay;
    y = y +
        where(is_central, -excess / (1 + (y * excess)), lack / (1 + (lack * ((decay * 0.5) - y))));
  }
  return where(rest == 0, kInfinity, y);
}

}  // namespace

Tensor erfinv(const Tensor& self) {
  TENUTO_OP("erfinv");
  return Evaluated(
      self, [](const Tensor& x) { return copysign(InverseErf(abs(x), 1 - abs(x)), x); },
      [](const Tensor& x) { return exp(square(erfinv(x))) / (2 * inv_sqrtpi); });
}

Tensor special_ndtri(const Tensor& self) {
  TENUTO_OP("ndtri");
  const auto function = [](const Tensor& p) {
    const Tensor z = (p * 2) - 1;
    return copysign(InverseErf(abs(z), minimum(p, 1 - p) * 2) * sqrt2, z);
  };
  return Evaluated(self, function, [](const Tensor& p) {
    return exp(square(special_ndtri(p)) * 0.5) * (sqrt2 / inv_sqrtpi);
  });
}

Tensor special_erfcx(const Tensor& self) {
  TENUTO_OP("erfcx");
  return Evaluated(self, ScaledErfc,
                   [](const Tensor& x) { return ((x * special_erfcx(x)) - inv_sqrtpi) * 2; });
}

Tensor special_log_ndtr(const Tensor& self) {
  TENUTO_OP("log_ndtr");
  const auto function = [](const Tensor& x) {
    const Tensor t = x * (sqrt2 / 2);
    return where(x < -1, log(ScaledErfc(-t) * 0.5) - square(t), log1p(erfc(t) * -0.5));
  };
  return Evaluated(self, function, [](const Tensor& x) {
    return exp(-(special_log_ndtr(x) + (square(x) * 0.5))) * (inv_sqrtpi / sqrt2);
  });
}

}  // namespace tenuto
