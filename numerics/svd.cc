// Golub and Kahan's method: reflectors bring the matrix to a real bidiagonal one, and rotations
// then wear away its superdiagonal. Eigen's SVD would take longer to compile than all of this
// folder.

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

namespace tenuto::numerics {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon() / 2;
// Beside a largest element of about 1. The square of anything larger is a normal number.
constexpr double kNegligible = 1e-150;
// A value usually takes two.
constexpr int64_t kMostSweepsPerValue = 60;

// It takes (x, y) to (length, 0).
struct Rotation {
  Rotation(double x, double y) : length(std::sqrt((x * x) + (y * y))) {
    if (length < kNegligible) length = std::hypot(x, y);
    if (length == 0) return;
    cosine = x / length;
    sine = y / length;
  }

  void Apply(double& x, double& y) const {
    const double turned = (cosine * x) + (sine * y);
    y = (cosine * y) - (sine * x);
    x = turned;
  }
  void ApplyToColumns(View<double> a, int64_t first, int64_t second) const {
    double* __restrict const x = a.Column(first);
    double* __restrict const y = a.Column(second);
    for (int64_t i = 0; i < a.rows; ++i) Apply(x[i], y[i]);
  }

  double length, cosine = 1, sine = 0;
};

// The matrix u B v^T, where B has `diagonal`, and `above` beside it. Without vectors, u and v have
// no rows.
struct Bidiagonal {
  Bidiagonal(int64_t n, bool has_vectors)
      : diagonal(n),
        above(n),
        u(Matrix<double>::Identity(has_vectors ? n : 0, n)),
        v(Matrix<double>::Identity(has_vectors ? n : 0, n)) {}

  bool Diagonalize() {
    int64_t sweeps = kMostSweepsPerValue * std::ssize(diagonal);
    for (int64_t last = std::ssize(diagonal) - 1; last > 0;) {
      int64_t first = last;
      while (first > 0 && !SplitsAfter(first - 1)) --first;
      if (first == last) {
        --last;
      } else if (sweeps-- == 0) {
        return false;
      } else if (!SplitAtZero(first, last)) {
        Sweep(first, last);
      }
    }
    return true;
  }

  bool SplitsAfter(int64_t i) {
    const double beside = std::abs(diagonal[i]) + std::abs(diagonal[i + 1]);
    if (std::abs(above[i]) <= std::max(kEpsilon * beside, kNegligible)) above[i] = 0;
    return above[i] == 0;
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
      rotation.ApplyToColumns(clears_row ? u : v, i, zero);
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
      right.ApplyToColumns(v, i, i + 1);

      const Rotation left(diagonal[i], stray);
      diagonal[i] = left.length;
      left.Apply(above[i], diagonal[i + 1]);
      left.ApplyToColumns(u, i, i + 1);
      kept = above[i];
      stray = 0;
      if (i + 1 < last) left.Apply(stray, above[i + 1]);
    }
  }

  std::vector<double> diagonal, above;
  Matrix<double> u, v;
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
    for (int64_t i = 0; i < b.u.rows; ++i) {
      svd.u(i, j) = b.u(i, order[j]);
      svd.v(i, j) = value < 0 ? -b.v(i, order[j]) : b.v(i, order[j]);
    }
  }
  if (!has_vectors) return;
  ApplyReflectors<T>(a, column_factors, false, svd.u);
  ApplyReflectors<T>(row_reflectors, row_factors, false, svd.v.From(1, 0));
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
    // A power of two changes no digit.
    const double scale = std::ldexp(1.0, std::ilogb(largest));
    for (T& element : a) element /= scale;
    FactorTall(std::move(a), svd);
    for (double& value : svd.values) value *= scale;
  }
  return svd;
}

template Svd<double> FactorSvd(Matrix<double>, SingularVectors);
template Svd<Complex> FactorSvd(Matrix<Complex>, SingularVectors);

}  // namespace tenuto::numerics
