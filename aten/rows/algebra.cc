// Linear algebra and Fourier transforms, of real and complex tensors.

#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>

#include "aten/table/rows.h"
#include "lazy/ops/algebra/factorisations.h"
#include "lazy/ops/support/value_checks.h"

namespace tenuto::aten_ops {

template <>
struct Unboxed<Numbers> {
  explicit Unboxed(const Value& value)
      : held(std::holds_alternative<Pairs>(value) ? Numbers{std::get<Pairs>(value).tensor, true}
                                                  : Numbers::OfReal(Unboxed<Tensor>(value).get())) {
  }
  const Numbers& get() const { return held; }
  Numbers held;
};

template <>
struct Boxed<Numbers> {
  static void Append(const Numbers& result, Values& results) {
    results.push_back(result.is_complex ? Value(Pairs{result.parts}) : Value(result.Real()));
  }
};

namespace {

using Matrices = const Numbers&;

// What ATen gives for a result that was not asked for.
Numbers Nothing(Matrices like) {
  return like.With(zeros({ConstantSize(0), like.parts.size(-1)}, like.parts.dtype()));
}

// Eager would raise a LinAlgError at once, which callers catch.
void RequireUnchecked(bool checks_errors) {
  if (checks_errors) Refuse("check_errors needs the result at once");
}

Lu FactorPivoted(Matrices a, bool pivots) {
  RequireEagerTakes(pivots);
  return FactorLu(a);
}

void AddElimination(Rows& rows) {
  rows.AddBoth("linalg_lu_factor_ex", [](Matrices a, bool pivots, bool checks_errors) {
    RequireUnchecked(checks_errors);
    const Lu lu = FactorPivoted(a, pivots);
    return std::tuple(lu.factors, lu.pivots, lu.info);
  });
  rows.AddBoth("linalg_lu", [](Matrices a, bool pivots) {
    const auto [permutation, lower, upper] = Unpack(FactorPivoted(a, pivots));
    return std::tuple(permutation, lower, upper);
  });
  rows.AddBoth("lu_unpack", [](Matrices factors, In pivots, bool wants_factors, bool wants_order) {
    // Without the order, PyTorch's own derivatives pass no pivots.
    const Lu lu = {factors, wants_order ? pivots : FactorLu(factors).pivots};
    const auto [permutation, lower, upper] = Unpack(lu);
    const Numbers none = Nothing(factors);
    return std::tuple(wants_order ? permutation : none, wants_factors ? lower : none,
                      wants_factors ? upper : none);
  });
  rows.AddBoth("linalg_lu_solve",
               [](Matrices factors, In pivots, Matrices b, bool is_left, bool is_adjoint) {
                 return SolveLu({factors, pivots}, b, is_left, is_adjoint);
               });
  rows.AddBoth("_linalg_solve_ex", [](Matrices a, Matrices b, bool is_left, bool checks_errors) {
    RequireUnchecked(checks_errors);
    const Lu lu = FactorLu(RequireSquare(a));
    return std::tuple(SolveSystem(lu, b, is_left), lu.factors, lu.pivots, lu.info);
  });
  rows.AddBoth("linalg_inv_ex", [](Matrices a, bool checks_errors) {
    RequireUnchecked(checks_errors);
    const Lu lu = FactorLu(RequireSquare(a));
    return std::tuple(SolveLu(lu, Identity(a, a.rows(), a.rows())), lu.info);
  });
}

void AddTriangles(Rows& rows) {
  rows.AddBoth("linalg_solve_triangular",
               [](Matrices a, Matrices b, bool is_upper, bool is_left, bool has_unit_diagonal) {
                 return SolveTriangular(a, {is_upper, has_unit_diagonal}, b, is_left);
               });
  rows.AddBoth("triangular_solve",
               [](Matrices b, Matrices a, bool is_upper, bool turns, bool has_unit_diagonal) {
                 const Triangle triangle = {is_upper != turns, has_unit_diagonal};
                 const Numbers x = SolveTriangular(turns ? Transpose(a) : a, triangle, b);
                 return std::tuple(x, BroadcastBatch(a, b));
               });
  rows.AddBoth("linalg_cholesky_ex", [](Matrices a, bool is_upper, bool checks_errors) {
    RequireUnchecked(checks_errors);
    const auto [factor, info] = FactorCholesky(a, is_upper);
    return std::tuple(factor, info);
  });
  rows.AddBoth("cholesky_solve _cholesky_solve_helper",
               [](Matrices b, Matrices factor, bool is_upper) {
                 return SolveCholesky(factor, is_upper, b);
               });
  rows.Add("cholesky_inverse", [](Matrices factor, bool is_upper) {
    const SymInt n = RequireSquare(factor).rows();
    const Tensor inverse = SolveCholesky(factor, is_upper, Identity(factor, n, n)).Real();
    return lazy::RequireAll(inverse, Unsqueezed(DiagonalOf(factor.Real()) != 0, -1),
                            "a diagonal element is zero, so the matrix is singular");
  });
}

Reflectors ReflectorsOf(Matrices vectors, Matrices factors) {
  RequireEagerTakes(factors.parts.dim() >= 2);
  return {RequireMatrices(vectors), factors.With(Unsqueezed(factors.parts, -2))};
}

void AddOrthogonal(Rows& rows) {
  rows.AddBoth("linalg_qr", [](Matrices a, std::string_view mode) {
    RequireEagerTakes(mode == "reduced" || mode == "complete" || mode == "r");
    const auto [q, r] = Unpack(FactorQr(a), mode == "complete");
    return std::tuple(mode == "r" ? Nothing(a) : q, r);
  });
  rows.AddBoth("geqrf", [](Matrices a) {
    const auto [vectors, factors] = FactorQr(a);
    return std::tuple(vectors, a.With(Squeezed(factors.parts, -2)));
  });
  rows.AddBoth("linalg_householder_product", [](Matrices a, Matrices factors) {
    const Reflectors q = ReflectorsOf(a, factors);
    const Tensor identity = Identity(a, a.rows(), a.columns()).parts;
    return Reflect(q, a.With(RequireAtMost(identity, a.columns(), a.rows(), "the input is wide")));
  });
  rows.AddBoth(
      "ormqr", [](Matrices a, Matrices factors, Matrices c, bool is_left, bool is_adjoint) {
        Reflectors q = ReflectorsOf(a, factors);
        q.factors.parts = RequireAtMost(q.factors.parts, a.rows().min(a.columns()),
                                        q.factors.rows(), "there are fewer factors than vectors");
        return is_left ? Reflect(q, c, is_adjoint) : Adjoint(Reflect(q, Adjoint(c), !is_adjoint));
      });
  rows.AddBoth("_linalg_eigh", [](Matrices a, std::string_view triangle, bool wants_vectors) {
    const auto [values, vectors] = HermitianEigenpairs(a, triangle, wants_vectors);
    return std::tuple(values, wants_vectors ? vectors : Nothing(a));
  });
  rows.AddBoth("_linalg_svd", [](Matrices a, bool is_full, bool wants_vectors,
                                 std::optional<std::string_view> driver) {
    RequireEagerTakes(!driver);
    const auto [u, values, v_adjoint] = FactorSvd(a, wants_vectors, is_full);
    return std::tuple(wants_vectors ? u : Nothing(a), values,
                      wants_vectors ? v_adjoint : Nothing(a));
  });
  rows.AddBoth("linalg_matrix_exp", MatrixExponential);
}

// ATen says whether to divide by nothing, by the root of the length or by the length.
std::string_view NormOf(int64_t normalization, bool is_forward) {
  RequireEagerTakes(normalization >= 0 && normalization <= 2);
  if (normalization == 1) return "ortho";
  return (normalization == 2) == is_forward ? "forward" : "backward";
}

Tensor AlongEach(Tensor pairs, IntArrayRef dims, int64_t normalization, bool is_forward) {
  for (const int64_t dim : dims) {
    pairs = (is_forward ? fft_fft : fft_ifft)(pairs, {}, dim, NormOf(normalization, is_forward));
  }
  return pairs;
}

void AddTransforms(Rows& rows) {
  rows.Complex().Add("_fft_c2c",
                     [](const Pairs& x, IntArrayRef dims, int64_t normalization, bool is_forward) {
                       return Pairs{AlongEach(x.tensor, dims, normalization, is_forward)};
                     });
  rows.Add("_fft_r2c", [](In x, IntArrayRef dims, int64_t normalization, bool is_one_sided) {
    RequireEagerTakes(x.is_floating_point() && !dims.empty());
    if (!is_one_sided)
      return Pairs{AlongEach(Paired(x, Constant(0, x)), dims, normalization, true)};
    const Tensor half = fft_rfft(x, {}, dims.back(), NormOf(normalization, true));
    return Pairs{AlongEach(half, dims.first(dims.size() - 1), normalization, true)};
  });
  rows.Complex().Add(
      "_fft_c2r", [](const Pairs& x, IntArrayRef dims, int64_t normalization, Size length) {
        RequireEagerTakes(!dims.empty());
        const Tensor half = AlongEach(x.tensor, dims.first(dims.size() - 1), normalization, false);
        return fft_irfft(half, length, dims.back(), NormOf(normalization, false));
      });
}

}  // namespace

void AddAlgebra(Rows& rows) {
  AddElimination(rows);
  AddTriangles(rows);
  AddOrthogonal(rows);
  AddTransforms(rows);
}

}  // namespace tenuto::aten_ops
