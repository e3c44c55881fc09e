#pragma once

// Discrete Fourier transforms of any length n > 0, in O(n log n). None is normalised. A signal's
// result depends neither on the others in its batch nor on the processor.

#include <cstdint>

namespace tenuto::numerics {

// The spectrum of n real numbers is symmetric, so only its first n / 2 + 1 are given or taken.
enum class Fourier : uint8_t { kForward, kInverse, kFromReal, kToReal };

// Transforms `count` signals that lie one after another. A complex number is a pair. T is float or
// double.
template <typename T>
void Transform(Fourier kind, int64_t n, int64_t count, const T* input, T* output);

}  // namespace tenuto::numerics
