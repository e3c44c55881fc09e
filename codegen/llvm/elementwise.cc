#include "codegen/llvm/elementwise.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "codegen/llvm/casts.h"
#include "codegen/llvm/lanes.h"
#include "codegen/llvm/math.h"
#include "codegen/llvm/math_random.h"
#include "ir/dtype.h"
#include "ir/op_kind.h"
#include "llvm/IR/IRBuilder.h"
#include "tenuto/error.h"

namespace tenuto::codegen {
namespace {

using llvm::CmpInst;

// On a half type, these give a value that it already holds.
constexpr ir::OpKind kNeedNoRounding[] = {aten::neg,     aten::abs,    aten::floor, aten::ceil,
                                          aten::trunc,   aten::round,  aten::fmod,  aten::copysign,
                                          aten::minimum, aten::maximum};

Lanes Sqrt(Lanes x) { return Intrinsic(llvm::Intrinsic::sqrt, {x}); }

Lanes CompareUnsigned(CmpInst::Predicate predicate, Lanes a, Lanes b) {
  return a.With(a.builder().CreateICmp(predicate, a.value(), b.value()));
}

// Given the truncated remainder: where flooring the quotient differs from truncating it.
Lanes FloorsLower(Lanes remainder, Lanes divisor) {
  return (remainder != 0) & ((remainder < 0) ^ (divisor < 0));
}

Lanes RemainderFromTruncated(Lanes remainder, Lanes divisor) {
  return Select(FloorsLower(remainder, divisor), remainder + divisor, remainder);
}

// Python's algorithm, which eager follows: flooring a rounded a / b could be one too high.
Lanes FloorDivideFloats(Lanes a, Lanes b) {
  const Lanes remainder = Fmod(a, b);
  const Lanes truncated = (a - remainder) / b;
  const Lanes quotient = Select(FloorsLower(remainder, b), truncated - 1, truncated);
  const Lanes floor = Floor(quotient);
  const Lanes nearest = Select(quotient - floor > 0.5, floor + 1, floor);
  const Lanes plain = a / b;
  return Select(b == 0, plain, Select(quotient == 0, CopySign(a.Splat(0), plain), nearest));
}

struct SpecialExponent {
  double exponent;
  Lanes (*power)(Lanes);
};

constexpr SpecialExponent kSpecialExponents[] = {
    {2, [](Lanes x) { return x * x; }},     {3, [](Lanes x) { return x * x * x; }},
    {0.5, [](Lanes x) { return Sqrt(x); }}, {-0.5, [](Lanes x) { return 1 / Sqrt(x); }},
    {-1, [](Lanes x) { return 1 / x; }},    {-2, [](Lanes x) { return 1 / (x * x); }},
    {1, [](Lanes x) { return x; }},         {0, [](Lanes x) { return x.Splat(1); }},
};

Lanes PowScalar(Lanes x, Lanes exponent, std::span<const SpecialExponent> specials) {
  if (specials.empty()) return CallLibrary(aten::pow, {{x, exponent}});
  Lanes uniform = exponent;
  if (exponent.type()->isVectorTy()) {
    uniform = x.With(x.builder().CreateExtractElement(exponent.value(), uint64_t{0}));
  }
  return Branch(
      uniform == specials.front().exponent, [&] { return specials.front().power(x); },
      [&] { return PowScalar(x, exponent, specials.subspan(1)); });
}

// The result is not yet rounded to a half type.
Lanes EmitFloat(ir::OpKind kind, std::span<const Lanes> operands) {
  const Lanes a = operands.front();
  const Lanes b = operands[std::min<size_t>(1, operands.size() - 1)];
  const bool has_alpha = operands.size() == 3;
  switch (kind) {
    case aten::neg:
      return -a;
    case aten::abs:
      return Abs(a);
    case aten::floor:
      return Floor(a);
    case aten::ceil:
      return Ceil(a);
    case aten::trunc:
      return Trunc(a);
    case aten::round:
      return RoundEven(a);
    case aten::sqrt:
      return Sqrt(a);
    case aten::exp:
      return Exp(a);
    case aten::log:
      return Log(a);
    case aten::expm1:
      return Expm1(a);
    case aten::log1p:
      return Log1p(a);
    case aten::tanh:
      return Tanh(a);
    case aten::erf:
      return Erf(a);
    case aten::sigmoid:
      return Sigmoid(a);
    case aten::add:
      return has_alpha ? Intrinsic(llvm::Intrinsic::fma, {operands[2], b, a}) : a + b;
    case aten::sub:
      return has_alpha ? Intrinsic(llvm::Intrinsic::fma, {-operands[2], b, a}) : a - b;
    case aten::mul:
      return a * b;
    case aten::div:
      return a / b;
    case aten::floor_divide:
      return FloorDivideFloats(a, b);
    case aten::remainder:
      return RemainderFromTruncated(Fmod(a, b), b);
    case aten::fmod:
      return Fmod(a, b);
    case prim::pow_scalar:
      return PowScalar(a, b, kSpecialExponents);
    case aten::copysign:
      return CopySign(a, b);
    case aten::minimum:
      return Select(IsNan(b), b, Select(b < a, b, a));
    case aten::maximum:
      return Select(IsNan(b), b, Select(b > a, b, a));
    case aten::lt:
      return a < b;
    case aten::le:
      return a <= b;
    default:
      return CallLibrary(kind, operands);
  }
}

// Rounds towards zero, for a divisor that is neither 0 nor -1.
Lanes Quotient(Lanes a, Lanes divisor, ir::DType dtype) {
  // LLVM turns a constant divisor into a multiplication.
  if (dtype == kInt64 || a.count() == 1 || llvm::isa<llvm::Constant>(divisor.value())) {
    if (!ir::IsUnsigned(dtype)) return a / divisor;
    return a.With(a.builder().CreateUDiv(a.value(), divisor.value()));
  }
  // There is no vector division of integers. With this many spare bits, a float quotient cannot
  // round across an integer.
  const ir::DType wide = dtype == kInt32 ? kFloat64 : kFloat32;
  return (Cast(a, dtype, wide) / Cast(divisor, dtype, wide)).ToInteger(32).ToInteger(a.bits());
}

Lanes DivideIntegers(ir::OpKind kind, Lanes a, Lanes b, ir::DType dtype) {
  const bool is_unsigned = ir::IsUnsigned(dtype);
  const Lanes would_trap = is_unsigned ? b == 0 : (b == 0) | (b == -1);
  Lanes quotient = Quotient(a, Select(would_trap, b.Splat(1), b), dtype);
  if (!is_unsigned) quotient = Select(b == -1, -a, quotient);
  if (kind == prim::trunc_divide || (kind == aten::floor_divide && is_unsigned)) return quotient;
  const Lanes remainder = a - (quotient * b);
  if (kind == aten::fmod || is_unsigned) return remainder;
  if (kind == aten::remainder) return RemainderFromTruncated(remainder, b);
  return Select(FloorsLower(remainder, b), quotient - 1, quotient);
}

// Squares and multiplies until every lane's exponent, taken as unsigned, is used up.
Lanes PowUnsigned(Lanes base, Lanes exponent) {
  llvm::IRBuilder<>& builder = base.builder();
  llvm::BasicBlock* entry = builder.GetInsertBlock();
  auto* loop = llvm::BasicBlock::Create(builder.getContext(), "pow", entry->getParent());
  auto* done = llvm::BasicBlock::Create(builder.getContext(), "pow_done", entry->getParent());
  builder.CreateBr(loop);
  builder.SetInsertPoint(loop);
  const auto carry = [&](Lanes initial) {
    llvm::PHINode* phi = builder.CreatePHI(base.type(), 2);
    phi->addIncoming(initial.value(), entry);
    return base.With(phi);
  };
  const auto update = [&](Lanes carried, Lanes next) {
    llvm::cast<llvm::PHINode>(carried.value())->addIncoming(next.value(), loop);
    return next;
  };
  const Lanes product = carry(base.Splat(1));
  const Lanes square = carry(base);
  const Lanes remaining = carry(exponent);
  const Lanes result = update(product, Select((remaining & 1) != 0, product * square, product));
  update(square, square * square);
  const Lanes left = update(remaining, LogicalShiftRight(remaining, 1));
  builder.CreateCondBr(AllOf(left == 0).value(), done, loop);
  builder.SetInsertPoint(done);
  return result;
}

Lanes PowIntegers(Lanes base, Lanes exponent, ir::DType dtype) {
  if (ir::IsUnsigned(dtype)) return PowUnsigned(base, exponent);
  // A negative power truncates to zero, except of 1 and -1, where only its parity counts.
  const Lanes negative = exponent < 0;
  const Lanes power = PowUnsigned(base, Select(negative, exponent & 1, exponent));
  return Select(negative & (Abs(base) != 1), base.Splat(0), power);
}

Lanes Shift(ir::OpKind kind, Lanes a, Lanes amount, ir::DType dtype) {
  const Lanes limited = Intrinsic(llvm::Intrinsic::umin, {amount, a.Splat(a.bits() - 1)});
  const bool left = kind == aten::bitwise_left_shift;
  if (!left && !ir::IsUnsigned(dtype)) return a >> limited;
  const Lanes shifted =
      left ? a << limited : a.With(a.builder().CreateLShr(a.value(), limited.value()));
  return Select(amount == limited, shifted, a.Splat(0));
}

// Integers and bool.
Lanes EmitInteger(ir::OpKind kind, ir::DType dtype, std::span<const Lanes> operands) {
  const Lanes a = operands.front();
  const Lanes b = operands[std::min<size_t>(1, operands.size() - 1)];
  const bool is_unsigned = ir::IsUnsigned(dtype);
  const auto times = [&](Lanes x, Lanes y) { return dtype == kBool ? x & y : x * y; };
  const auto scaled_b = [&] { return operands.size() == 3 ? times(operands[2], b) : b; };
  switch (kind) {
    case aten::neg:
      return -a;
    case aten::abs:
      return is_unsigned ? a : Abs(a);
    case aten::bitwise_not:
      return ~a;
    case aten::add:
      return dtype == kBool ? a | scaled_b() : a + scaled_b();
    case aten::sub:
      return a - scaled_b();
    case aten::mul:
      return times(a, b);
    case aten::floor_divide:
    case prim::trunc_divide:
    case aten::remainder:
    case aten::fmod:
      return DivideIntegers(kind, a, b, dtype);
    case aten::pow:
      return PowIntegers(a, b, dtype);
    case aten::minimum:
      if (dtype == kBool) return a & b;
      return Intrinsic(is_unsigned ? llvm::Intrinsic::umin : llvm::Intrinsic::smin, {a, b});
    case aten::maximum:
      if (dtype == kBool) return a | b;
      return Intrinsic(is_unsigned ? llvm::Intrinsic::umax : llvm::Intrinsic::smax, {a, b});
    case aten::bitwise_and:
      return a & b;
    case aten::bitwise_or:
      return a | b;
    case aten::bitwise_xor:
      return a ^ b;
    case aten::bitwise_left_shift:
    case aten::bitwise_right_shift:
      return Shift(kind, a, b, dtype);
    case aten::lt:
      return is_unsigned ? CompareUnsigned(CmpInst::ICMP_ULT, a, b) : a < b;
    case aten::le:
      return is_unsigned ? CompareUnsigned(CmpInst::ICMP_ULE, a, b) : a <= b;
    case prim::random_bits:
      return RandomBits(a, b);
    default:
      throw Error(std::string(kind.name()) + ": no code can be generated for it on " +
                  std::string(ir::Name(dtype)));
  }
}

Lanes Emit(ir::OpKind kind, ir::DType from, ir::DType to, std::span<const Lanes> operands) {
  switch (kind) {
    case aten::to:
      return Cast(operands[0], from, to);
    case aten::where:
      return Select(operands[0], operands[1], operands[2]);
    case aten::eq:
      return operands[0] == operands[1];
    case aten::ne:
      return operands[0] != operands[1];
    case prim::normal_from_bits:
      return NormalFromBits(operands[0], 8 * ir::ByteSize(to));
    default:
      break;
  }
  if (!ir::IsFloat(from)) return EmitInteger(kind, from, operands);
  const Lanes result = EmitFloat(kind, operands);
  return std::ranges::count(kNeedNoRounding, kind) > 0 ? result : RoundTo(result, to);
}

}  // namespace

llvm::Value* EmitElementwise(const Emitter& emitter, ir::OpKind kind, ir::DType from, ir::DType to,
                             std::span<llvm::Value* const> operands) {
  if (kind == prim::reinterpret) {
    llvm::Value* bits = ToMemory(emitter, operands[0], from);
    llvm::Type* type = bits->getType()->getWithNewType(MemoryType(bits->getContext(), to));
    return FromMemory(emitter, emitter.builder.CreateBitCast(bits, type), to);
  }
  llvm::SmallVector<Lanes, 3> lanes;
  for (llvm::Value* operand : operands) lanes.emplace_back(emitter, operand);
  return Emit(kind, from, to, {lanes.data(), lanes.size()}).value();
}

}  // namespace tenuto::codegen
