#pragma once

#include "numerics/matrix.h"

namespace tenuto::numerics {

// The exponential of a square matrix. One that is not finite gives NaN.
template <typename T>
Matrix<T> Exponential(Matrix<T> a);

}  // namespace tenuto::numerics
