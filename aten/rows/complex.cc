// Complex tensors: how they are made, their arithmetic, and the ops that treat their parts alike.

#include <complex>
#include <numbers>
#include <utility>
#include <variant>

#include "aten/forms/complex.h"
#include "aten/table/rows.h"
#include "lazy/ops/algebra/numbers.h"
#include "lazy/ops/support/promotion.h"

namespace tenuto::aten_ops {
namespace {

using Z = const Pairs&;
using RealOrComplex = const Value&;

Complex Split(Z z) {
  RequireDtype(z.tensor.dtype(), ir::kWideFloats);
  return {ComplexPart(z.tensor, 0), ComplexPart(z.tensor, 1)};
}

Pairs Joined(const Complex& z) { return {Paired(z.real, z.imaginary)}; }

Value RealPartOf(RealOrComplex value) {
  if (const auto* pairs = std::get_if<Pairs>(&value)) return Split(*pairs).real;
  const auto* number = std::get_if<std::complex<double>>(&value);
  return number != nullptr ? Value(Scalar(number->real())) : value;
}

Complex As(DType dtype, RealOrComplex value) {
  if (const auto* pairs = std::get_if<Pairs>(&value)) return Split({Cast(pairs->tensor, dtype)});
  if (const auto* number = std::get_if<std::complex<double>>(&value)) {
    return {ScalarTensor(number->real(), dtype), ScalarTensor(number->imag(), dtype)};
  }
  const Tensor real = *Converted(Unboxed<Operand>(value).get(), dtype);
  return {real, zeros_like(real)};
}

// The parts promote as real tensors would.
std::pair<Complex, Complex> Promoted(RealOrComplex a, RealOrComplex b) {
  const Value left = RealPartOf(a), right = RealPartOf(b);
  const DType dtype =
      FloatType(ResultType(Unboxed<Operand>(left).get(), Unboxed<Operand>(right).get()));
  RequireDtype(dtype, ir::kWideFloats);
  return {As(dtype, a), As(dtype, b)};
}

template <Complex (*kOp)(const Complex&, const Complex&)>
Pairs Binary(RealOrComplex a, RealOrComplex b) {
  const auto [x, y] = Promoted(a, b);
  return Joined(kOp(x, y));
}

template <Tensor (*kJoin)(In, Any, const std::optional<Scalar>&)>
Pairs Sum(RealOrComplex a, RealOrComplex b, Number alpha) {
  const auto [x, y] = Promoted(a, b);
  return Joined(
      {kJoin(x.real, y.real, UnlessOne(alpha)), kJoin(x.imaginary, y.imaginary, UnlessOne(alpha))});
}

Tensor AreEqual(RealOrComplex a, RealOrComplex b) {
  const auto [x, y] = Promoted(a, b);
  return (x.real == y.real) & (x.imaginary == y.imaginary);
}

template <Tensor (*kProduct)(In, In)>
Pairs MatrixProduct(Z a, Z b) {
  const Complex x = Split(a), y = Split(b);
  return Joined({kProduct(x.real, y.real) - kProduct(x.imaginary, y.imaginary),
                 kProduct(x.real, y.imaginary) + kProduct(x.imaginary, y.real)});
}

void RequireParts(In a, In b) {
  RequireDtype(a.dtype(), ir::kWideFloats);
  RequireSameDtype(a, b);
}

void AddArithmetic(Rows rows) {
  rows.Add("add.Tensor add.Scalar", Sum<add>);
  rows.Add("sub.Tensor sub.Scalar", Sum<sub>);
  rows.Add("mul.Tensor mul.Scalar", Binary<Product>);
  rows.Add("div.Tensor div.Scalar", Binary<Quotient>);
  rows.Add("reciprocal", [](Z z) { return Binary<Quotient>(Scalar(1), z); });
  rows.Add("eq.Tensor eq.Scalar", AreEqual);
  rows.Add("ne.Tensor ne.Scalar", [](RealOrComplex a, RealOrComplex b) { return ~AreEqual(a, b); });
  rows.Add("where.self", [](In condition, RealOrComplex a, RealOrComplex b) {
    const auto [x, y] = Promoted(a, b);
    return Joined({where(condition, x.real, y.real), where(condition, x.imaginary, y.imaginary)});
  });
  rows.Add("abs", [](Z z) { return Magnitude(Split(z)); });
  rows.Add("angle", [](Z z) { return atan2(Split(z).imaginary, Split(z).real); });
  rows.Add("sgn", [](Z z) { return Joined(Direction(Split(z))); });
  rows.Add("exp", [](Z z) { return Joined(Exp(Split(z))); });
  rows.Add("_conj _conj_physical", [](RealOrComplex z) {
    const auto* pairs = std::get_if<Pairs>(&z);
    return Pairs{Conjugated(pairs != nullptr ? pairs->tensor : Joined(As(kFloat64, z)).tensor)};
  });
  rows.Add("isnan", [](Z z) { return any(isnan(z.tensor), -1); });
  rows.Add("isinf", [](Z z) { return any(isinf(z.tensor), -1); });
  rows.Add("pow.Tensor_Scalar", [](Z z, Number exponent) {
    if (exponent.toDouble() != 2) Refuse("Tenuto only squares complex numbers");
    return Joined(Product(Split(z), Split(z)));
  });
  rows.Add("linalg_vector_norm",
           [](Z z, Number order, IntArrayRef dims, bool keepdim, MaybeDtype dtype) {
             RequireEagerTakes(!dtype);
             return linalg_vector_norm(Magnitude(Split(z)), order, dims, keepdim);
           });
  rows.Add("mm", MatrixProduct<mm>);
  rows.Add("bmm", MatrixProduct<bmm>);
  rows.Add("mv", MatrixProduct<mv>);
  rows.Add("dot", MatrixProduct<dot>);
}

Value Copied(RealOrComplex x, RealOrComplex dtype) {
  if (const auto* complex = std::get_if<ComplexDtype>(&dtype)) return Joined(As(complex->part, x));
  if (std::holds_alternative<ScalarType>(dtype)) Refuse("a complex tensor is cast to reals");
  return x;
}

Pairs Filled(SymIntArrayRef sizes, RealOrComplex value, RealOrComplex dtype) {
  const auto* complex = std::get_if<ComplexDtype>(&dtype);
  if (complex == nullptr) Refuse("a complex number is cast to a real one");
  const Complex z = As(complex->part, value);
  return Joined({z.real.expand(sizes), z.imaginary.expand(sizes)});
}

void AddFactories(Rows rows) {
  rows.Add("full", Filled);
  rows.Add("scalar_tensor",
           [](RealOrComplex value, RealOrComplex dtype) { return Filled({}, value, dtype); });
  rows.Add("zeros empty.memory_format", [](SymIntArrayRef sizes, RealOrComplex dtype) {
    return Filled(sizes, Scalar(0), dtype);
  });
  rows.Add("ones", [](SymIntArrayRef sizes, RealOrComplex dtype) {
    return Filled(sizes, Scalar(1), dtype);
  });
  // The two parts share the variance.
  rows.Add("normal_functional", [](Z z, double mean, double deviation) {
    return Pairs{empty_like(z.tensor).normal_(mean, deviation / std::numbers::sqrt2)};
  });
  rows.Add("copy", [](Z z, RealOrComplex source) {
    return Filled(SizesOf(z.tensor, 0, z.tensor.dim() - 1), source, ComplexDtype{z.tensor.dtype()});
  });
}

// The device has PyTorch make its views, so these serve traced graphs.
void AddViewsOfComplex(Rows& rows) {
  rows.Add("view_as_complex", [](In pairs) {
    RequireEagerTakes(pairs.dim() > 0 && KnownSize(pairs, pairs.dim() - 1) == 2);
    return Pairs{pairs};
  });
  rows.Complex().Add("view_as_real", [](Z z) { return z.tensor; });
  rows.Complex().Add("_to_copy", Copied);
  rows.MarkLinear(
      "alias detach clone permute transpose.int t unsqueeze select.int unbind.int slice.Tensor "
      "squeeze squeeze.dim squeeze.dims split_with_sizes view _unsafe_view expand diagonal unfold",
      {0});
  rows.MarkLinear("slice_scatter select_scatter diagonal_scatter", {0, 1});
}

}  // namespace

void AddComplex(Rows& rows) {
  rows.Add("complex", [](In real, In imaginary) {
    RequireParts(real, imaginary);
    return Joined({real, imaginary});
  });
  rows.Add("polar", [](In magnitude, In angle) {
    RequireParts(magnitude, angle);
    return Joined({magnitude * cos(angle), magnitude * sin(angle)});
  });
  rows.Add("angle", [](In x) {
    const Tensor real = Cast(x, FloatType(x.dtype()));
    return where(isnan(real), real, where(real < 0, std::numbers::pi, Constant(0, real)));
  });
  AddArithmetic(rows.Complex());
  AddFactories(rows.Complex());
  AddViewsOfComplex(rows);
  rows.MarkLinear(
      "cat stack flip roll tril triu repeat neg zero index.Tensor index_select gather take "
      "masked_select zeros_like new_zeros slice_backward select_backward unfold_backward sum "
      "sum.dim_IntList mean "
      "mean.dim cumsum",
      {0});
  rows.MarkLinear("fill.Scalar fill.Tensor", {0, 1});
  rows.MarkLinear("constant_pad_nd masked_fill.Scalar index_put _index_put_impl", {0, 2});
  rows.MarkLinear("index_add index_copy scatter.src scatter_add", {0, 3});
}

}  // namespace tenuto::aten_ops
