#include "numerics/reflectors.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <span>
#include <vector>

#include "numerics/product.h"

namespace tenuto::numerics {
namespace {

// How many reflectors are applied together, as matrix products.
constexpr int64_t kPanel = 32;

template <typename T>
double Norm(T* x, int64_t count) {
  constexpr double kSafe = 1e140;
  const double plain = std::sqrt(std::real(Dot(x, x, count)));
  if (plain > 1 / kSafe && plain < kSafe) return plain;
  // The squares may have overflowed or vanished.
  const double largest = LargestPart(View<T>{x, count, 1, count});
  if (largest == 0 || !std::isfinite(largest)) return largest;
  double sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += std::norm(x[i] / largest);
  return largest * std::sqrt(sum);
}

// The product of some reflectors is I - V T V^H, with an upper triangular T. Adding one more, with
// v and a factor f, adds the column (-f T V^H v, f) to T.
template <typename T>
void ApplyPanel(View<T> reflectors, std::span<const T> factors, bool is_adjoint, View<T> c) {
  const int64_t count = std::ssize(factors);
  if (count < kPanel / 2 || c.columns < kPanel / 2) {
    for (int64_t step = 0; step < count; ++step) {
      const int64_t k = is_adjoint ? step : count - 1 - step;
      ReflectColumns(&reflectors(k, k), is_adjoint ? Conj(factors[k]) : factors[k], c.From(k, 0));
    }
    return;
  }
  const Matrix<T> v = Matrix<T>::Identity(c.rows, count);
  for (int64_t k = 0; k < count; ++k) {
    std::copy(reflectors.Column(k) + k + 1, reflectors.Column(k) + c.rows, v.Column(k) + k + 1);
  }
  const Matrix<T> v_adjoint = Adjoint(v), overlaps = Product(v_adjoint, v);
  Matrix<T> t(count, count);
  for (int64_t k = 0; k < count; ++k) {
    for (int64_t j = 0; j < k; ++j) {
      SubtractMultiple(t.Column(k), Times(factors[k], overlaps(j, k)), t.Column(j), j + 1);
    }
    t(k, k) = factors[k];
  }
  if (is_adjoint) t = Adjoint(t);
  AddProduct<T>(c, -1, v, Product(t, Product(v_adjoint, c)));
}

}  // namespace

template <typename T>
T MakeReflector(T* x, int64_t count) {
  const T first = x[0];
  const double rest = Norm(x + 1, count - 1);
  if (rest == 0 && std::imag(first) == 0) return 0;
  // The sign opposite to the first element's keeps `first - image` from cancelling.
  const double image = -std::copysign(std::hypot(std::abs(first), rest), std::real(first));
  if (std::abs(image) < 1 / kLift) {
    for (int64_t i = 0; i < count; ++i) x[i] *= kLift;
    const T factor = MakeReflector(x, count);
    x[0] /= kLift;
    return factor;
  }
  for (int64_t i = 1; i < count; ++i) x[i] /= first - image;
  x[0] = image;
  return (image - first) / image;
}

template <typename T>
void ReflectColumns(const T* v, T factor, View<T> c) {
  if (factor == T(0)) return;
  for (int64_t j = 0; j < c.columns; ++j) {
    T* const column = c.Column(j);
    const T along = Times(factor, column[0] + Dot(v + 1, column + 1, c.rows - 1));
    column[0] -= along;
    SubtractMultiple(column + 1, along, v + 1, c.rows - 1);
  }
}

template <typename T>
void ReflectRows(const T* v, T factor, View<T> c) {
  if (factor == T(0) || c.rows == 0) return;
  std::vector<T> along(c.Column(0), c.Column(0) + c.rows);
  for (int64_t j = 1; j < c.columns; ++j)
    SubtractMultiple(along.data(), -v[j], c.Column(j), c.rows);
  for (int64_t j = 0; j < c.columns; ++j) {
    SubtractMultiple(c.Column(j), j == 0 ? factor : Times(factor, Conj(v[j])), along.data(),
                     c.rows);
  }
}

template <typename T>
void FactorQr(View<T> a, std::span<T> factors) {
  for (int64_t start = 0; start < std::ssize(factors); start += kPanel) {
    const int64_t count = std::min(kPanel, std::ssize(factors) - start);
    const View<T> panel = a.Block(start, start, a.rows - start, count);
    for (int64_t k = 0; k < count; ++k) {
      factors[start + k] = MakeReflector(&panel(k, k), panel.rows - k);
      ReflectColumns(&panel(k, k), Conj(factors[start + k]), panel.From(k, k + 1));
    }
    ApplyPanel<T>(panel, factors.subspan(start, count), true, a.From(start, start + count));
  }
}

template <typename T>
void ApplyReflectors(View<T> reflectors, std::span<const T> factors, bool is_adjoint, View<T> c) {
  const int64_t panels = (std::ssize(factors) + kPanel - 1) / kPanel;
  for (int64_t step = 0; step < panels; ++step) {
    const int64_t start = kPanel * (is_adjoint ? step : panels - 1 - step);
    const int64_t count = std::min(kPanel, std::ssize(factors) - start);
    ApplyPanel(reflectors.From(start, start), factors.subspan(start, count), is_adjoint,
               c.From(start, 0));
  }
}

#define TENUTO_INSTANTIATE(T)                         \
  template T MakeReflector(T*, int64_t);              \
  template void ReflectColumns(const T*, T, View<T>); \
  template void ReflectRows(const T*, T, View<T>);    \
  template void FactorQr(View<T>, std::span<T>);      \
  template void ApplyReflectors(View<T>, std::span<const T>, bool, View<T>);
TENUTO_INSTANTIATE(double)
TENUTO_INSTANTIATE(Complex)
#undef TENUTO_INSTANTIATE

}  // namespace tenuto::numerics
