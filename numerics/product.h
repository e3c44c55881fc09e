#pragma once

#include "numerics/matrix.h"

namespace tenuto::numerics {

// c += factor * a * b.
template <typename T>
void AddProduct(View<T> c, double factor, View<T> a, View<T> b,
                const VectorLoops& loops = BestLoops());

template <typename T>
Matrix<T> Product(View<T> a, View<T> b) {
  Matrix<T> product(a.rows, b.columns);
  AddProduct<T>(product, 1, a, b);
  return product;
}

}  // namespace tenuto::numerics
