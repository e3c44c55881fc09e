#include "numerics/matrix.h"

#include <Eigen/Core>

namespace tenuto::numerics {
namespace {

template <typename T>
auto Mapped(View<T> a) {
  return Eigen::Map<Eigen::MatrixX<T>, Eigen::Unaligned, Eigen::OuterStride<>>(
      a.data, a.rows, a.columns, Eigen::OuterStride<>(a.stride));
}

template <typename T>
void Accumulate(View<T> c, double factor, View<T> a, View<T> b) {
  if (c.rows == 0 || c.columns == 0 || a.columns == 0) return;
  Mapped(c).noalias() += T(factor) * Mapped(a) * Mapped(b);
}

}  // namespace

void AddProduct(View<double> c, double factor, View<double> a, View<double> b) {
  Accumulate(c, factor, a, b);
}

void AddProduct(View<Complex> c, double factor, View<Complex> a, View<Complex> b) {
  Accumulate(c, factor, a, b);
}

}  // namespace tenuto::numerics
