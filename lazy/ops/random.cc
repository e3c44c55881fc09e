// Random tensors. Each call has a key of its own, and each element hashes its position with it.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <tuple>

#include "lazy/ops/common.h"
#include "lazy/ops/promotion.h"

namespace tenuto {
namespace {

// Counts up from the scrambled seed. The graph lock guards it.
uint64_t next_key = 0;

Tensor RandomBits(SymIntArrayRef size) {
  const Tensor positions = Record(prim::iota, kInt64, {}, size);
  return Apply(prim::random_bits, positions,
               ScalarTensor(static_cast<int64_t>(next_key++), kInt64));
}

// The finaliser of SplitMix64. It keeps the keys of neighbouring seeds far apart.
uint64_t Scramble(uint64_t word) {
  word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
  word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
  return word ^ (word >> 31);
}

int SignificandBits(DType dtype) {
  if (ir::IsHalf(dtype)) return dtype == kFloat16 ? 11 : 8;
  return dtype == kFloat32 ? 24 : 53;
}

void RequireHolds(DType dtype, int64_t value) {
  if (ir::IsUnsigned(dtype) && (value < 0 || (dtype == kBool && value > 1))) {
    Fail(value, " is out of range for ", ir::Name(dtype));
  }
  RequireFits(value, dtype);
}

void RequireProbability(double p) {
  if (!(p >= 0 && p <= 1)) Fail("the probability must be in [0, 1], not ", p);
}

}  // namespace

void manual_seed(uint64_t seed) {
  TENUTO_OP("manual_seed");
  next_key = Scramble(seed);
}

Tensor rand(SymIntArrayRef size, std::optional<ScalarType> dtype) {
  TENUTO_OP("rand");
  const DType type = dtype.value_or(kFloat32);
  RequireDtype(type, ir::kFloats);
  // No more bits than the dtype holds exactly, so that nothing rounds up to 1.
  const int bits = SignificandBits(type);
  const Tensor integers = RandomBits(size) & ConstantTensor((int64_t{1} << bits) - 1, kInt64);
  const Tensor reals = Cast(integers, ir::ComputeType(type));
  return Cast(reals * Constant(std::ldexp(1, -bits), reals), type);
}

Tensor randn(SymIntArrayRef size, std::optional<ScalarType> dtype) {
  TENUTO_OP("randn");
  const DType type = dtype.value_or(kFloat32);
  RequireDtype(type, ir::kFloats);
  const Tensor bits = RandomBits(size);
  return Cast(Record(prim::normal_from_bits, ir::ComputeType(type), {&bits}), type);
}

Tensor randint(int64_t low, int64_t high, SymIntArrayRef size, std::optional<ScalarType> dtype) {
  TENUTO_OP("randint");
  const DType type = dtype.value_or(kInt64);
  if (low >= high) Fail("low must be less than high, but ", low, " >= ", high);
  RequireHolds(type, low);
  RequireHolds(type, high - 1);
  const Tensor bits = RandomBits(size);
  const Tensor first = ScalarTensor(low, kInt64);
  const Tensor count = ScalarTensor(high, kInt64) - first;
  // A count of 2^63 or more has wrapped to a negative number. The unsigned remainder by so large
  // a count is at most one subtraction.
  const Tensor zero = Constant(0, count);
  const Tensor wide_offset = where((bits >= count) & (bits < zero), bits - count, bits);
  return Cast(first + where(count > zero, bits % count, wide_offset), type);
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
  const int bits = ir::IsFloat(type)
                       ? SignificandBits(type)
                       : std::min(8 * ir::ByteSize(type) - (type == kUInt8 ? 0 : 1), 53);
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
  const Tensor kept = rand_like(input, kFloat32) >= p;
  return {input * kept * (p == 1 ? 0 : 1 / (1 - p)), kept};
}

Tensor dropout(const Tensor& input, double p, bool train) {
  TENUTO_OP("dropout");
  RequireProbability(p);
  return train && p > 0 ? std::get<0>(native_dropout(input, p, true)) : input;
}

}  // namespace tenuto
