#pragma once

// Gaussian elimination, in place and with LAPACK's choice of pivots.

#include <cstdint>
#include <span>

#include "numerics/matrix.h"

namespace tenuto::numerics {

struct Triangle {
  bool is_upper, has_unit_diagonal;
};

// b = a^-1 b. It reads only that triangle of a.
template <typename T>
void SolveTriangular(View<T> a, Triangle triangle, View<T> b);

// P a = L U, where row i was swapped with row pivots[i], counting from 0.
template <typename T>
void FactorLu(View<T> a, std::span<int64_t> pivots);

// a = L L^H, in the lower triangle. Gives 0, or the order of the first minor that is not positive.
template <typename T>
int64_t FactorCholesky(View<T> a);

}  // namespace tenuto::numerics
