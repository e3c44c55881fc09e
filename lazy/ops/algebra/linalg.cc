// The public ops on real matrices, and their gradients.

#include <cstdint>
#include <string_view>
#include <tuple>
#include <utility>

#include "lazy/ops/algebra/factorisations.h"
#include "lazy/ops/support/value_checks.h"

namespace tenuto {
namespace {

using lazy::Derivation;
using lazy::Gradients;

Numbers Given(const Tensor& a) { return Numbers::OfReal(Detached(a)); }

Tensor Turned(const Tensor& a) { return Transposed(a, -2, -1); }

// `value`, whose gradient for `a` is `rule(a, the value's gradient)`.
template <typename Rule>
Tensor Differentiated(const Tensor& value, const Tensor& a, Rule rule) {
  if (!lazy::NeedsGradient(a)) return value;
  return lazy::WithRule(value, {&a}, [rule](const Derivation& op, const Tensor& g) {
    return Gradients{rule(op.Value(0), g)};
  });
}

Tensor WithNoGradient(const Numbers& value, const Tensor& a, const char* what) {
  return Differentiated(value.Real(), a, [what](const Tensor&, const Tensor&) -> Tensor {
    Fail("Tenuto has no gradient for ", what);
  });
}

Tensor RequireSuccess(const Tensor& result, const Tensor& info, int64_t own_dims,
                      std::string_view cause) {
  return lazy::RequireAll(result, WithTrailingDims(info == ConstantSize(0), own_dims), cause);
}

// The gradients of X = A^-1 B, where `solve` takes A, B, and whether to transpose A.
template <typename Solve>
Gradients OfSolution(const Derivation& op, const Tensor& g, const Solve& solve) {
  const Tensor for_b = solve(op.Value(0), g, true), x = solve(op.Value(0), op.Value(1), false);
  return {lazy::SumTo(-matmul(for_b, Turned(x)), op.Sizes(0)), lazy::SumTo(for_b, op.Sizes(1))};
}

// From the left, for a matrix B. It gives infinities where A is singular.
Tensor Solved(const Tensor& a, const Tensor& b) {
  Tensor x = SolveLu(FactorLu(Given(a)), Given(b)).Real();
  if (!lazy::NeedsGradient(a) && !lazy::NeedsGradient(b)) return x;
  return lazy::WithRule(x, {&a, &b}, [](const Derivation& op, const Tensor& g) {
    return OfSolution(op, g, [](const Tensor& matrix, const Tensor& sides, bool turns) {
      return Solved(turns ? Turned(matrix) : matrix, sides);
    });
  });
}

Tensor Inverse(const Tensor& a) { return Solved(a, eye(a.size(-1), a.dtype())); }

Tensor OfCholesky(const Tensor& a, const Tensor& g) {
  const Tensor lower = linalg_cholesky(a), product = tril(matmul(Turned(lower), g));
  const Tensor symmetric = (product + Turned(tril(product, ConstantSize(-1)))) * 0.5;
  const Tensor half = linalg_solve_triangular(Turned(lower), symmetric, /*upper=*/true);
  return linalg_solve_triangular(lower, half, /*upper=*/false, /*left=*/false);
}

// It is the corner of the exponential of [[A^T, G], [0, A^T]].
Tensor OfExponential(const Tensor& a, const Tensor& g) {
  const SymInt n = a.size(-1);
  const Tensor whole = cat({cat({Turned(a), g}, -1), cat({zeros_like(g), Turned(a)}, -1)}, -2);
  return Copy(narrow(narrow(linalg_matrix_exp(whole), -2, ConstantSize(0), n), -1, n, n));
}

Tensor WithGradientOfEigenvalues(const Tensor& values, const Tensor& a, bool is_upper) {
  return Differentiated(values, a, [is_upper](const Tensor& matrix, const Tensor& g) {
    const Tensor vectors = std::get<1>(linalg_eigh(matrix, is_upper ? "U" : "L"));
    return matmul(vectors * Unsqueezed(g, -2), Turned(vectors));
  });
}

Tensor WithGradientOfSingularValues(const Tensor& values, const Tensor& a) {
  return Differentiated(values, a, [](const Tensor& matrix, const Tensor& g) {
    const auto [u, unused, v_turned] = linalg_svd(matrix, /*full_matrices=*/false);
    return matmul(u * Unsqueezed(g, -2), v_turned);
  });
}

bool IsUpper(std::string_view triangle) { return triangle == "U" || triangle == "u"; }

}  // namespace

Tensor linalg_solve(const Tensor& A, const Tensor& B, bool left) {
  TENUTO_OP("linalg_solve");
  const Lu lu = FactorLu(RequireSquare(Given(A)));
  const bool is_vector = IsVectorFor(lu.factors, Given(B));
  Tensor x = SolveSystem(lu, Given(B), left).Real();
  if (lazy::NeedsGradient(A) || lazy::NeedsGradient(B)) {
    x = lazy::WithGradientOf(x, is_vector ? Squeezed(Solved(A, Unsqueezed(B, -1)), -1)
                                : left    ? Solved(A, B)
                                          : Turned(Solved(Turned(A), Turned(B))));
  }
  return RequireSuccess(x, lu.info, is_vector ? 1 : 2, "a matrix is singular");
}

Tensor linalg_inv(const Tensor& A) {
  TENUTO_OP("linalg_inv");
  const Tensor info = FactorLu(RequireSquare(Given(A))).info;
  return RequireSuccess(Inverse(A), info, 2, "a matrix is singular");
}

Tensor linalg_solve_triangular(const Tensor& A, const Tensor& B, bool upper, bool left,
                               bool unitriangular) {
  TENUTO_OP("linalg_solve_triangular");
  RequireMatrices(Given(A));
  RequireMatrices(Given(B));
  if (!left) {
    return Turned(linalg_solve_triangular(Turned(A), Turned(B), !upper, true, unitriangular));
  }
  Tensor x = SolveTriangular(Given(A), {upper, unitriangular}, Given(B)).Real();
  if (!lazy::NeedsGradient(A) && !lazy::NeedsGradient(B)) return x;
  return lazy::WithRule(x, {&A, &B}, [=](const Derivation& op, const Tensor& g) {
    Gradients gradients = OfSolution(op, g, [&](const Tensor& a, const Tensor& b, bool turns) {
      return linalg_solve_triangular(turns ? Turned(a) : a, b, upper != turns, true, unitriangular);
    });
    const SymInt unread = ConstantSize(unitriangular ? 1 : 0);
    gradients[0] = upper ? triu(gradients[0], unread) : tril(gradients[0], -unread);
    return gradients;
  });
}

Tensor linalg_det(const Tensor& A) {
  TENUTO_OP("linalg_det");
  const Tensor determinant = prod(FactorsOfDeterminant(FactorLu(RequireSquare(Given(A)))), -1);
  // With A = U S V^T, the cofactors are U (the product of the other values) V^T, up to a sign. That
  // holds for a singular matrix too, where det(A) A^-T does not.
  return Differentiated(determinant, A, [](const Tensor& a, const Tensor& g) {
    const auto [u, values, v_turned] = linalg_svd(a);
    const SymInt n = a.size(-1);
    const Tensor others =
        prod(where(Positions(n, 1) == Positions(n), Constant(1, a), Unsqueezed(values, -2)), -1);
    const Tensor turn = sign(linalg_det(Detached(matmul(u, v_turned))));
    return matmul(u * Unsqueezed(others, -2), v_turned) * WithTrailingDims(g * turn, 2);
  });
}

std::tuple<Tensor, Tensor> linalg_slogdet(const Tensor& A) {
  TENUTO_OP("linalg_slogdet");
  const Tensor factors = FactorsOfDeterminant(FactorLu(RequireSquare(Given(A))));
  return {prod(sign(factors), -1),
          Differentiated(sum(log(abs(factors)), -1), A, [](const Tensor& a, const Tensor& g) {
            return Turned(Inverse(a)) * WithTrailingDims(g, 2);
          })};
}

Tensor linalg_matrix_exp(const Tensor& A) {
  TENUTO_OP("linalg_matrix_exp");
  return Differentiated(MatrixExponential(Given(A)).Real(), A, OfExponential);
}

Tensor linalg_cholesky(const Tensor& A, bool upper) {
  TENUTO_OP("linalg_cholesky");
  RequireMatrices(Given(A));
  if (upper) return Turned(linalg_cholesky(Turned(A)));
  const auto [factor, info] = FactorCholesky(Given(A), false);
  return Differentiated(RequireSuccess(factor.Real(), info, 2, "a matrix is not positive definite"),
                        A, OfCholesky);
}

std::tuple<Tensor, Tensor> linalg_qr(const Tensor& A, std::string_view mode) {
  TENUTO_OP("linalg_qr");
  if (mode != "reduced" && mode != "complete") Fail("mode must be reduced or complete, not ", mode);
  const auto [q, r] = Unpack(FactorQr(Given(A)), mode == "complete");
  return {WithNoGradient(q, A, "linalg_qr"), WithNoGradient(r, A, "linalg_qr")};
}

std::tuple<Tensor, Tensor> linalg_eigh(const Tensor& A, std::string_view UPLO) {
  TENUTO_OP("linalg_eigh");
  const Eigenpairs pairs = HermitianEigenpairs(Given(A), UPLO, true);
  const auto of_vectors = [is_upper = IsUpper(UPLO)](const Tensor& a, const Tensor& g) {
    const auto [values, vectors] = linalg_eigh(a, is_upper ? "U" : "L");
    const Tensor turn = matmul(Turned(vectors), g);
    const Tensor gaps = Unsqueezed(values, -2) - Unsqueezed(values, -1);
    const Tensor inner = (turn - Turned(turn)) * 0.5 / (gaps + eye(a.size(-1), a.dtype()));
    return matmul(vectors, matmul(inner, Turned(vectors)));
  };
  return {WithGradientOfEigenvalues(pairs.values, A, IsUpper(UPLO)),
          Differentiated(pairs.vectors.Real(), A, of_vectors)};
}

Tensor linalg_eigvalsh(const Tensor& A, std::string_view UPLO) {
  TENUTO_OP("linalg_eigvalsh");
  return WithGradientOfEigenvalues(HermitianEigenpairs(Given(A), UPLO, false).values, A,
                                   IsUpper(UPLO));
}

std::tuple<Tensor, Tensor, Tensor> linalg_svd(const Tensor& A, bool full_matrices) {
  TENUTO_OP("linalg_svd");
  const Svd svd = FactorSvd(Given(A), true, full_matrices);
  return {WithNoGradient(svd.u, A, "the vectors of linalg_svd"),
          WithGradientOfSingularValues(svd.values, A),
          WithNoGradient(svd.v_adjoint, A, "the vectors of linalg_svd")};
}

Tensor linalg_svdvals(const Tensor& A) {
  TENUTO_OP("linalg_svdvals");
  return WithGradientOfSingularValues(FactorSvd(Given(A), false, false).values, A);
}

}  // namespace tenuto
