#pragma once

#include <vector>

#include "numerics/matrix.h"

namespace tenuto::numerics {

// Each column of `vectors` has length 1. If they are not wanted, there are no columns.
template <typename T>
struct Eigenpairs {
  std::vector<double> values;
  Matrix<T> vectors;
  bool has_converged = true;
};

// Of the Hermitian matrix with that lower triangle. The values ascend. A triangle that is not
// finite gives NaN.
template <typename T>
Eigenpairs<T> HermitianEigenpairs(Matrix<T> a, bool wants_vectors);

}  // namespace tenuto::numerics
