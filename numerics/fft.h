#pragma once

// Discrete Fourier transforms of any length n > 0, in O(n log n). None is normalised. The input and
// the output must not overlap.

#include <cstdint>

#include "numerics/matrix.h"

namespace tenuto::numerics {

void Fft(const Complex* input, int64_t n, bool is_inverse, Complex* output);
// The spectrum of n real numbers is symmetric, so these two use only its first n / 2 + 1.
void RealFft(const double* signal, int64_t n, Complex* spectrum);
// It clears the imaginary parts that the symmetry rules out.
void InverseRealFft(Complex* spectrum, int64_t n, double* signal);

}  // namespace tenuto::numerics
