#pragma once

// Dtypes, their promotion, and single elements.

#include <cstdint>
#include <optional>
#include <string_view>

#include "tenuto/dtype.h"

namespace tenuto::ir {

using DType = ScalarType;

inline constexpr DType kAllDTypes[] = {kBool,  kUInt8,   kInt8,     kInt16,   kInt32,
                                       kInt64, kFloat16, kBFloat16, kFloat32, kFloat64};

constexpr bool IsFloat(DType dtype) { return dtype >= kFloat16; }
constexpr bool IsHalf(DType dtype) { return dtype == kFloat16 || dtype == kBFloat16; }
// Not bool.
constexpr bool IsInteger(DType dtype) { return dtype != kBool && !IsFloat(dtype); }
constexpr bool IsUnsigned(DType dtype) { return dtype == kBool || dtype == kUInt8; }
constexpr int ByteSize(DType dtype) {
  constexpr int kBytes[] = {1, 1, 1, 2, 4, 8, 2, 2, 4, 8};
  return kBytes[static_cast<int>(dtype)];
}
// The type that arithmetic on `dtype` is done in before it is rounded.
constexpr DType ComputeType(DType dtype) { return IsHalf(dtype) ? kFloat32 : dtype; }

std::string_view Name(DType dtype);       // "float32"
std::string_view ShortName(DType dtype);  // "f32"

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
