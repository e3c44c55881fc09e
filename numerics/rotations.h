#pragma once

// Plane rotations, by which the SVD and the eigenvalues wear away what lies beside a diagonal.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "numerics/matrix.h"
#include "numerics/vector_loops.h"

namespace tenuto::numerics {

inline constexpr double kEpsilon = std::numeric_limits<double>::epsilon() / 2;
// Beside a largest element of about 1. The square of anything larger is a normal number.
inline constexpr double kNegligible = 1e-150;

// It takes (x, y) to (length, 0).
struct Rotation {
  Rotation(double x, double y) : length(std::sqrt((x * x) + (y * y))) {
    if (x == 0 && y == 0) return;
    const bool is_tiny = length < kNegligible;
    if (is_tiny) length = std::hypot(x *= kLift, y *= kLift);
    cosine = x / length;
    sine = y / length;
    if (is_tiny) length /= kLift;
  }

  void Apply(double& x, double& y) const {
    const double turned = (cosine * x) + (sine * y);
    y = (cosine * y) - (sine * x);
    x = turned;
  }

  double length, cosine = 1, sine = 0;
};

// An identity matrix whose columns are rotated. The rotations wait until there are many, and then
// each strip of rows takes them all while it is in the cache.
class RotatedIdentity {
 public:
  // With a size of 0 it ignores them.
  explicit RotatedIdentity(int64_t size);

  void Rotate(const Rotation& rotation, int64_t x, int64_t y) {
    if (size_ == 0) return;
    waiting_.push_back(
        {rotation.cosine, rotation.sine, static_cast<int32_t>(x), static_cast<int32_t>(y)});
    if (waiting_.size() == kMostWaiting) ApplyWaiting();
  }

  template <typename T>
  void CopyColumn(int64_t column, double factor, T* to) {
    if (!waiting_.empty()) ApplyWaiting();
    for (int64_t row = 0; row < size_; row += height_) {
      const double* const strip = &At(row, column);
      for (int64_t i = 0; i < std::min(height_, size_ - row); ++i) to[row + i] = factor * strip[i];
    }
  }

 private:
  static constexpr size_t kMostWaiting = 8192;

  double& At(int64_t row, int64_t column) {
    return first_[(((row / height_ * size_) + column) * height_) + (row % height_)];
  }
  void ApplyWaiting();

  int64_t size_, height_;  // that of a strip
  std::vector<double> memory_;
  double* first_;  // aligned for the widest vector
  std::vector<ColumnRotation> waiting_;
};

// Calls `sweep(first, last)` on the last stretch of the diagonal that has no zero beside it, until
// there is none. Returns false if that takes too long.
bool SweepUntilDiagonal(std::span<const double> diagonal, std::span<double> beside,
                        const auto& sweep) {
  constexpr int64_t kMostSweepsPerValue = 60;  // it usually takes two
  const auto splits_after = [&](int64_t i) {
    const double neighbours = std::abs(diagonal[i]) + std::abs(diagonal[i + 1]);
    if (std::abs(beside[i]) <= std::max(kEpsilon * neighbours, kNegligible)) beside[i] = 0;
    return beside[i] == 0;
  };
  int64_t sweeps = kMostSweepsPerValue * std::ssize(diagonal);
  for (int64_t last = std::ssize(diagonal) - 1; last > 0;) {
    int64_t first = last;
    while (first > 0 && !splits_after(first - 1)) --first;
    if (first == last) {
      --last;
    } else if (sweeps-- == 0) {
      return false;
    } else {
      sweep(first, last);
    }
  }
  return true;
}

}  // namespace tenuto::numerics
