// Elementwise ops of two operands.

#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <utility>

#include "lazy/ops/support/common.h"
#include "lazy/ops/support/promotion.h"
#include "lazy/ops/support/value_checks.h"
#include "lazy/tensor/padded_gradients.h"

namespace tenuto {
namespace {

Tensor ApplyIn(DType dtype, OpKind kind, const Operand& a, const Operand& b) {
  if (!kind.info().Accepts(dtype)) RequireDtype(dtype, kind.info().accepted);
  const Converted left(a, dtype);
  const Converted right(b, dtype);
  return Record(kind, kind.has(ir::kCompares) ? kBool : dtype, {left.get(), right.get()});
}

Tensor Promotes(OpKind kind, const Operand& a, const Operand& b) {
  return ApplyIn(ResultType(a, b), kind, a, b);
}

Tensor GivesFloat(OpKind kind, const Operand& a, const Operand& b) {
  return ApplyIn(FloatType(ResultType(a, b)), kind, a, b);
}

Tensor OnTruthValues(OpKind kind, const Operand& a, const Operand& b) {
  const DType dtype = ResultType(a, b);
  const Tensor left = Cast(*Converted(a, dtype), kBool);
  return Apply(kind, left, Cast(*Converted(b, dtype), kBool));
}

// Python's floor division of floats. On a half type eager rounds after each of these steps, where
// the primitive would round once.
Tensor FloorDivideInSteps(const Tensor& a, const Tensor& b) {
  const Tensor zero = Constant(0, a);
  const Tensor one = Constant(1, a);
  const Tensor rest = fmod(a, b);
  const Tensor truncated = (a - rest) / b;
  const Tensor whole =
      where((rest != zero) & ((b < zero) != (rest < zero)), truncated - one, truncated);
  const Tensor below = floor(whole);
  const Tensor nearest = where(whole - below > Constant(0.5, a), below + one, below);
  const Tensor exact = a / b;
  return where(b == zero, exact, where(whole == zero, copysign(zero, exact), nearest));
}

// A product or a quotient, not yet rounded to `dtype`. With a half type, eager takes a second
// operand that has no dimensions in float32.
Tensor ScaleIn(DType dtype, OpKind kind, const Operand& a, const Operand& b) {
  if (!ir::IsHalf(dtype)) return ApplyIn(dtype, kind, a, b);
  const Converted left(a, dtype);
  if (!b.is_tensor() || b.tensor().dim() == 0) return ApplyIn(kFloat32, kind, *left, b);
  const Converted right(b, dtype);
  return kind == aten::floor_divide ? FloorDivideInSteps(*left, *right)
                                    : Apply(kind, *left, *right);
}

Tensor Scales(OpKind kind, const Operand& a, const Operand& b) {
  const DType promoted = ResultType(a, b);
  const DType dtype = kind == aten::div ? FloatType(promoted) : promoted;
  return Cast(ScaleIn(dtype, kind, a, b), dtype);
}

Tensor TruncDivide(const Operand& a, const Operand& b) {
  const DType dtype = ResultType(a, b);
  if (!ir::IsFloat(dtype)) return ApplyIn(dtype, prim::trunc_divide, a, b);
  return Cast(trunc(ScaleIn(dtype, aten::div, a, b)), dtype);
}

// In float16 eager takes no root for a power of 1/2 or -1/2, so -0 and -inf lose their signs.
Tensor UnsignedUnderRoot(const Tensor& base, const Tensor& exponent) {
  const Tensor is_root = abs(exponent) == Constant(0.5, base);
  const Tensor loses_sign = is_root & ((base == Constant(0, base)) | isinf(base));
  return DifferentiatedAs(where(loses_sign, abs(base), base), [&] { return base; });
}

Tensor PowerOfNumber(const Tensor& base, const Tensor& exponent) {
  if (base.dtype() == kFloat16) {
    return Apply(prim::pow_scalar, UnsignedUnderRoot(base, exponent), exponent);
  }
  Tensor power = Apply(prim::pow_scalar, base, exponent);
  if (base.dtype() != kBFloat16) return power;
  // In bfloat16, eager rounds the square on the way to these two.
  const Tensor squared = base * base;
  power = where(exponent == Constant(3, base), squared * base, power);
  return where(exponent == Constant(-2, base), reciprocal(squared), power);
}

Tensor Raises(OpKind kind, const Operand& base, const Operand& exponent) {
  if (exponent.is_tensor()) return Promotes(kind, base, exponent);
  const DType dtype = ResultType(base, exponent);
  if (!ir::IsFloat(dtype) && KnownInteger(exponent.scalar()).value_or(0) < 0) {
    Fail("integers cannot be raised to a negative integer power");
  }
  if (dtype != kFloat32) RequireFits(exponent.scalar(), dtype);
  const Converted x(base, dtype);
  const Converted y(exponent, dtype);
  if (dtype == kBool) return *x | ~*y;
  if (ir::IsFloat(dtype)) return PowerOfNumber(*x, *y);
  Tensor power = Apply(kind, *x, *y);
  if (KnownInteger(exponent.scalar())) return power;
  return lazy::RequireAll(power, *Converted(exponent, kInt64) >= ConstantSize(0),
                          "integers cannot be raised to a negative integer power");
}

void CheckAlpha(OpKind kind, const Scalar& alpha, DType dtype) {
  if (alpha.isBoolean() && dtype != kBool) Fail("alpha may be a bool only if the result is");
  if (alpha.isFloatingPoint() && !ir::IsFloat(dtype)) {
    Fail("alpha must not be floating point when the operands are integers");
  }
  // Eager subtracts by adding with -alpha, so that is what has to fit.
  const std::optional<int64_t> integer = KnownInteger(alpha);
  const bool negate = kind != aten::add && integer > std::numeric_limits<int64_t>::min();
  RequireFits(negate ? Scalar(-*integer) : alpha, dtype);
}

Tensor AddScaled(OpKind kind, const Operand& a, const Operand& b,
                 const std::optional<Scalar>& alpha) {
  if (kind != aten::add && (DtypeOf(a) == kBool || DtypeOf(b) == kBool)) {
    Fail("a bool cannot take part in a subtraction; use logical_not or logical_xor");
  }
  const DType dtype = ResultType(a, b);
  if (!alpha && kind == aten::add && a.is_tensor() && b.is_tensor()) {
    if (std::optional<Tensor> sum = lazy::AddInSlice(a.tensor(), b.tensor()))
      return *std::move(sum);
  }
  if (!alpha) return ApplyIn(dtype, kind, a, b);
  CheckAlpha(kind, *alpha, dtype);
  const Converted left(a, dtype);
  const Converted right(b, dtype);
  // An integer 0 has no sign to flip, so there eager adds +0 times the operand.
  const bool adds_zero =
      kind != aten::add && KnownInteger(*alpha) == 0 && lazy::IsPlain(lazy::AsSymInt(*alpha));
  const Tensor factor = ScalarTensor(adds_zero ? Scalar(-0.0) : *alpha, dtype);
  return Record(kind, dtype, {left.get(), right.get(), &factor});
}

}  // namespace

// Each op, with its primitive and the rule for its dtypes.
#define TENUTO_BINARY(name, primitive, Rule)              \
  Tensor name(const Tensor& self, const Operand& other) { \
    TENUTO_OP(#name);                                     \
    return Rule(aten::primitive, self, other);            \
  }                                                       \
  Tensor name(const Scalar& self, const Tensor& other) {  \
    TENUTO_OP(#name);                                     \
    return Rule(aten::primitive, self, other);            \
  }
TENUTO_BINARY(mul, mul, Scales)
TENUTO_BINARY(true_divide, div, Scales)
TENUTO_BINARY(floor_divide, floor_divide, Scales)
TENUTO_BINARY(pow, pow, Raises)
TENUTO_BINARY(atan2, atan2, GivesFloat)
TENUTO_BINARY(copysign, copysign, GivesFloat)
TENUTO_BINARY(logical_and, bitwise_and, OnTruthValues)
TENUTO_BINARY(logical_or, bitwise_or, OnTruthValues)
TENUTO_BINARY(logical_xor, bitwise_xor, OnTruthValues)
TENUTO_BINARY(remainder, remainder, Promotes)
TENUTO_BINARY(fmod, fmod, Promotes)
TENUTO_BINARY(hypot, hypot, Promotes)
TENUTO_BINARY(eq, eq, Promotes)
TENUTO_BINARY(ne, ne, Promotes)
TENUTO_BINARY(lt, lt, Promotes)
TENUTO_BINARY(le, le, Promotes)
TENUTO_BINARY(gt, gt, Promotes)
TENUTO_BINARY(ge, ge, Promotes)
TENUTO_BINARY(bitwise_and, bitwise_and, Promotes)
TENUTO_BINARY(bitwise_or, bitwise_or, Promotes)
TENUTO_BINARY(bitwise_xor, bitwise_xor, Promotes)
TENUTO_BINARY(bitwise_left_shift, bitwise_left_shift, Promotes)
TENUTO_BINARY(bitwise_right_shift, bitwise_right_shift, Promotes)
#undef TENUTO_BINARY

Tensor add(const Tensor& self, const Operand& other, const std::optional<Scalar>& alpha) {
  TENUTO_OP("add");
  return AddScaled(aten::add, self, other, alpha);
}

Tensor sub(const Tensor& self, const Operand& other, const std::optional<Scalar>& alpha) {
  TENUTO_OP("sub");
  return AddScaled(aten::sub, self, other, alpha);
}

Tensor rsub(const Tensor& self, const Operand& other, const std::optional<Scalar>& alpha) {
  TENUTO_OP("rsub");
  return AddScaled(aten::rsub, self, other, alpha);
}

Tensor div(const Tensor& self, const Operand& other,
           std::optional<std::string_view> rounding_mode) {
  TENUTO_OP("div");
  if (!rounding_mode) return Scales(aten::div, self, other);
  if (rounding_mode == "floor") return Scales(aten::floor_divide, self, other);
  if (rounding_mode == "trunc") return TruncDivide(self, other);
  Fail("the rounding mode must be 'floor' or 'trunc', not '", *rounding_mode, "'");
}

Tensor minimum(const Tensor& self, const Tensor& other) {
  TENUTO_OP("minimum");
  return Promotes(aten::minimum, self, other);
}

Tensor maximum(const Tensor& self, const Tensor& other) {
  TENUTO_OP("maximum");
  return Promotes(aten::maximum, self, other);
}

Tensor isclose(const Tensor& self, const Tensor& other, double rtol, double atol, bool equal_nan) {
  TENUTO_OP("isclose");
  RequireSameDtype(self, other);
  if (!(rtol >= 0 && atol >= 0)) Fail("the tolerances must not be negative");
  const Tensor reference = Cast(other, FloatType(other.dtype()));
  const Tensor error = abs(Cast(self, reference.dtype()) - reference);
  const Tensor close =
      (self == other) | (isfinite(error) & (error <= abs(reference * rtol) + atol));
  return equal_nan ? close | (isnan(self) & isnan(other)) : close;
}

}  // namespace tenuto
