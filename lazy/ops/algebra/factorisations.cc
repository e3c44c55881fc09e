#include "lazy/ops/algebra/factorisations.h"

#include <cstdint>
#include <string_view>
#include <vector>

#include "lazy/ops/support/value_checks.h"

namespace tenuto {
inline namespace ops {
namespace {

using numerics::Function;

SymInt ShorterSide(const Numbers& a) { return a.rows().min(a.columns()); }

Numbers InBatch(const Tensor& parts, const Numbers& like, const SymInt& rows,
                const SymInt& columns) {
  Sizes sizes = like.batch();
  for (const SymInt& size : like.ShapeOf(rows, columns)) sizes.push_back(size);
  return like.With(Expanded(parts, sizes));
}

Numbers Corner(const Numbers& a, const SymInt& rows, const SymInt& columns) {
  const auto last = static_cast<int32_t>(a.parts.dim() - 1);
  return a.With(Shortened(Shortened(a.parts, last - 2, rows), last - 1, columns));
}

// [rows, columns, 1]
Tensor IsBelowDiagonal(const Numbers& a) {
  return Positions(a.rows(), 2) > Positions(a.columns(), 1);
}

Numbers UpperTriangle(const Numbers& a) {
  return a.With(where(IsBelowDiagonal(a), Constant(0, a.parts), a.parts));
}

// For each row of the factors, the row of the matrix that the pivots brought there.
Tensor RowOrder(const Lu& lu) {
  const SymInt rows = lu.factors.rows();
  if (lu.pivots.dtype() != kInt32) Fail("the pivots must be int32");
  Sizes sizes = lu.factors.batch();
  sizes.push_back(ShorterSide(lu.factors));
  Tensor pivots = RequireShape(lu.pivots, sizes, "the pivots");
  pivots = lazy::RequireAll(pivots, (pivots >= ConstantSize(1)) & (pivots <= rows),
                            "a pivot is out of range");
  const Numbers column = Numbers::OfReal(Unsqueezed(Cast(pivots, kFloat64), -1));
  return Cast(CallOnMatrices(Function::kPermutation, 0, {column}, {{rows}})[0], kInt64);
}

Numbers TakeRows(const Numbers& a, const Tensor& order) {
  return a.With(gather(a.parts, -3, Expanded(WithTrailingDims(order, 2), SizesOf(a.parts))));
}

Numbers RequireRows(const Numbers& b, const SymInt& rows) {
  RequireMatrices(b);
  return b.With(RequireSize(b.parts, b.parts.dim() - 3, rows, "the right-hand side"));
}

Tensor RequireConverged(const Tensor& result, const Tensor& info) {
  return lazy::RequireAll(
      result, WithTrailingDims(info == Constant(0, info), result.dim() - info.dim()),
      "the algorithm did not converge, as a matrix is ill-conditioned or has NaN");
}

}  // namespace

Numbers RequireMatrices(const Numbers& a) {
  if (a.parts.dim() < 3) Fail("a matrix must have at least 2 dimensions, not ", a.parts.dim() - 1);
  return a;
}

Numbers RequireSquare(const Numbers& a) {
  RequireMatrices(a);
  constexpr std::string_view kCause = "the matrices must be square";
  const Tensor parts = RequireAtMost(a.parts, a.rows(), a.columns(), kCause);
  return a.With(RequireAtMost(parts, a.columns(), a.rows(), kCause));
}

Numbers Transpose(const Numbers& a) { return a.With(Transposed(RequireMatrices(a).parts, -3, -2)); }

Numbers Adjoint(const Numbers& a) {
  return Transpose(a.is_complex ? a.With(Conjugated(a.parts)) : a);
}

Numbers Identity(const Numbers& like, const SymInt& rows, const SymInt& columns) {
  Tensor is_one = Positions(rows, 2) == Positions(columns, 1);
  if (like.is_complex) is_one = is_one & (Positions(ConstantSize(2)) == ConstantSize(0));
  return InBatch(Cast(is_one, like.parts.dtype()), like, rows, columns);
}

Tensor DiagonalOf(const Tensor& a) {
  return sum(where(Positions(a.size(-2), 1) == Positions(a.size(-1)), a, Constant(0, a)), -1);
}

Numbers BroadcastBatch(const Numbers& a, const Numbers& other) {
  Sizes sizes = SizesOf(zeros(a.batch(), kBool) | zeros(other.batch(), kBool));
  for (const SymInt& size : a.ShapeOf(a.rows(), a.columns())) sizes.push_back(size);
  return a.With(Expanded(a.parts, sizes));
}

Numbers SolveTriangular(const Numbers& a, Triangle triangle, const Numbers& b, bool is_left) {
  if (!is_left) {
    triangle.is_upper = !triangle.is_upper;
    return Transpose(SolveTriangular(Transpose(a), triangle, Transpose(b)));
  }
  const Numbers square = RequireSquare(a), sides = RequireRows(b, a.rows());
  const int32_t options = (triangle.is_upper ? numerics::kUpper : 0) |
                          (triangle.has_unit_diagonal ? numerics::kUnitDiagonal : 0);
  return b.With(CallOnMatrices(Function::kSolveTriangular, options,
                               {BroadcastBatch(square, sides), BroadcastBatch(sides, square)},
                               {b.ShapeOf(b.rows(), b.columns())})[0]);
}

Lu FactorLu(const Numbers& a) {
  RequireMatrices(a);
  const std::vector<Tensor> results = CallOnMatrices(
      Function::kLu, 0, {a}, {a.ShapeOf(a.rows(), a.columns()), {ShorterSide(a)}, {}});
  return {a.With(results[0]), Cast(results[1], kInt32), Cast(results[2], kInt32)};
}

UnpackedLu Unpack(const Lu& lu) {
  const Numbers a = RequireMatrices(lu.factors);
  const SymInt rows = a.rows(), depth = ShorterSide(a);
  const Tensor is_one = Positions(rows, 1) == Unsqueezed(RowOrder(lu), -2);
  const Tensor ones = Cast(is_one, a.parts.dtype());
  const Numbers left = Corner(a, rows, depth);
  return {a.With(a.is_complex ? Paired(ones, Constant(0, ones)) : Unsqueezed(ones, -1)),
          a.With(where(IsBelowDiagonal(left), left.parts, Identity(a, rows, depth).parts)),
          UpperTriangle(Corner(a, depth, a.columns()))};
}

Numbers SolveLu(const Lu& lu, const Numbers& b, bool is_left, bool is_adjoint) {
  if (!is_left) return Adjoint(SolveLu(lu, Adjoint(b), true, !is_adjoint));
  const Numbers factors = RequireSquare(lu.factors);
  const Numbers sides = BroadcastBatch(RequireRows(b, factors.rows()), factors);
  if (!is_adjoint) {
    const Numbers half = SolveTriangular(factors, {false, true}, TakeRows(sides, RowOrder(lu)));
    return SolveTriangular(factors, {true}, half);
  }
  const Numbers turned = Adjoint(factors), half = SolveTriangular(turned, {false}, sides);
  return TakeRows(SolveTriangular(turned, {true, true}, half), argsort(RowOrder(lu)));
}

bool IsVectorFor(const Numbers& a, const Numbers& b) {
  bool has_one_each = b.parts.dim() == a.parts.dim() - 1;
  for (int64_t dim = 0; has_one_each && dim < b.parts.dim() - 1; ++dim) {
    has_one_each = KnownValue(a.parts.size(dim) - b.parts.size(dim)) == 0;
  }
  return has_one_each || b.parts.dim() == 2;
}

Numbers SolveSystem(const Lu& lu, const Numbers& b, bool is_left) {
  if (!IsVectorFor(lu.factors, b)) return SolveLu(lu, b, is_left);
  if (!is_left) Fail("a vector can only be solved for from the left");
  return b.With(Squeezed(SolveLu(lu, b.With(Unsqueezed(b.parts, -2))).parts, -2));
}

Tensor FactorsOfDeterminant(const Lu& lu) {
  if (lu.factors.is_complex) Fail("Tenuto has no determinant of complex matrices");
  const Tensor diagonal = DiagonalOf(lu.factors.Real());
  return where(lu.pivots == Positions(lu.factors.rows()) + ConstantSize(1), diagonal, -diagonal);
}

Cholesky FactorCholesky(const Numbers& a, bool is_upper) {
  const Numbers square = RequireSquare(is_upper ? Adjoint(a) : a);
  const std::vector<Tensor> results =
      CallOnMatrices(Function::kCholesky, 0, {square}, {a.ShapeOf(a.rows(), a.rows()), {}});
  const Numbers lower = a.With(results[0]);
  return {is_upper ? Adjoint(lower) : lower, Cast(results[1], kInt32)};
}

Numbers SolveCholesky(const Numbers& factor, bool is_upper, const Numbers& b) {
  const Numbers lower = is_upper ? Adjoint(factor) : factor;
  return SolveTriangular(Adjoint(lower), {true}, SolveTriangular(lower, {false}, b));
}

Reflectors FactorQr(const Numbers& a) {
  RequireMatrices(a);
  const std::vector<Tensor> results = CallOnMatrices(
      Function::kQr, 0, {a},
      {a.ShapeOf(a.rows(), a.columns()), a.ShapeOf(ShorterSide(a), ConstantSize(1))});
  return {a.With(results[0]), a.With(results[1])};
}

Numbers Reflect(const Reflectors& q, const Numbers& c, bool is_adjoint) {
  const Numbers sides = RequireRows(c, RequireMatrices(q.vectors).rows());
  const Tensor factors =
      RequireAtMost(q.factors.parts, RequireMatrices(q.factors).rows(), ShorterSide(q.vectors),
                    "there are more factors than vectors");
  return c.With(CallOnMatrices(Function::kReflect, is_adjoint ? numerics::kInverse : 0,
                               {q.vectors, q.factors.With(factors), sides},
                               {c.ShapeOf(c.rows(), c.columns())})[0]);
}

Qr Unpack(const Reflectors& packed, bool is_complete) {
  const Numbers& a = packed.vectors;
  const SymInt depth = is_complete ? a.rows() : ShorterSide(a);
  return {Reflect(packed, Identity(a, a.rows(), depth)),
          UpperTriangle(Corner(a, depth, a.columns()))};
}

Eigenpairs HermitianEigenpairs(const Numbers& a, std::string_view triangle, bool wants_vectors) {
  const bool is_upper = triangle == "U" || triangle == "u";
  if (!is_upper && triangle != "L" && triangle != "l") Fail("UPLO must be L or U, not ", triangle);
  const Numbers square = RequireSquare(is_upper ? Adjoint(a) : a);
  const SymInt n = a.rows();
  const std::vector<Tensor> results =
      CallOnMatrices(Function::kEigh, wants_vectors ? numerics::kVectors : 0, {square},
                     {{n}, a.ShapeOf(n, wants_vectors ? n : ConstantSize(0)), {}});
  return {RequireConverged(results[0], results[2]),
          a.With(RequireConverged(results[1], results[2]))};
}

Svd FactorSvd(const Numbers& a, bool wants_vectors, bool is_full) {
  RequireMatrices(a);
  const auto kept = [&](const SymInt& side) {
    if (!wants_vectors) return ConstantSize(0);
    return is_full ? side : ShorterSide(a);
  };
  const int32_t options =
      (wants_vectors ? numerics::kVectors : 0) | (is_full ? numerics::kFull : 0);
  const std::vector<Tensor> results = CallOnMatrices(Function::kSvd, options, {a},
                                                     {{ShorterSide(a)},
                                                      a.ShapeOf(a.rows(), kept(a.rows())),
                                                      a.ShapeOf(kept(a.columns()), a.columns()),
                                                      {}});
  const auto checked = [&](size_t i) { return RequireConverged(results[i], results[3]); };
  return {a.With(checked(1)), checked(0), a.With(checked(2))};
}

Numbers MatrixExponential(const Numbers& a) {
  const Numbers square = RequireSquare(a);
  const Numbers wide = a.With(Widen(square.parts));
  const Tensor result =
      CallOnMatrices(Function::kExponential, 0, {wide}, {a.ShapeOf(a.rows(), a.rows())})[0];
  return a.With(Cast(result, a.parts.dtype()));
}

}  // namespace ops
}  // namespace tenuto
