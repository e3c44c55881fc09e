// exp(A) is exp(A / 2^s) squared s times, and for a small matrix Taylor's series is quick.

#include "numerics/exponential.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "numerics/product.h"

namespace tenuto::numerics {
namespace {

// The series has kRun * kRuns terms. For a norm below 2, the rest is below 2^25 / 25!, or 2e-18.
constexpr int kRun = 5, kRuns = 5;

// The largest sum of magnitudes in a column.
template <typename T>
double OneNorm(View<T> a) {
  double norm = 0;
  for (int64_t j = 0; j < a.columns; ++j) {
    double sum = 0;
    for (int64_t i = 0; i < a.rows; ++i) sum += std::abs(a(i, j));
    if (sum > norm || std::isnan(sum)) norm = sum;
  }
  return norm;
}

// Horner's rule in A^kRun, whose coefficients are runs of the series, takes few products.
template <typename T>
Matrix<T> Series(View<T> a) {
  const int64_t n = a.rows;
  std::vector<Matrix<T>> powers;
  powers.push_back(Matrix<T>::Identity(n, n));
  while (std::ssize(powers) <= kRun) powers.push_back(Product(powers.back(), a));
  double factorials[kRun * kRuns] = {1};
  for (int k = 1; k < kRun * kRuns; ++k) factorials[k] = factorials[k - 1] * k;
  Matrix<T> sum(n, n);
  for (int k = (kRun * kRuns) - 1; k >= 0; --k) {
    SubtractMultiple(sum.data, T(-1 / factorials[k]), powers[k % kRun].data, n * n);
    if (k > 0 && k % kRun == 0) sum = Product(sum, powers[kRun]);
  }
  return sum;
}

}  // namespace

template <typename T>
Matrix<T> Exponential(Matrix<T> a) {
  if (a.rows == 1) {
    a(0, 0) = std::exp(a(0, 0));
    return a;
  }
  const double norm = OneNorm(a);
  if (!std::isfinite(norm)) {
    std::ranges::fill(a, std::numeric_limits<double>::quiet_NaN());
    return a;
  }
  const int squarings = norm < 1 ? 0 : std::ilogb(norm);
  const double scale = std::ldexp(1.0, squarings);
  for (T& element : a) element /= scale;
  Matrix<T> result = Series(a);
  for (int i = 0; i < squarings; ++i) result = Product(result, result);
  return result;
}

template Matrix<double> Exponential(Matrix<double>);
template Matrix<Complex> Exponential(Matrix<Complex>);

}  // namespace tenuto::numerics
