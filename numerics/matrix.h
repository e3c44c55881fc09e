#pragma once

// Column-major matrices of double or Complex, for the factorisations to work in.

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "numerics/vector_loops.h"

namespace tenuto::numerics {

using Complex = std::complex<double>;

// A direction is found from numbers below 1 / kLift after multiplying them by it. Near the
// subnormals it would have too few digits, and the factors would not be orthogonal.
inline constexpr double kLift = 0x1p600;

template <typename T>
inline constexpr int64_t kParts = std::is_same_v<T, double> ? 1 : 2;  // a complex number has two

inline double Conj(double x) { return x; }
inline Complex Conj(Complex z) { return std::conj(z); }
// The product without the call that std::complex makes to recover infinities.
inline double Times(double a, double b) { return a * b; }
template <typename T>
std::complex<T> Times(std::complex<T> a, std::complex<T> b) {
  return {(a.real() * b.real()) - (a.imag() * b.imag()),
          (a.real() * b.imag()) + (a.imag() * b.real())};
}

// A block of a matrix that something else owns.
template <typename T>
struct View {
  T* data;
  int64_t rows, columns, stride;

  T& operator()(int64_t row, int64_t column) const { return data[row + (column * stride)]; }
  T* Column(int64_t column) const { return data + (column * stride); }
  View Block(int64_t row, int64_t column, int64_t height, int64_t width) const {
    return {height > 0 && width > 0 ? &(*this)(row, column) : data, height, width,
            height > 0 ? stride : 0};
  }
  // From this element to the bottom right corner.
  View From(int64_t row, int64_t column) const {
    return Block(row, column, rows - row, columns - column);
  }
};

// It starts as zeros.
template <typename T>
class Matrix : public View<T> {
 public:
  Matrix(int64_t rows, int64_t columns)
      : View<T>{nullptr, rows, columns, rows}, elements_(rows * columns) {
    this->data = elements_.data();
  }
  Matrix(Matrix&&) noexcept = default;
  Matrix& operator=(Matrix&&) noexcept = default;

  static Matrix Identity(int64_t rows, int64_t columns) {
    Matrix identity(rows, columns);
    for (int64_t i = 0; i < rows && i < columns; ++i) identity(i, i) = 1;
    return identity;
  }

  auto begin() { return elements_.begin(); }
  auto end() { return elements_.end(); }

 private:
  std::vector<T> elements_;
};

// Calls `visit(row, column)` a few columns at a time. That keeps a transposition in the cache, even
// where a stride is a power of two.
void VisitInStrips(int64_t rows, int64_t columns, const auto& visit) {
  constexpr int64_t kSide = 8, kHeight = 64;
  for (int64_t top = 0; top < rows; top += kHeight) {
    for (int64_t left = 0; left < columns; left += kSide) {
      for (int64_t i = top; i < std::min(rows, top + kHeight); ++i) {
        for (int64_t j = left; j < std::min(columns, left + kSide); ++j) visit(i, j);
      }
    }
  }
}

// The conjugate transpose.
template <typename T>
Matrix<T> Adjoint(View<T> a) {
  Matrix<T> adjoint(a.columns, a.rows);
  VisitInStrips(a.rows, a.columns, [&](int64_t i, int64_t j) { adjoint(j, i) = Conj(a(i, j)); });
  return adjoint;
}

// The largest magnitude of any real or imaginary part, or NaN if there is one.
template <typename T>
double LargestPart(View<T> a) {
  double largest = 0;
  for (int64_t j = 0; j < a.columns; ++j) {
    for (int64_t i = 0; i < a.rows; ++i) {
      for (const double part : {std::abs(std::real(a(i, j))), std::abs(std::imag(a(i, j)))}) {
        if (part > largest || std::isnan(part)) largest = part;
      }
    }
  }
  return largest;
}

// Divides a finite matrix by the power of two that brings that largest part near 1, and gives it.
// No digit changes.
template <typename T>
double ScaleNearOne(Matrix<T>& a, double largest) {
  const double scale = std::ldexp(1.0, std::ilogb(largest));
  for (T& element : a) element /= scale;
  return scale;
}

// y -= factor * x, over `count` elements.
template <typename T>
void SubtractMultiple(T* __restrict y, T factor, const T* __restrict x, int64_t count) {
  if constexpr (kParts<T> == 1) {
    if (count >= VectorLoops::kWidest) return BestLoops().subtract_multiple(y, factor, x, count);
  }
  for (int64_t i = 0; i < count; ++i) y[i] -= Times(factor, x[i]);
}

// The sum of conj(x) y.
template <typename T>
T Dot(const T* x, const T* y, int64_t count) {
  if constexpr (kParts<T> == 1) {
    if (count >= VectorLoops::kWidest) return BestLoops().dot(x, y, count);
  }
  // Four sums side by side round less than one, and do not wait for each other.
  T sums[4] = {};
  int64_t i = 0;
  for (; i + 4 <= count; i += 4) {
    for (int lane = 0; lane < 4; ++lane) sums[lane] += Times(Conj(x[i + lane]), y[i + lane]);
  }
  for (; i < count; ++i) sums[0] += Times(Conj(x[i]), y[i]);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

}  // namespace tenuto::numerics
