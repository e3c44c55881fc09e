#pragma once

#include <cstdint>
#include <vector>

#include "numerics/matrix.h"

namespace tenuto::numerics {

enum class SingularVectors : uint8_t { kNone, kThin, kFull };

// a = u diag(values) v^H, with the values in descending order.
template <typename T>
struct Svd {
  std::vector<double> values;
  Matrix<T> u, v;
  bool has_converged = true;
};

// A matrix that is not finite gives NaN. With a NaN in it, it has not converged either.
template <typename T>
Svd<T> FactorSvd(Matrix<T> a, SingularVectors wanted);

}  // namespace tenuto::numerics
