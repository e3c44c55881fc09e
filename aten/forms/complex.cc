#include "aten/forms/complex.h"

#include "lazy/ops/support/common.h"

namespace tenuto::aten_ops {

Complex Product(const Complex& a, const Complex& b) {
  return {(a.real * b.real) - (a.imaginary * b.imaginary),
          (a.real * b.imaginary) + (a.imaginary * b.real)};
}

// Smith's method divides by the larger part first, so that no square overflows.
Complex Quotient(const Complex& a, const Complex& b) {
  const Tensor is_flat = abs(b.real) >= abs(b.imaginary);
  const Tensor larger = where(is_flat, b.real, b.imaginary);
  const Tensor smaller = where(is_flat, b.imaginary, b.real);
  const Tensor ratio = smaller / larger, divisor = larger + (smaller * ratio);
  const auto part = [&](const Tensor& own, const Tensor& other) {
    const Tensor dividend = where(is_flat, own + (other * ratio), (own * ratio) + other);
    return where(is_flat & (larger == Constant(0, larger)), own / abs(larger), dividend / divisor);
  };
  return {part(a.real, a.imaginary), part(a.imaginary, -a.real)};
}

Complex Exp(const Complex& z) {
  // In float64 a product stays finite where a float32 exponential alone would overflow.
  const Tensor scale = exp(Cast(z.real, kFloat64)), angle = Cast(z.imaginary, kFloat64);
  const Tensor vanishes = isneginf(z.real);
  const auto part = [&](const Tensor& wave) {
    return Cast(where(vanishes, Constant(0, scale), scale * wave), z.real.dtype());
  };
  return {part(cos(angle)), where(angle == Constant(0, angle), z.imaginary, part(sin(angle)))};
}

Tensor Magnitude(const Complex& z) { return hypot(z.real, z.imaginary); }

Complex Direction(const Complex& z) {
  const Tensor magnitude = Magnitude(z), zero = Constant(0, magnitude);
  return {where(magnitude == zero, zero, z.real / magnitude),
          where(magnitude == zero, zero, z.imaginary / magnitude)};
}

}  // namespace tenuto::aten_ops
