// Elementwise ops of one operand.

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>

#include "lazy/ops/support/common.h"
#include "lazy/ops/support/promotion.h"

namespace tenuto {
namespace {

Tensor KeepsDtype(OpKind kind, const Tensor& x) {
  RequireDtype(x.dtype(), kind.info().accepted);
  return Apply(kind, x);
}

Tensor Rounds(OpKind kind, const Tensor& x) {
  return ir::IsInteger(x.dtype()) ? Copy(x) : KeepsDtype(kind, x);
}

Tensor GivesFloat(OpKind kind, const Tensor& x) {
  return Apply(kind, *Converted(x, FloatType(x.dtype())));
}

Tensor Infinity(const Tensor& like) {
  return Constant(std::numeric_limits<double>::infinity(), like);
}

}  // namespace

// The ops that are one primitive, each with the rule for its dtype.
#define TENUTO_UNARY(name, Rule)    \
  Tensor name(const Tensor& self) { \
    TENUTO_OP(#name);               \
    return Rule(aten::name, self);  \
  }
TENUTO_UNARY(neg, KeepsDtype)
TENUTO_UNARY(abs, KeepsDtype)
TENUTO_UNARY(bitwise_not, KeepsDtype)
TENUTO_UNARY(floor, Rounds)
TENUTO_UNARY(ceil, Rounds)
TENUTO_UNARY(trunc, Rounds)
TENUTO_UNARY(round, Rounds)
TENUTO_UNARY(sqrt, GivesFloat)
TENUTO_UNARY(exp, GivesFloat)
TENUTO_UNARY(exp2, GivesFloat)
TENUTO_UNARY(expm1, GivesFloat)
TENUTO_UNARY(log, GivesFloat)
TENUTO_UNARY(log2, GivesFloat)
TENUTO_UNARY(log10, GivesFloat)
TENUTO_UNARY(log1p, GivesFloat)
TENUTO_UNARY(sin, GivesFloat)
TENUTO_UNARY(cos, GivesFloat)
TENUTO_UNARY(tan, GivesFloat)
TENUTO_UNARY(asin, GivesFloat)
TENUTO_UNARY(acos, GivesFloat)
TENUTO_UNARY(atan, GivesFloat)
TENUTO_UNARY(sinh, GivesFloat)
TENUTO_UNARY(cosh, GivesFloat)
TENUTO_UNARY(tanh, GivesFloat)
TENUTO_UNARY(asinh, GivesFloat)
TENUTO_UNARY(acosh, GivesFloat)
TENUTO_UNARY(atanh, GivesFloat)
TENUTO_UNARY(erf, GivesFloat)
TENUTO_UNARY(erfc, GivesFloat)
TENUTO_UNARY(lgamma, GivesFloat)
TENUTO_UNARY(sigmoid, GivesFloat)
#undef TENUTO_UNARY

Tensor Tensor::to(ScalarType dtype) const {
  TENUTO_OP("to");
  return Cast(*this, dtype);
}

Tensor sign(const Tensor& self) {
  TENUTO_OP("sign");
  if (self.dtype() == kBool) return Copy(self);
  const Tensor zero = Constant(0, self);
  return Cast(self > zero, self.dtype()) - Cast(self < zero, self.dtype());
}

Tensor reciprocal(const Tensor& self) {
  TENUTO_OP("reciprocal");
  const Converted x(self, FloatType(self.dtype()));
  return Apply(aten::div, Constant(1, *x), *x);
}

Tensor square(const Tensor& self) {
  TENUTO_OP("square");
  return self.dtype() == kBool ? Cast(self, kInt64) : Apply(aten::mul, self, self);
}

Tensor rsqrt(const Tensor& self) {
  TENUTO_OP("rsqrt");
  const DType dtype = FloatType(self.dtype());
  return Cast(reciprocal(sqrt(Widen(Cast(self, dtype)))), dtype);
}

Tensor frac(const Tensor& self) {
  TENUTO_OP("frac");
  RequireDtype(self.dtype(), ir::kFloats);
  return self - trunc(self);
}

Tensor logical_not(const Tensor& self) {
  TENUTO_OP("logical_not");
  return ~Cast(self, kBool);
}

Tensor isnan(const Tensor& self) {
  TENUTO_OP("isnan");
  return Apply(aten::ne, self, self);
}

Tensor isinf(const Tensor& self) {
  TENUTO_OP("isinf");
  return self.is_floating_point() ? abs(self) == Infinity(self) : zeros_like(self, kBool);
}

Tensor isfinite(const Tensor& self) {
  TENUTO_OP("isfinite");
  return self.is_floating_point() ? abs(self) < Infinity(self) : ones_like(self, kBool);
}

Tensor signbit(const Tensor& self) {
  TENUTO_OP("signbit");
  const Tensor signs = self.is_floating_point() ? copysign(Constant(1, self), self) : self;
  return signs < Constant(0, self);
}

Tensor nan_to_num(const Tensor& self, std::optional<double> nan, std::optional<double> posinf,
                  std::optional<double> neginf) {
  TENUTO_OP("nan_to_num");
  if (!self.is_floating_point()) return Copy(self);
  const DType dtype = self.dtype();
  const double largest = LargestFinite(dtype);
  const Tensor finite =
      where(self > Constant(0, self), ScalarTensor(posinf.value_or(largest), dtype),
            ScalarTensor(neginf.value_or(-largest), dtype));
  return where(isnan(self), ScalarTensor(nan.value_or(0), dtype), where(isinf(self), finite, self));
}

Tensor isposinf(const Tensor& self) {
  TENUTO_OP("isposinf");
  return isinf(self) & (self > 0);
}

Tensor isneginf(const Tensor& self) {
  TENUTO_OP("isneginf");
  return isinf(self) & (self < 0);
}

Tensor round(const Tensor& self, int64_t decimals) {
  TENUTO_OP("round");
  RequireDtype(self.dtype(), ir::kFloats);
  const Tensor x = Widen(self);
  const double power = std::pow(10, std::abs(static_cast<double>(decimals)));
  // One program serves either sign, as multiplying and dividing by 1 changes nothing.
  const double up = decimals < 0 ? 1 : power, down = decimals < 0 ? power : 1;
  return Cast(round(x * up / down) * down / up, self.dtype());
}

}  // namespace tenuto
