// Golub and Kahan's method: reflectors bring the matrix to a real bidiagonal one, and rotations
// then wear away its superdiagonal.

#include "numerics/svd.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "numerics/reflectors.h"
#include "numerics/rotations.h"

namespace tenuto::numerics {
namespace {

// The matrix u B v^T, where B has `diagonal`, and `above` beside it.
struct Bidiagonal {
  Bidiagonal(int64_t n, bool has_vectors)
      : diagonal(n), above(n), u(has_vectors ? n : 0), v(has_vectors ? n : 0) {}

  bool Diagonalize() {
    return SweepUntilDiagonal(diagonal, above, [&](int64_t first, int64_t last) {
      if (!SplitAtZero(first, last)) Sweep(first, last);
    });
  }

  // A sweep would not get past a zero on the diagonal. Rotations clear the rest of its row instead,
  // or for the last one its column.
  bool SplitAtZero(int64_t first, int64_t last) {
    double largest = 0;
    for (int64_t i = first; i < last; ++i) {
      largest = std::max({largest, std::abs(diagonal[i]), std::abs(above[i])});
    }
    int64_t zero = last;
    while (zero >= first && std::abs(diagonal[zero]) > kEpsilon * largest) --zero;
    if (zero < first) return false;
    diagonal[zero] = 0;
    const bool clears_row = zero < last;
    double stray = std::exchange(above[clears_row ? zero : zero - 1], 0);
    const int64_t step = clears_row ? 1 : -1, end = clears_row ? last : first;
    for (int64_t i = zero + step;; i += step) {
      const Rotation rotation(diagonal[i], stray);
      diagonal[i] = rotation.length;
      (clears_row ? u : v).Rotate(rotation, i, zero);
      if (i == end) return true;
      stray = 0;
      rotation.Apply(above[clears_row ? i : i - 1], stray);
    }
  }

  // The smaller singular value of the last 2 x 2 block [[f, g], [0, h]]. The sum and the difference
  // of the two values are hypot(|f| + |h|, g) and hypot(|f| - |h|, g), and their product is |f h|.
  double Shift(int64_t last) const {
    const double f = std::abs(diagonal[last - 1]), g = above[last - 1],
                 h = std::abs(diagonal[last]);
    return 2 * f / (std::hypot(f + h, g) + std::hypot(f - h, g)) * h;
  }

  // One step of the QR algorithm on B^T B - shift^2, without forming it. The first rotation puts an
  // element outside the two diagonals, and the others chase it out at the bottom.
  void Sweep(int64_t first, int64_t last) {
    const double shift = Shift(last), head = diagonal[first];
    double kept = (head - shift) * (1 + (shift / head)), stray = above[first];
    for (int64_t i = first; i < last; ++i) {
      const Rotation right(kept, stray);
      if (i > first) above[i - 1] = right.length;
      right.Apply(diagonal[i], above[i]);
      stray = 0;
      right.Apply(stray, diagonal[i + 1]);
      v.Rotate(right, i, i + 1);

      const Rotation left(diagonal[i], stray);
      diagonal[i] = left.length;
      left.Apply(above[i], diagonal[i + 1]);
      u.Rotate(left, i, i + 1);
      kept = above[i];
      stray = 0;
      if (i + 1 < last) left.Apply(stray, above[i + 1]);
    }
  }

  std::vector<double> diagonal, above;
  RotatedIdentity u, v;
};

// Of a finite matrix with at least as many rows as columns, and elements of at most about 1.
template <typename T>
void FactorTall(Matrix<T> a, Svd<T>& svd) {
  const int64_t n = a.columns;
  const bool has_vectors = svd.u.columns > 0;
  Bidiagonal b(n, has_vectors);
  const Matrix<T> row_reflectors(n - 1, n - 1);
  std::vector<T> column_factors(n), row_factors(n - 1);
  for (int64_t k = 0; k < n; ++k) {
    column_factors[k] = MakeReflector(&a(k, k), a.rows - k);
    b.diagonal[k] = std::real(a(k, k));
    if (k + 1 == n) break;
    ReflectColumns(&a(k, k), Conj(column_factors[k]), a.From(k, k + 1));
    T* const row = &row_reflectors(k, k);
    for (int64_t j = k + 1; j < n; ++j) row[j - k - 1] = Conj(a(k, j));
    row_factors[k] = MakeReflector(row, n - k - 1);
    b.above[k] = std::real(row[0]);
    ReflectRows(row, row_factors[k], a.From(k + 1, k + 1));
  }
  svd.has_converged = b.Diagonalize();

  std::vector<int64_t> order(n);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t i) { return std::pair(-std::abs(b.diagonal[i]), i); });
  for (int64_t j = 0; j < n; ++j) {
    const double value = b.diagonal[order[j]];
    svd.values[j] = std::abs(value);
    if (!has_vectors) continue;
    b.u.CopyColumn(order[j], 1, svd.u.Column(j));
    b.v.CopyColumn(order[j], value < 0 ? -1 : 1, svd.v.Column(j));
  }
  if (!has_vectors) return;
  ApplyReflectors<T>(a, column_factors, false,
                     svd.u.Block(0, 0, a.rows, std::min(a.rows, svd.u.columns)));
  ApplyReflectors<T>(row_reflectors, row_factors, false, svd.v.From(1, 0));
}

// A QR factorisation is mostly matrix products, and leaves only a square for the slower method.
template <typename T>
void FactorVeryTall(Matrix<T> a, Svd<T>& svd) {
  std::vector<T> factors(a.columns);
  FactorQr<T>(a, factors);
  Matrix<T> triangle(a.columns, a.columns);
  for (int64_t j = 0; j < a.columns; ++j) std::copy_n(a.Column(j), j + 1, triangle.Column(j));
  FactorTall(std::move(triangle), svd);
  ApplyReflectors<T>(a, factors, false, svd.u);
}

}  // namespace

template <typename T>
Svd<T> FactorSvd(Matrix<T> a, SingularVectors wanted) {
  if (a.rows < a.columns) {
    Svd<T> svd = FactorSvd(Adjoint(a), wanted);
    std::swap(svd.u, svd.v);
    return svd;
  }
  const int64_t n = a.columns, kept = wanted == SingularVectors::kNone ? 0 : n;
  Svd<T> svd = {std::vector<double>(n),
                Matrix<T>::Identity(a.rows, wanted == SingularVectors::kFull ? a.rows : kept),
                Matrix<T>::Identity(n, kept)};
  const double largest = LargestPart(a);
  if (!std::isfinite(largest)) {
    constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
    std::ranges::fill(svd.values, kNan);
    for (Matrix<T>* vectors : {&svd.u, &svd.v}) std::ranges::fill(*vectors, kNan);
    svd.has_converged = !std::isnan(largest);
  } else if (largest > 0) {
    constexpr int64_t kFewestForQr = 48;
    const double scale = ScaleNearOne(a, largest);
    const auto factor = n >= kFewestForQr && a.rows >= 2 * n ? FactorVeryTall<T> : FactorTall<T>;
    factor(std::move(a), svd);
    for (double& value : svd.values) value *= scale;
  }
  return svd;
}

template Svd<double> FactorSvd(Matrix<double>, SingularVectors);
template Svd<Complex> FactorSvd(Matrix<Complex>, SingularVectors);

}  // namespace tenuto::numerics
