#include "ir/dtype.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <limits>
#include <optional>
#include <ostream>
#include <string_view>

namespace tenuto {

std::ostream& operator<<(std::ostream& out, ScalarType dtype) { return out << ir::Name(dtype); }

Half::Half(float value) : x(std::bit_cast<uint16_t>(static_cast<_Float16>(value))) {}
Half::operator float() const { return static_cast<float>(std::bit_cast<_Float16>(x)); }

BFloat16::BFloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  x = std::isnan(value) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
BFloat16::operator float() const { return std::bit_cast<float>(uint32_t{x} << 16); }

namespace ir {
namespace {

static_assert(std::ranges::all_of(kAllDTypes,
                                  [](DType dtype) { return Info(dtype).dtype == dtype; }),
              "the rows of dtypes.def must be in the order of ScalarType");

int Category(DType dtype) { return IsFloat(dtype) ? 2 : static_cast<int>(dtype != kBool); }

std::optional<DType> CombineRanks(std::optional<DType> higher, std::optional<DType> lower) {
  if (!higher || !lower) return higher ? higher : lower;
  return Category(*lower) > Category(*higher) ? lower : higher;
}

Bits FromFloat(float value, DType dtype) {
  if (dtype == kFloat16) return Half(value).x;
  if (dtype == kBFloat16) return BFloat16(value).x;
  return std::bit_cast<uint32_t>(value);
}

int64_t Saturate(double value) {
  if (std::isnan(value)) return 0;
  if (value >= 0x1p63) return std::numeric_limits<int64_t>::max();
  return static_cast<int64_t>(std::max(value, -0x1p63));
}

}  // namespace

std::optional<DType> FindDType(std::string_view DTypeInfo::* column, std::string_view text) {
  const auto* row = std::ranges::find(kDTypes, text, column);
  return text.empty() || row == std::end(kDTypes) ? std::nullopt : std::optional(row->dtype);
}

DType PromoteTypes(DType a, DType b) {
  if (a == b) return a;
  if (Category(a) != Category(b)) return Category(a) > Category(b) ? a : b;
  if (ByteSize(a) != ByteSize(b)) return ByteSize(a) > ByteSize(b) ? a : b;
  // Of two types of one size, neither holds the other.
  return IsFloat(a) ? kFloat32 : kInt16;
}

void Promotion::Add(Rank rank, DType dtype) {
  if (rank == kScalar && dtype == kFloat64) dtype = kFloat32;
  std::optional<DType>& slot = by_rank_[rank];
  slot = PromoteTypes(slot.value_or(dtype), dtype);
}

DType Promotion::Result() const {
  return CombineRanks(by_rank_[kDimensioned], CombineRanks(by_rank_[kZeroDim], by_rank_[kScalar]))
      .value_or(kBool);
}

Bits Cast(Bits bits, DType from, DType to) {
  if (from == to) return bits;
  return IsFloat(from) ? FromDouble(ToDouble(bits, from), to) : FromInt(ToInt(bits, from), to);
}

Bits FromInt(int64_t value, DType dtype) {
  if (dtype == kBool) return value != 0 ? 1 : 0;
  if (dtype == kFloat64) return std::bit_cast<Bits>(static_cast<double>(value));
  if (IsFloat(dtype)) return FromFloat(static_cast<float>(value), dtype);
  return static_cast<Bits>(value) & (~Bits{0} >> (64 - (8 * ByteSize(dtype))));
}

Bits FromDouble(double value, DType dtype) {
  if (dtype == kBool) return value != 0 ? 1 : 0;
  if (dtype == kFloat64) return std::bit_cast<Bits>(value);
  if (IsFloat(dtype)) return FromFloat(static_cast<float>(value), dtype);
  return FromInt(Saturate(value), dtype);
}

int64_t ToInt(Bits bits, DType dtype) {
  if (IsFloat(dtype)) return Saturate(ToDouble(bits, dtype));
  if (IsUnsigned(dtype)) return static_cast<int64_t>(bits);
  const int unused = 64 - (8 * ByteSize(dtype));
  return static_cast<int64_t>(bits << unused) >> unused;
}

double ToDouble(Bits bits, DType dtype) {
  switch (dtype) {
    case kFloat16:
      return std::bit_cast<Half>(static_cast<uint16_t>(bits));
    case kBFloat16:
      return std::bit_cast<BFloat16>(static_cast<uint16_t>(bits));
    case kFloat32:
      return std::bit_cast<float>(static_cast<uint32_t>(bits));
    case kFloat64:
      return std::bit_cast<double>(bits);
    default:
      return static_cast<double>(ToInt(bits, dtype));
  }
}

Bits LoadElement(const void* data, int64_t position, DType dtype) {
  Bits bits = 0;
  std::memcpy(&bits, static_cast<const char*>(data) + (position * ByteSize(dtype)),
              ByteSize(dtype));
  return bits;
}

void StoreElement(void* data, int64_t position, DType dtype, Bits bits) {
  std::memcpy(static_cast<char*>(data) + (position * ByteSize(dtype)), &bits, ByteSize(dtype));
}

}  // namespace ir
}  // namespace tenuto
