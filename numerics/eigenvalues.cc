#include "numerics/eigenvalues.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <vector>

namespace tenuto::numerics {
namespace {

template <typename T>
Eigen::MatrixX<T> ToEigen(View<T> a) {
  Eigen::MatrixX<T> copy(a.rows, a.columns);
  std::copy_n(a.data, copy.size(), copy.data());
  return copy;
}

template <typename Solver, typename T>
void TakeResults(const Solver& solver, Eigenpairs<T>& pairs) {
  pairs.has_converged = solver.info() == Eigen::Success;
  if (!pairs.has_converged) return;
  std::copy_n(solver.eigenvalues().data(), pairs.values.size(), pairs.values.data());
  if (pairs.vectors.columns == 0) return;
  const auto& vectors = solver.eigenvectors();
  std::copy_n(vectors.data(), vectors.size(), pairs.vectors.data);
}

}  // namespace

template <typename T>
Eigenpairs<T> HermitianEigenpairs(Matrix<T> a, bool wants_vectors) {
  const int64_t n = a.rows;
  Eigenpairs<T> pairs = {std::vector<double>(n), Matrix<T>(n, wants_vectors ? n : 0)};
  for (int64_t j = 0; j < n; ++j) {
    std::fill_n(a.Column(j), j, T(0));
    a(j, j) = std::real(a(j, j));
  }
  if (!std::isfinite(LargestPart(a))) {
    std::ranges::fill(pairs.values, std::numeric_limits<double>::quiet_NaN());
    std::ranges::fill(pairs.vectors, std::numeric_limits<double>::quiet_NaN());
  } else if (n > 0) {
    const int options = wants_vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly;
    TakeResults(Eigen::SelfAdjointEigenSolver<Eigen::MatrixX<T>>(ToEigen(a), options), pairs);
  }
  return pairs;
}

template Eigenpairs<double> HermitianEigenpairs(Matrix<double>, bool);
template Eigenpairs<Complex> HermitianEigenpairs(Matrix<Complex>, bool);

}  // namespace tenuto::numerics
