#pragma once

// Complex doubles, with overloads that let one text serve real numbers too.

#include "runtime/cuda/kernels/threads.h"

// NOLINTBEGIN: libdevice's names
extern "C" __attribute__((device)) double __nv_exp(double);
extern "C" __attribute__((device)) double __nv_hypot(double, double);
extern "C" __attribute__((device)) double __nv_ldexp(double, int);
extern "C" __attribute__((device)) int __nv_ilogb(double);
extern "C" __attribute__((device)) void __nv_sincospi(double, double*, double*);
// NOLINTEND

namespace tenuto::runtime::cuda {

struct alignas(2 * sizeof(double)) Complex {
  Complex() = default;
  TENUTO_DEVICE Complex(double real, double imaginary = 0) : real(real), imaginary(imaginary) {}

  double real, imaginary;
};

TENUTO_DEVICE Complex operator+(Complex a, Complex b) {
  return {a.real + b.real, a.imaginary + b.imaginary};
}
TENUTO_DEVICE Complex operator-(Complex a, Complex b) {
  return {a.real - b.real, a.imaginary - b.imaginary};
}
TENUTO_DEVICE Complex operator*(Complex a, Complex b) {
  return {(a.real * b.real) - (a.imaginary * b.imaginary),
          (a.real * b.imaginary) + (a.imaginary * b.real)};
}
TENUTO_DEVICE Complex operator*(Complex a, double b) { return {a.real * b, a.imaginary * b}; }
TENUTO_DEVICE Complex operator/(Complex a, double b) { return {a.real / b, a.imaginary / b}; }
TENUTO_DEVICE bool operator==(Complex a, Complex b) {
  return a.real == b.real && a.imaginary == b.imaginary;
}

TENUTO_DEVICE double RealPart(double x) { return x; }
TENUTO_DEVICE double RealPart(Complex z) { return z.real; }
TENUTO_DEVICE double ImaginaryPart(double /*x*/) { return 0; }
TENUTO_DEVICE double ImaginaryPart(Complex z) { return z.imaginary; }
TENUTO_DEVICE double Conj(double x) { return x; }
TENUTO_DEVICE Complex Conj(Complex z) { return {z.real, -z.imaginary}; }
TENUTO_DEVICE double Abs(double x) { return __builtin_fabs(x); }
__attribute__((device, noinline)) inline double Abs(Complex z) {
  return __nv_hypot(z.real, z.imaginary);
}

// Scaled first, so that the divisor's square neither overflows nor vanishes.
TENUTO_DEVICE Complex operator/(Complex a, Complex b) {
  const double scale = Max(Abs(b.real), Abs(b.imaginary));
  const Complex unit = b / scale;
  return a / scale * Conj(unit) / RealPart(unit * Conj(unit));
}

// e^(i pi half_turns)
TENUTO_DEVICE Complex Turned(double half_turns) {
  Complex z;
  __nv_sincospi(half_turns, &z.imaginary, &z.real);
  return z;
}

// Number `index` of an array of float32 or float64.
TENUTO_DEVICE double ReadNumber(int64_t first, int64_t index, bool is_float32) {
  return is_float32 ? Global<float>(first)[index] : Global<double>(first)[index];
}
TENUTO_DEVICE void WriteNumber(int64_t first, int64_t index, bool is_float32, double value) {
  if (is_float32) {
    Global<float>(first)[index] = static_cast<float>(value);
  } else {
    Global<double>(first)[index] = value;
  }
}

}  // namespace tenuto::runtime::cuda
