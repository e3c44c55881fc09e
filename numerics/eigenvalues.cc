// Reflectors bring the matrix to a real tridiagonal one, and rotations then wear away what lies
// beside its diagonal.

#include "numerics/eigenvalues.h"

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

// a = H^H a H in the lower triangle, where H = I - factor v v^H. With p = factor a v, that is
// a - v w^H - w v^H, for w = p - (conj(factor) v^H p / 2) v.
template <typename T>
void ReflectBothSides(const T* v, T factor, View<T> a, T* w) {
  if (factor == T(0)) return;
  const int64_t n = a.rows;
  std::fill_n(w, n, T(0));
  for (int64_t j = 0; j < n; ++j) {
    const T* const below = a.Column(j) + j + 1;
    w[j] = Times(factor, w[j] + (std::real(a(j, j)) * v[j]) + Dot(below, v + j + 1, n - j - 1));
    SubtractMultiple(w + j + 1, -v[j], below, n - j - 1);
  }
  SubtractMultiple(w, T(std::real(Times(Conj(factor), Dot(v, w, n))) / 2), v, n);
  // From the last column, which is still in the cache.
  for (int64_t j = n; j-- > 0;) {
    SubtractMultiple(&a(j, j), Conj(w[j]), v + j, n - j);
    SubtractMultiple(&a(j, j), Conj(v[j]), w + j, n - j);
  }
}

// The matrix z T z^T, where T has `diagonal`, and `beside` on both sides of it.
struct Tridiagonal {
  // One step of the QR algorithm, shifted by the eigenvalue of the last 2 x 2 block that is nearer
  // to its last element. The first rotation puts an element outside the three diagonals, and the
  // others chase it out at the bottom.
  void Sweep(int64_t first, int64_t last) {
    const double gap = (diagonal[last - 1] - diagonal[last]) / 2, link = beside[last - 1];
    const double shift =
        diagonal[last] - (link / (gap + std::copysign(std::hypot(gap, link), gap)) * link);
    double kept = diagonal[first] - shift, stray = beside[first];
    for (int64_t i = first; i < last; ++i) {
      const Rotation rotation(kept, stray);
      if (i > first) beside[i - 1] = rotation.length;
      // The rotation moves this much from one diagonal element to the other.
      const auto [length, cosine, sine] = rotation;
      const double mixed = (sine * (diagonal[i + 1] - diagonal[i])) + (2 * cosine * beside[i]);
      diagonal[i] += sine * mixed;
      diagonal[i + 1] -= sine * mixed;
      kept = beside[i] = (cosine * mixed) - beside[i];
      stray = 0;
      if (i + 1 < last) rotation.Apply(stray, beside[i + 1]);
      z.Rotate(rotation, i, i + 1);
    }
  }

  std::vector<double> diagonal, beside;
  RotatedIdentity z;
};

// Of a finite matrix with elements of at most about 1.
template <typename T>
void FindPairs(Matrix<T> a, Eigenpairs<T>& pairs) {
  const int64_t n = a.rows;
  Tridiagonal t = {std::vector<double>(n), std::vector<double>(n),
                   RotatedIdentity(pairs.vectors.columns)};
  std::vector<T> factors(n - 1), scratch(n);
  for (int64_t k = 0; k + 1 < n; ++k) {
    T* const v = &a(k + 1, k);
    factors[k] = MakeReflector(v, n - k - 1);
    t.beside[k] = std::real(std::exchange(v[0], 1));
    ReflectBothSides(v, factors[k], a.From(k + 1, k + 1), scratch.data());
  }
  for (int64_t k = 0; k < n; ++k) t.diagonal[k] = std::real(a(k, k));
  pairs.has_converged = SweepUntilDiagonal(
      t.diagonal, t.beside, [&](int64_t first, int64_t last) { t.Sweep(first, last); });

  std::vector<int64_t> order(n);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t i) { return std::pair(t.diagonal[i], i); });
  for (int64_t j = 0; j < n; ++j) pairs.values[j] = t.diagonal[order[j]];
  if (pairs.vectors.columns == 0) return;
  for (int64_t j = 0; j < n; ++j) t.z.CopyColumn(order[j], 1, pairs.vectors.Column(j));
  ApplyReflectors<T>(a.From(1, 0), factors, false, pairs.vectors.From(1, 0));
}

}  // namespace

template <typename T>
Eigenpairs<T> HermitianEigenpairs(Matrix<T> a, bool wants_vectors) {
  const int64_t n = a.rows;
  Eigenpairs<T> pairs = {std::vector<double>(n), Matrix<T>::Identity(n, wants_vectors ? n : 0)};
  for (int64_t j = 0; j < n; ++j) {
    std::fill_n(a.Column(j), j, T(0));
    a(j, j) = std::real(a(j, j));
  }
  const double largest = LargestPart(a);
  if (!std::isfinite(largest)) {
    std::ranges::fill(pairs.values, std::numeric_limits<double>::quiet_NaN());
    std::ranges::fill(pairs.vectors, std::numeric_limits<double>::quiet_NaN());
  } else if (largest > 0) {
    const double scale = ScaleNearOne(a, largest);
    FindPairs(std::move(a), pairs);
    for (double& value : pairs.values) value *= scale;
  }
  return pairs;
}

template Eigenpairs<double> HermitianEigenpairs(Matrix<double>, bool);
template Eigenpairs<Complex> HermitianEigenpairs(Matrix<Complex>, bool);

}  // namespace tenuto::numerics
