// Random tensors. Each call has a key of its own, and each element hashes its position with it.

#include "lazy/ops/random.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <tuple>

#include "lazy/eval/random_keys.h"
#include "lazy/ops/support/common.h"
#include "lazy/ops/support/promotion.h"
#include "lazy/ops/support/value_checks.h"

namespace tenuto {
namespace {

Tensor RandomBits(SymIntArrayRef size) {
  const Tensor positions = Record(prim::iota, kInt64, {}, size);
  return Apply(prim::random_bits, positions, lazy::NextKey());
}

// Uniform below 2^bits.
Tensor RandomBelow(SymIntArrayRef size, int bits) {
  return RandomBits(size) & ConstantTensor((int64_t{1} << bits) - 1, kInt64);
}

// Float32 or float64 in [0, 1). It has no more bits than the dtype holds, so nothing rounds up
// to 1.
Tensor Fractions(SymIntArrayRef size, DType dtype) {
  const int bits = ir::Info(dtype).digits;
  const Tensor reals = Cast(RandomBelow(size, bits), dtype);
  return reals * Constant(std::ldexp(1, -bits), reals);
}

Tensor StandardNormal(SymIntArrayRef size, DType dtype) {
  RequireDtype(dtype, ir::kFloats);
  const Tensor bits = RandomBits(size);
  return Record(prim::normal_from_bits, ir::ComputeType(dtype), {&bits});
}

void RequireProbability(double p) {
  if (!(p >= 0 && p <= 1)) Fail("the probability must be in [0, 1], not ", p);
}

struct IntegerRange {
  int64_t least, greatest;
};

IntegerRange RangeOf(DType dtype) {
  if (dtype == kBool) return {0, 1};
  if (dtype == kUInt8) return {0, 255};
  if (dtype == kFloat16) return {-65504, 65504};
  const int unused_bits = ir::IsFloat(dtype) ? 0 : 64 - (8 * ir::ByteSize(dtype));
  const int64_t greatest = std::numeric_limits<int64_t>::max() >> unused_bits;
  return {-greatest - 1, greatest};
}

// Uniform from `first` to `last`, both included.
Tensor IntegersBetween(SymIntArrayRef size, const Tensor& first, const Tensor& last) {
  const Tensor bits = RandomBits(size);
  const Tensor zero = Constant(0, first), one = Constant(1, first);
  const Tensor count = last - first + one;
  // A count of 2^63 or more has wrapped to a negative number, and 2^64 to zero. The unsigned
  // remainder by so large a count is at most one subtraction.
  const Tensor wide_offset = where((bits >= count) & (bits < zero), bits - count, bits);
  return first + where(count > zero, bits % maximum(count, one), wide_offset);
}

// A float that has rounded past a bound takes one step back.
Tensor RoundedWithin(const Tensor& integers, DType dtype, const Tensor& first, const Tensor& last) {
  const Tensor rounded = Cast(integers, dtype), whole = Cast(rounded, kInt64);
  const Tensor step = Constant(1 - std::ldexp(1, -ir::Info(dtype).digits), rounded);
  const Tensor has_grown = (whole > integers) == (integers > Constant(0, integers));
  return where((whole < first) | (whole > last), where(has_grown, rounded * step, rounded / step),
               rounded);
}

}  // namespace

inline namespace ops {

Tensor Uniform(SymIntArrayRef size, DType dtype, double from, double to) {
  RequireDtype(dtype, ir::kFloats);
  if (!(from <= to)) Fail("the range from ", from, " to ", to, " is empty");
  if (std::max({-from, to, to - from}) > LargestFinite(dtype)) {
    Fail("the range from ", from, " to ", to, " is too wide for ", ir::Name(dtype));
  }
  const Tensor x = Cast((Fractions(size, ir::ComputeType(dtype)) * (to - from)) + from, dtype);
  // What rounds up to the excluded end is the half of a step that the other end lacks.
  return where(x < ScalarTensor(to, dtype), x, ScalarTensor(from, dtype));
}

Tensor Normal(SymIntArrayRef size, DType dtype, double mean, double deviation) {
  if (!(deviation >= 0)) Fail("the standard deviation must not be negative, but is ", deviation);
  return Cast((StandardNormal(size, dtype) * deviation) + mean, dtype);
}

Tensor Exponential(SymIntArrayRef size, DType dtype, double rate) {
  RequireDtype(dtype, ir::kFloats);
  if (!(rate > 0)) Fail("the rate must be positive, but is ", rate);
  return Cast(log1p(-Fractions(size, kFloat64)) / -rate, dtype);
}

Tensor Integers(SymIntArrayRef size, DType dtype, const SymInt& low,
                const std::optional<SymInt>& high) {
  const auto [least, greatest] = RangeOf(dtype);
  // With no end, floats stop where they begin to skip integers, unless all of int64 is asked for.
  const bool stops_early =
      ir::IsFloat(dtype) && KnownValue(low) != std::numeric_limits<int64_t>::min();
  const int64_t usual_last = stops_early ? int64_t{1} << ir::Info(dtype).digits : greatest;
  Tensor first = ScalarTensor(low, kInt64);
  const Tensor end = high ? ScalarTensor(*high, kInt64) : Tensor();
  const Tensor last = high ? end - Constant(1, end) : ConstantTensor(usual_last, kInt64);
  const std::optional<int64_t> from = KnownValue(low), to = high ? KnownValue(*high) : std::nullopt;
  if (from && (to || !high)) {
    if (to && *from >= *to) Fail("low must be less than high, but ", *from, " >= ", *to);
    for (const int64_t bound : {*from, to ? *to - 1 : usual_last}) {
      if (bound >= least && bound <= greatest && (high || bound <= usual_last)) continue;
      Fail(bound, " is out of range for ", ir::Name(dtype));
    }
  } else {
    const Tensor fits =
        (first >= ConstantTensor(least, kInt64)) & (last <= ConstantTensor(greatest, kInt64));
    first =
        lazy::RequireAll(first, high ? first < end : first <= last, "low must be less than high");
    first = lazy::RequireAll(first, fits, "a bound is out of range for the dtype");
  }
  const Tensor integers = IntegersBetween(size, first, last);
  return ir::IsFloat(dtype) ? RoundedWithin(integers, dtype, first, last) : Cast(integers, dtype);
}

Tensor Bernoulli(const Tensor& like, const Operand& p) {
  if (!p.is_tensor()) {
    constexpr int kBits = 53;
    const double probability = p.scalar().toDouble();
    RequireProbability(probability);
    return RandomBelow(SizesOf(like), kBits) < static_cast<int64_t>(std::ldexp(probability, kBits));
  }
  RequireDtype(p.tensor().dtype(), ir::kFloats);
  RequireBroadcastsTo(p.tensor(), like);
  const Tensor wide = Expanded(Widen(Detached(p.tensor())), SizesOf(like));
  return lazy::RequireAll(Fractions(SizesOf(like), wide.dtype()) < wide,
                          (wide >= Constant(0, wide)) & (wide <= Constant(1, wide)),
                          "each probability must be in [0, 1]");
}

}  // namespace ops

Tensor rand(SymIntArrayRef size, std::optional<ScalarType> dtype) {
  TENUTO_OP("rand");
  const DType type = dtype.value_or(kFloat32);
  return type == kFloat32 || type == kFloat64 ? Fractions(size, type) : Uniform(size, type, 0, 1);
}

Tensor randn(SymIntArrayRef size, std::optional<ScalarType> dtype) {
  TENUTO_OP("randn");
  const DType type = dtype.value_or(kFloat32);
  return Cast(StandardNormal(size, type), type);
}

Tensor randint(int64_t low, int64_t high, SymIntArrayRef size, std::optional<ScalarType> dtype) {
  TENUTO_OP("randint");
  return Integers(size, dtype.value_or(kInt64), low, high);
}

Tensor randint(int64_t high, SymIntArrayRef size, std::optional<ScalarType> dtype) {
  return randint(0, high, size, dtype);
}

Tensor randint_like(const Tensor& self, int64_t low, int64_t high,
                    std::optional<ScalarType> dtype) {
  TENUTO_OP("randint_like");
  return randint(low, high, SizesOf(self), dtype.value_or(self.dtype()));
}

Tensor randint_like(const Tensor& self, int64_t high, std::optional<ScalarType> dtype) {
  return randint_like(self, 0, high, dtype);
}

Tensor randperm(const SymInt& n, std::optional<ScalarType> dtype) {
  TENUTO_OP("randperm");
  const DType type = dtype.value_or(kInt64);
  RequireDtype(type, ir::kNumbers);
  const int bits = std::min(ir::Info(type).digits, 53);
  const SymInt limit = ConstantSize((int64_t{1} << bits) + (ir::IsFloat(type) ? 1 : 0));
  const Tensor keys =
      RequireAtMost(RandomBits(n), n, limit, "the dtype cannot hold every integer below n");
  return Cast(argsort(keys), type);
}

std::tuple<Tensor, Tensor> native_dropout(const Tensor& input, double p,
                                          std::optional<bool> train) {
  TENUTO_OP("native_dropout");
  RequireProbability(p);
  if (!train.value_or(true)) return {Copy(input), ones_like(input, kBool)};
  RequireDtype(input.dtype(), ir::kFloats);
  const Tensor kept = Bernoulli(input, 1 - p);
  return {input * kept * (p == 1 ? 0 : 1 / (1 - p)), kept};
}

Tensor dropout(const Tensor& input, double p, bool train) {
  TENUTO_OP("dropout");
  RequireProbability(p);
  return train && p > 0 ? std::get<0>(native_dropout(input, p, true)) : input;
}

Tensor bernoulli(const Tensor& self) {
  TENUTO_OP("bernoulli");
  return Cast(Bernoulli(self, self), self.dtype());
}

Tensor bernoulli(const Tensor& self, double p) {
  TENUTO_OP("bernoulli");
  return Cast(Bernoulli(self, p), self.dtype());
}

}  // namespace tenuto
