// Each function halves its matrix until it is small, so that most of the work is matrix products.

#include "numerics/elimination.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <span>
#include <utility>

#include "numerics/product.h"
#include "numerics/tasks.h"

namespace tenuto::numerics {
namespace {

constexpr int64_t kSmall = 16;

// About half of more than kSmall, in whole tiles of a product where that is possible.
int64_t Half(int64_t n) {
  const int64_t unit = n > 2 * kSmall ? 2 * kSmall : kSmall;
  return (n + unit) / (2 * unit) * unit;
}

// How many right-hand sides are solved together.
constexpr int64_t kSidesAtOnce = 96;

template <typename T>
void Substitute(View<T> a, Triangle triangle, T* x) {
  const int64_t n = a.rows;
  for (int64_t step = 0; step < n; ++step) {
    const int64_t i = triangle.is_upper ? n - 1 - step : step;
    if (!triangle.has_unit_diagonal) x[i] /= a(i, i);
    const int64_t first = triangle.is_upper ? 0 : i + 1;
    SubtractMultiple(x + first, x[i], a.Column(i) + first, n - 1 - step);
  }
}

// The same for many sides, which are turned so that vectors run across them.
template <typename T>
void SubstituteAcross(View<T> a, Triangle triangle, View<T> b) {
  const int64_t n = a.rows;
  T rows[kSmall][kSidesAtOnce];
  VisitInStrips(n, b.columns, [&](int64_t i, int64_t j) { rows[i][j] = b(i, j); });
  for (int64_t step = 0; step < n; ++step) {
    const int64_t i = triangle.is_upper ? n - 1 - step : step;
    if (const T divisor = a(i, i); !triangle.has_unit_diagonal) {
      for (int64_t j = 0; j < b.columns; ++j) rows[i][j] /= divisor;
    }
    const int64_t first = triangle.is_upper ? 0 : i + 1;
    for (int64_t k = first; k < first + n - 1 - step; ++k)
      SubtractMultiple(rows[k], a(k, i), rows[i], b.columns);
  }
  VisitInStrips(n, b.columns, [&](int64_t i, int64_t j) { b(i, j) = rows[i][j]; });
}

template <typename T>
void SolveFewSides(View<T> a, Triangle triangle, View<T> b) {
  const int64_t n = a.rows;
  if (n <= kSmall) {
    if (b.columns >= VectorLoops::kWidest) return SubstituteAcross(a, triangle, b);
    for (int64_t j = 0; j < b.columns; ++j) Substitute(a, triangle, b.Column(j));
    return;
  }
  // The rows that are solved first, and those that depend on them.
  const int64_t count = Half(n), rest = n - count;
  const int64_t first = triangle.is_upper ? rest : 0, second = triangle.is_upper ? 0 : count;
  const View<T> known = b.Block(first, 0, count, b.columns);
  const View<T> unknown = b.Block(second, 0, rest, b.columns);
  SolveFewSides(a.Block(first, first, count, count), triangle, known);
  AddProduct(unknown, -1, a.Block(second, first, rest, count), known);
  SolveFewSides(a.Block(second, second, rest, rest), triangle, unknown);
}

template <typename T>
void SwapRows(View<T> a, std::span<const int64_t> pivots) {
  constexpr int64_t kSwapCost = 32;
  const int64_t work = kSwapCost * a.columns * std::ssize(pivots);
  ForEachPart(a.columns, kSidesAtOnce, work, [&](int64_t first, int64_t columns) {
    for (int64_t j = first; j < first + columns; ++j) {
      for (int64_t i = 0; i < std::ssize(pivots); ++i) std::swap(a(i, j), a(pivots[i], j));
    }
  });
}

template <typename T>
void FactorSmallLu(View<T> a, std::span<int64_t> pivots) {
  const auto weight = [](T x) { return std::abs(std::real(x)) + std::abs(std::imag(x)); };
  for (int64_t k = 0; k < std::ssize(pivots); ++k) {
    int64_t best = k;
    double heaviest = weight(a(k, k));
    for (int64_t i = k + 1; i < a.rows; ++i) {
      if (!(weight(a(i, k)) > heaviest)) continue;
      best = i;
      heaviest = weight(a(i, k));
    }
    pivots[k] = best;
    for (int64_t j = 0; j < a.columns; ++j) std::swap(a(k, j), a(best, j));
    if (const T pivot = a(k, k); pivot != T(0)) {
      for (int64_t i = k + 1; i < a.rows; ++i) a(i, k) /= pivot;
    }
    for (int64_t j = k + 1; j < a.columns; ++j) {
      SubtractMultiple(a.Column(j) + k + 1, a(k, j), a.Column(k) + k + 1, a.rows - k - 1);
    }
  }
}

template <typename T>
int64_t FactorSmallCholesky(View<T> a) {
  for (int64_t j = 0; j < a.columns; ++j) {
    for (int64_t k = 0; k < j; ++k) SubtractMultiple(&a(j, j), Conj(a(j, k)), &a(j, k), a.rows - j);
    const double square = std::real(a(j, j));
    if (!(square > 0)) return j + 1;
    const double root = std::sqrt(square);
    a(j, j) = root;
    for (int64_t i = j + 1; i < a.rows; ++i) a(i, j) /= root;
  }
  return 0;
}

// c -= a b, except for most of what lies above the diagonal. c is at least as tall as it is wide.
template <typename T>
void SubtractFromLower(View<T> c, View<T> a, View<T> b) {
  const int64_t work = c.rows * c.columns * a.columns;
  ForEachPart(c.columns, kSidesAtOnce, work, [&](int64_t first, int64_t columns) {
    AddProduct(c.Block(first, first, c.rows - first, columns), -1, a.From(first, 0),
               b.Block(0, first, b.rows, columns));
  });
}

}  // namespace

template <typename T>
void SolveTriangular(View<T> a, Triangle triangle, View<T> b) {
  ForEachPart(b.columns, kSidesAtOnce, a.rows * a.rows * b.columns,
              [&](int64_t first, int64_t columns) {
                SolveFewSides(a, triangle, b.Block(0, first, b.rows, columns));
              });
}

template <typename T>
void FactorLu(View<T> a, std::span<int64_t> pivots) {
  if (std::ssize(pivots) <= kSmall) return FactorSmallLu(a, pivots);
  const int64_t half = Half(std::ssize(pivots));
  const std::span<int64_t> early = pivots.first(half), late = pivots.subspan(half);
  const View<T> below = a.Block(half, 0, a.rows - half, half);
  const View<T> beside = a.Block(0, half, half, a.columns - half);
  FactorLu(a.Block(0, 0, a.rows, half), early);
  SwapRows(a.From(0, half), early);
  SolveTriangular(a.Block(0, 0, half, half), {.is_upper = false, .has_unit_diagonal = true},
                  beside);
  AddProduct(a.From(half, half), -1, below, beside);
  FactorLu(a.From(half, half), late);
  SwapRows(below, late);
  for (int64_t& pivot : late) pivot += half;
}

// Its halves are the first columns of a larger matrix, with all of their rows.
template <typename T>
int64_t FactorCholesky(View<T> a) {
  if (a.columns <= kSmall) return FactorSmallCholesky(a);
  const int64_t half = Half(a.columns);
  if (const int64_t failed = FactorCholesky(a.Block(0, 0, a.rows, half))) return failed;
  SubtractFromLower<T>(a.From(half, half), a.Block(half, 0, a.rows - half, half),
                       Adjoint(a.Block(half, 0, a.columns - half, half)));
  const int64_t failed = FactorCholesky(a.From(half, half));
  return failed == 0 ? 0 : half + failed;
}

template void SolveTriangular(View<double>, Triangle, View<double>);
template void SolveTriangular(View<Complex>, Triangle, View<Complex>);
template void FactorLu(View<double>, std::span<int64_t>);
template void FactorLu(View<Complex>, std::span<int64_t>);
template int64_t FactorCholesky(View<double>);
template int64_t FactorCholesky(View<Complex>);

}  // namespace tenuto::numerics
