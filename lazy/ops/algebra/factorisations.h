#pragma once

// Factorisations of real or complex matrices, and what is solved with them. They have no gradients,
// and need a TENUTO_OP in scope. Pivots and `info` are LAPACK's, as int32.

#include <string_view>

#include "lazy/ops/algebra/numbers.h"

namespace tenuto {
inline namespace ops {

// These give `a`, provided that it is a batch of such matrices.
Numbers RequireMatrices(const Numbers& a);
Numbers RequireSquare(const Numbers& a);

Numbers Transpose(const Numbers& a);
Numbers Adjoint(const Numbers& a);
// For each matrix of `like`.
Numbers Identity(const Numbers& like, const SymInt& rows, const SymInt& columns);
// Of real matrices.
Tensor DiagonalOf(const Tensor& a);
// `a`, with the batch that its own and that of `other` broadcast to.
Numbers BroadcastBatch(const Numbers& a, const Numbers& other);

struct Triangle {
  bool is_upper;
  bool has_unit_diagonal = false;
};
// a^-1 b, or from the right b a^-1. The batches broadcast.
Numbers SolveTriangular(const Numbers& a, Triangle triangle, const Numbers& b, bool is_left = true);

struct Lu {
  Numbers factors;
  Tensor pivots, info;
};
Lu FactorLu(const Numbers& a);
struct UnpackedLu {
  Numbers permutation, lower, upper;
};
UnpackedLu Unpack(const Lu& lu);
// As SolveTriangular, for the factored matrix or its adjoint.
Numbers SolveLu(const Lu& lu, const Numbers& b, bool is_left = true, bool is_adjoint = false);
// The same, where `b` may be a vector, or one for each matrix.
Numbers SolveSystem(const Lu& lu, const Numbers& b, bool is_left);
bool IsVectorFor(const Numbers& a, const Numbers& b);
// Of real matrices: the determinant is the product of the last dimension.
Tensor FactorsOfDeterminant(const Lu& lu);

struct Cholesky {
  Numbers factor;
  Tensor info;
};
Cholesky FactorCholesky(const Numbers& a, bool is_upper);
Numbers SolveCholesky(const Numbers& factor, bool is_upper, const Numbers& b);

// Q as a product of Householder reflectors. Their factors are a column.
struct Reflectors {
  Numbers vectors, factors;
};
Reflectors FactorQr(const Numbers& a);
// Q c, or Q^H c.
Numbers Reflect(const Reflectors& q, const Numbers& c, bool is_adjoint = false);
struct Qr {
  Numbers q, r;
};
Qr Unpack(const Reflectors& packed, bool is_complete);

// Vectors that are not wanted have no columns. Reading fails if the method did not converge.
struct Eigenpairs {
  Tensor values;
  Numbers vectors;
};
Eigenpairs HermitianEigenpairs(const Numbers& a, std::string_view triangle, bool wants_vectors);
struct Svd {
  Numbers u;
  Tensor values;
  Numbers v_adjoint;
};
Svd FactorSvd(const Numbers& a, bool wants_vectors, bool is_full);

Numbers MatrixExponential(const Numbers& a);

}  // namespace ops
}  // namespace tenuto
