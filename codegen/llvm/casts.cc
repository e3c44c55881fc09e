// Conversions between dtypes, and between registers and memory.

#include "codegen/llvm/casts.h"

#include <algorithm>
#include <cstdint>
#include <limits>

#include "codegen/llvm/elementwise.h"
#include "codegen/llvm/lanes.h"
#include "codegen/llvm/math.h"
#include "ir/dtype.h"
#include "llvm/IR/IRBuilder.h"

namespace tenuto::codegen {
namespace {

constexpr int kDroppedBits = 23 - 10;      // from float32's fraction to float16's
constexpr int kRebias = (127 - 15) << 23;  // between their exponents
constexpr int kFloatInfinity = 0x7f800000;
constexpr int kHalfInfinity = 0x7c00;
constexpr int kHalfSmallestNormal = 0x0400;

// Adds what makes a later truncation of the low bits round to nearest, ties to even.
Lanes BiasForRounding(Lanes bits, int dropped) {
  return bits + ((1 << (dropped - 1)) - 1) + (LogicalShiftRight(bits, dropped) & 1);
}

Lanes DecodeFloat16(Lanes half) {
  if (half.target().features.float16_casts) return half.AsFloat().ToFloat(32);
  const Lanes bits = half.ZeroExtend(32);
  const Lanes magnitude = bits & 0x7fff;
  const Lanes normal = (magnitude << kDroppedBits) + kRebias;
  const Lanes subnormal = (magnitude.ToFloat(32) * 0x1p-24).AsInteger();
  const Lanes finite = Select(magnitude < kHalfSmallestNormal, subnormal, normal);
  const Lanes result = Select(magnitude < kHalfInfinity, finite, normal | kFloatInfinity);
  return (result | (bits & 0x8000) << 16).AsFloat();
}

Lanes EncodeFloat16(Lanes x) {
  if (x.target().features.float16_casts) return x.ToFloat(16).AsInteger();
  const Lanes magnitude = Abs(x);
  const Lanes normal = LogicalShiftRight(
      BiasForRounding(magnitude.AsInteger() - kRebias, kDroppedBits), kDroppedBits);
  // Next to 0.5, a float32 has the spacing of float16's subnormals.
  const Lanes subnormal = (magnitude + 0.5).AsInteger() - x.Splat(0.5).AsInteger();
  const Lanes finite = Select(magnitude < 0x1p-14, subnormal, normal);
  const Lanes special = Select(IsNan(x), normal.Splat(0x7e00), normal.Splat(kHalfInfinity));
  const Lanes sign = LogicalShiftRight(x.AsInteger(), 16) & 0x8000;
  return (Select(magnitude < 0x1p16, finite, special) | sign).ToInteger(16);
}

Lanes RoundToBFloat16(Lanes x) {
  if (x.target().features.bfloat16_casts) {
    llvm::Type* narrow = x.type()->getWithNewType(x.builder().getBFloatTy());
    return (x.With(x.builder().CreateFPTrunc(x.value(), narrow)).AsInteger().ZeroExtend(32) << 16)
        .AsFloat();
  }
  const Lanes rounded = BiasForRounding(x.AsInteger(), 16) & 0xffff0000;
  return Select(IsNan(x), rounded.Splat(0x7fc00000), rounded).AsFloat();
}

Lanes SaturateToInt64(Lanes x) {
  const Lanes in_range = x.ToInteger(64);
  const Lanes limit = Select(x < 0, in_range.Splat(std::numeric_limits<int64_t>::min()),
                             in_range.Splat(std::numeric_limits<int64_t>::max()));
  return Select(Abs(x) < 0x1p63, in_range, Select(IsNan(x), in_range.Splat(0), limit));
}

// Subtracts a multiple of 2^32, exactly.
Lanes ReduceToInt32Range(Lanes x) {
  const Lanes whole = x.bits() == 64 ? Trunc(x) : x;
  const Lanes reduced = whole - (RoundEven(whole * 0x1p-32) * 0x1p32);
  return Select(reduced == 0x1p31, x.Splat(-0x1p31), reduced);
}

// The low bits of SaturateToInt64, by 32-bit conversions, which every instruction set has.
Lanes WrapToInteger(Lanes x, int bits) {
  // A float32 beyond int32 is a multiple of 256, so its low byte needs no reduction.
  const bool reduces = x.bits() == 64 || bits > 8;
  const double limit = reduces ? 0x1p63 : 0x1p31;
  const Lanes converted = (reduces ? ReduceToInt32Range(x) : x).ToInteger(32);
  const Lanes beyond = Select(x >= 0x1p63, converted.Splat(-1), converted.Splat(0));
  return Select(Abs(x) < limit, converted, beyond).ToInteger(bits);
}

}  // namespace

Lanes RoundTo(Lanes x, ir::DType dtype) {
  if (dtype == kFloat16) {
    // Else LLVM may narrow what came before, down to a float64, for which it has no instruction.
    return DecodeFloat16(EncodeFloat16(Intrinsic(llvm::Intrinsic::arithmetic_fence, {x})));
  }
  return dtype == kBFloat16 ? RoundToBFloat16(x) : x;
}

Lanes Cast(Lanes x, ir::DType from, ir::DType to) {
  if (from == to) return x;
  if (to == kBool) return x != 0;
  const int bits = 8 * ir::ByteSize(ir::ComputeType(to));
  if (ir::IsFloat(from)) {
    if (ir::IsFloat(to)) return RoundTo(x.ToFloat(bits), to);
    return to == kInt64 ? SaturateToInt64(x) : WrapToInteger(x, bits);
  }
  const auto resize = [&](int width) {
    return ir::IsUnsigned(from) ? x.ZeroExtend(width) : x.ToInteger(width);
  };
  if (!ir::IsFloat(to)) return resize(bits);
  const Lanes converted = resize(std::max(x.bits(), 32)).ToFloat(bits);
  // Both half types hold every 8-bit integer.
  return ir::ByteSize(from) == 1 ? converted : RoundTo(converted, to);
}

llvm::Type* RegisterType(llvm::LLVMContext& context, ir::DType dtype) {
  if (dtype == kBool) return llvm::Type::getInt1Ty(context);
  return MemoryType(context, ir::ComputeType(dtype));
}

llvm::Type* MemoryType(llvm::LLVMContext& context, ir::DType dtype) {
  if (dtype == kFloat32) return llvm::Type::getFloatTy(context);
  if (dtype == kFloat64) return llvm::Type::getDoubleTy(context);
  return llvm::Type::getIntNTy(context, 8 * ir::ByteSize(dtype));
}

llvm::Value* FromMemory(const Emitter& emitter, llvm::Value* value, ir::DType dtype) {
  const Lanes x(emitter, value);
  if (dtype == kBool) return (x != 0).value();
  if (dtype == kFloat16) return DecodeFloat16(x).value();
  if (dtype == kBFloat16) return (x.ZeroExtend(32) << 16).AsFloat().value();
  return value;
}

llvm::Value* ToMemory(const Emitter& emitter, llvm::Value* value, ir::DType dtype) {
  const Lanes x(emitter, value);
  if (dtype == kBool) return x.ZeroExtend(8).value();
  if (dtype == kFloat16) return EncodeFloat16(x).value();
  if (dtype == kBFloat16) return LogicalShiftRight(x.AsInteger(), 16).ToInteger(16).value();
  return value;
}

}  // namespace tenuto::codegen
