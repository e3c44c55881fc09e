#pragma once

// The three transforms of Winograd's F(2x2, 3x3). Each runs along channels, whose count is a
// multiple of 16, and strides count floats.

#include <cstdint>

namespace tenuto::runtime {

struct WinogradTransforms {
  static constexpr int kTerms = 16;

  // From a square of 4x4 pixels.
  void (*input)(const float* const (&pixels)[kTerms], int64_t channels, float* terms,
                int64_t term_stride);
  // From nine taps that lie `channels` apart, here a whole number of vectors. It adds their squares
  // to `squares`.
  void (*weight)(const float* taps, int64_t channels, float* terms, int64_t term_stride,
                 float* squares);
  // To two rows of two pixels. An element whose terms dwarf both itself and `typical` times its
  // channel's norm becomes NaN. Returns whether any element is NaN.
  bool (*output)(const float* terms, int64_t term_stride, int64_t channels, const float* norms,
                 float typical, float* const (&pixels)[4]);
};

// They all give the same bits.
const WinogradTransforms& WinogradTransformsFor(int64_t vector_bytes);

}  // namespace tenuto::runtime
