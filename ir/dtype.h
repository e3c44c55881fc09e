#pragma once

// Dtypes, their promotion, and single elements.

#include <cstdint>
#include <optional>
#include <string_view>

#include "tenuto/dtype.h"

namespace tenuto::ir {

using DType = ScalarType;

enum class DTypeKind : uint8_t { kBoolean, kUnsigned, kSigned, kFloating };

// A row of dtypes.def.
struct DTypeInfo {
  DType dtype;
  std::string_view name, short_name;
  DTypeKind kind;
  int bytes, digits;
  std::string_view safetensors_name, numpy_code;
};

inline constexpr DTypeInfo kDTypes[] = {
#define DTYPE(dtype, name, short_name, kind, ...) \
  {dtype, name, short_name, DTypeKind::kind, __VA_ARGS__},
#include "ir/dtypes.def"
#undef DTYPE
};
inline constexpr DType kAllDTypes[] = {
#define DTYPE(dtype, ...) dtype,
#include "ir/dtypes.def"
#undef DTYPE
};

constexpr const DTypeInfo& Info(DType dtype) { return kDTypes[static_cast<int>(dtype)]; }
constexpr std::string_view Name(DType dtype) { return Info(dtype).name; }
constexpr std::string_view ShortName(DType dtype) { return Info(dtype).short_name; }
constexpr int ByteSize(DType dtype) { return Info(dtype).bytes; }
constexpr bool IsFloat(DType dtype) { return Info(dtype).kind == DTypeKind::kFloating; }
constexpr bool IsHalf(DType dtype) { return IsFloat(dtype) && ByteSize(dtype) == 2; }
// Not bool.
constexpr bool IsInteger(DType dtype) {
  return Info(dtype).kind == DTypeKind::kSigned || Info(dtype).kind == DTypeKind::kUnsigned;
}
constexpr bool IsUnsigned(DType dtype) {
  return dtype == kBool || Info(dtype).kind == DTypeKind::kUnsigned;
}
// The integer type that holds the bits of `dtype`.
constexpr DType BitsType(DType dtype) {
  const int bytes = ByteSize(dtype);
  return bytes == 1 ? kUInt8 : bytes == 2 ? kInt16 : bytes == 4 ? kInt32 : kInt64;
}
// The type that arithmetic on `dtype` is done in before it is rounded.
constexpr DType ComputeType(DType dtype) { return IsHalf(dtype) ? kFloat32 : dtype; }

// The dtype whose row has that text in a column, such as &DTypeInfo::name.
std::optional<DType> FindDType(std::string_view DTypeInfo::* column, std::string_view text);

// A set of dtypes, one bit each.
using DTypeSet = uint32_t;
constexpr DTypeSet SetOf(DType dtype) { return DTypeSet{1} << static_cast<int>(dtype); }
constexpr DTypeSet SetWhere(bool (*holds)(DType)) {
  DTypeSet set = 0;
  for (const DType dtype : kAllDTypes) set |= holds(dtype) ? SetOf(dtype) : 0;
  return set;
}
constexpr bool IsIn(DType dtype, DTypeSet set) { return (set & SetOf(dtype)) != 0; }

inline constexpr DTypeSet kBools = SetOf(kBool), kLongs = SetOf(kInt64);
inline constexpr DTypeSet kIntegers = SetWhere(IsInteger), kFloats = SetWhere(IsFloat);
inline constexpr DTypeSet kWideFloats = SetOf(kFloat32) | SetOf(kFloat64);
inline constexpr DTypeSet kBits = kBools | kIntegers, kNumbers = kIntegers | kFloats;
inline constexpr DTypeSet kAny = kBools | kNumbers;

// The smallest type that holds both, as torch.promote_types has it.
DType PromoteTypes(DType a, DType b);

// PyTorch's result type. A lower rank counts only where its category (bool, integer, float) is
// higher, so u8[n] + 300 is uint8 and u8[n] + 1.5 is float32.
class Promotion {
 public:
  enum Rank : uint8_t { kDimensioned, kZeroDim, kScalar };

  // A scalar comes as kBool, kInt64 or kFloat64, and the last counts as float32.
  void Add(Rank rank, DType dtype);
  DType Result() const;

 private:
  std::optional<DType> by_rank_[3];
};

// One element as it lies in memory, in the low bytes of a word. The other bytes are zero.
using Bits = uint64_t;

// Converts as a tensor's cast does. Integers wrap. A float goes to an integer by truncating
// towards zero, saturating at the limits of int64 (NaN gives 0), and then wrapping. A half type is
// reached through float32, as in PyTorch.
Bits Cast(Bits bits, DType from, DType to);
Bits FromInt(int64_t value, DType dtype);
Bits FromDouble(double value, DType dtype);
int64_t ToInt(Bits bits, DType dtype);
double ToDouble(Bits bits, DType dtype);

Bits LoadElement(const void* data, int64_t position, DType dtype);
void StoreElement(void* data, int64_t position, DType dtype, Bits bits);

}  // namespace tenuto::ir
