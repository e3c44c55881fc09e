#pragma once

// The passes of Stockham's FFT, which needs no reordering. Signals lie side by side, with real and
// imaginary parts apart, so that the innermost loop of a pass fills the lanes of a vector.

#include <complex>
#include <cstdint>
#include <span>

namespace tenuto::numerics {

// Element k of signal j is at k * width + j.
template <typename T>
struct Signals {
  T *real, *imaginary;
  int64_t width;

  std::complex<T> At(int64_t k, int64_t j) const {
    return {real[(k * width) + j], imaginary[(k * width) + j]};
  }
  void Set(int64_t k, int64_t j, std::complex<T> z) const {
    real[(k * width) + j] = z.real();
    imaginary[(k * width) + j] = z.imag();
  }
  // The inverse transform is the forward one between two of these.
  Signals Swapped() const { return {imaginary, real, width}; }
};

// Whether the passes can take this length.
bool HasOnlySmallFactors(int64_t n);

// `roots` has exp(-2 pi i k / n) for each k below the length n. The result is left in `x`, which
// may have changed places with `spare`.
template <typename T>
void RunButterflies(std::span<const std::complex<T>> roots, Signals<T>& x, Signals<T>& spare);

}  // namespace tenuto::numerics
