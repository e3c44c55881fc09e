// Elementwise ops that need no series: divisors, the parts of a float, and careful logarithms.

#include <cstdint>
#include <tuple>
#include <utility>

#include "lazy/ops/special/series.h"

namespace tenuto {
namespace {

// Euclid's algorithm, for as many steps as its worst case takes: two neighbouring Fibonacci
// numbers, which gain a bit in every 1.45 steps.
Tensor Gcd(const Tensor& self, const Tensor& other) {
  RequireDtype(self.dtype(), ir::kIntegers);
  const Tensor zero = Constant(0, self), one = Constant(1, self);
  Tensor a = abs(self), b = abs(other);
  for (int step = 0; step < (ir::Info(self.dtype()).digits * 145 / 100) + 2; ++step) {
    const Tensor is_done = a == zero;
    Tensor rest = fmod(b, where(is_done, one, a));
    b = where(is_done, b, a);
    a = std::move(rest);
  }
  return b;
}

Tensor Reinterpreted(const Tensor& x, DType dtype) {
  const Tensor value = Detached(x);
  return Record(prim::reinterpret, dtype, {&value});
}

}  // namespace

Tensor gcd(const Tensor& self, const Tensor& other) {
  TENUTO_OP("gcd");
  const DType dtype = ResultType(self, other);
  return Gcd(Cast(self, dtype), Cast(other, dtype));
}

Tensor lcm(const Tensor& self, const Tensor& other) {
  TENUTO_OP("lcm");
  const DType dtype = ResultType(self, other);
  const Tensor a = Cast(self, dtype), b = Cast(other, dtype), divisor = Gcd(a, b);
  // As in C, narrow integers are multiplied as int32, which decides the sign of an overflow.
  const DType wide = ir::PromoteTypes(dtype, kInt32);
  const Tensor factor = div(Cast(a, wide), Cast(where(divisor == 0, 1, divisor), wide), "trunc");
  return Cast(abs(factor * Cast(b, wide)), dtype);
}

std::tuple<Tensor, Tensor> frexp(const Tensor& self) {
  TENUTO_OP("frexp");
  RequireDtype(self.dtype(), ir::kFloats);
  constexpr int64_t kFractionBits = 52, kExponentOfHalf = 1022, kExponentMask = 0x7ff;
  const Tensor x = Cast(self, kFloat64);
  // Scaling a subnormal number gives it an exponent to read.
  const Tensor is_tiny = abs(x) < 0x1p-1022;
  const Tensor bits = Reinterpreted(where(is_tiny, x * 0x1p64, x), kInt64);
  const Tensor shift = ((bits >> kFractionBits) & kExponentMask) - kExponentOfHalf;
  const Tensor is_ordinary = isfinite(x) & (x != 0);
  const Tensor exponent = where(is_ordinary, where(is_tiny, shift - 64, shift), 0);
  const Tensor mantissa = DifferentiatedAs(
      where(is_ordinary, Reinterpreted(bits - (shift << kFractionBits), kFloat64), x),
      [&] { return x / exp2(Cast(exponent, kFloat64)); });
  return {Cast(mantissa, self.dtype()), Cast(exponent, kInt32)};
}

// The bits of floats of one sign count up with their magnitude.
Tensor nextafter(const Tensor& self, const Tensor& other) {
  TENUTO_OP("nextafter");
  const DType dtype = ResultType(self, other);
  RequireDtype(dtype, ir::kFloats);
  const Tensor from = Cast(self, dtype), to = Cast(other, dtype), zero = Constant(0, from);
  const Tensor is_zero = from == zero;
  const Tensor bits = Reinterpreted(where(is_zero, copysign(zero, to), from), ir::BitsType(dtype));
  const Tensor grows = is_zero | ((to > from) == (from > zero));
  const Tensor moved = Reinterpreted(where(grows, bits + 1, bits - 1), dtype);
  return DifferentiatedAs(where(isnan(from), from, where((from == to) | isnan(to), to, moved)),
                          [&] { return where(from == to, zero, from); });
}

Tensor logaddexp(const Tensor& self, const Tensor& other) {
  TENUTO_OP("logaddexp");
  const DType dtype = ResultType(self, other);
  RequireDtype(dtype, ir::kFloats);
  const Tensor a = Widen(Cast(self, dtype)), b = Widen(Cast(other, dtype));
  const Tensor gap = where(a == b, Constant(0, a), abs(a - b));  // of equal infinities too
  Tensor result = maximum(a, b) + log1p(exp(-gap));
  if (lazy::NeedsGradient(result)) {
    result = lazy::WithRule(result, {&a, &b}, [](const lazy::Derivation& op, const Tensor& g) {
      const Tensor lead = op.Value(0) - op.Value(1);
      return lazy::Gradients{lazy::SumTo(g * sigmoid(lead), op.Sizes(0)),
                             lazy::SumTo(g * sigmoid(-lead), op.Sizes(1))};
    });
  }
  return Cast(result, dtype);
}

Tensor xlogy(const Operand& self, const Operand& other) {
  TENUTO_OP("xlogy");
  const DType dtype = FloatType(ResultType(self, other));
  const Tensor x = Widen(*Converted(self, dtype)), y = Widen(*Converted(other, dtype));
  const Tensor zero = Constant(0, x);
  const Tensor result = DifferentiatedAs(where((x == zero) & ~isnan(y), zero, x * log(y)), [&] {
    return x * log(where((x == zero) & (y <= zero), Constant(1, y), y));
  });
  return Cast(result, dtype);
}

}  // namespace tenuto
