#include "codegen/llvm/cpu/math_library.h"

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "codegen/llvm/lanes.h"
#include "ir/op_kind.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicsX86.h"
#include "llvm/IR/Module.h"
#include "tenuto/error.h"

namespace tenuto::codegen {
namespace {

// Where SLEEF changes its way of reducing an angle.
constexpr double kFloat32AngleLimits[] = {125};
constexpr double kFloat64AngleLimits[] = {15, 1e14};

// x 2^exponent, for x below 2. Lanes that would underflow to zero are masked off, because Intel's
// processors take a slow path for them, and a masked softmax is full of them.
Lanes ScaleWithAvx512(Lanes x, Lanes exponent) {
  llvm::IRBuilder<>& builder = x.builder();
  constexpr int kCurrentRounding = 4;
  constexpr int kLeastUsefulExponent = -150;  // that of half the least subnormal
  const Lanes useful = ~(exponent < kLeastUsefulExponent);
  return InPieces(16, {{x, exponent, useful}}, [&](llvm::ArrayRef<llvm::Value*> piece) {
    llvm::Value* zero = llvm::Constant::getNullValue(piece[0]->getType());
    llvm::Value* mask = builder.CreateBitCast(piece[2], builder.getInt16Ty());
    return builder.CreateIntrinsic(
        llvm::Intrinsic::x86_avx512_mask_scalef_ps_512,
        {piece[0], piece[1], zero, mask, builder.getInt32(kCurrentRounding)});
  });
}

Lanes CallInPieces(const std::string& symbol, int count, std::span<const Lanes> operands) {
  llvm::IRBuilder<>& builder = operands.front().builder();
  return InPieces(count, operands, [&](llvm::ArrayRef<llvm::Value*> pieces) {
    llvm::Type* type = pieces.front()->getType();
    const llvm::SmallVector<llvm::Type*, 2> parameters(pieces.size(), type);
    llvm::Module* module = builder.GetInsertBlock()->getModule();
    llvm::CallInst* call = builder.CreateCall(
        module->getOrInsertFunction(symbol, llvm::FunctionType::get(type, parameters, false)),
        pieces);
    call->setDoesNotAccessMemory();
    call->setDoesNotThrow();
    return call;
  });
}

std::string_view SleefBound(ir::OpKind kind) {
  switch (kind) {
#define SLEEF(name, bound) \
  case aten::name:         \
    return #bound;
#include "runtime/cpu/math_library.def"
#undef SLEEF
    default:
      throw Error(std::string(kind.name()) + ": no code can be generated for it");
  }
}

// Always the function of the full width, so that a scalar gets the bits of a lane.
Lanes CallSleef(ir::OpKind kind, std::span<const Lanes> operands) {
  const Lanes x = operands.front();
  std::string symbol = "Sleef_";
  symbol.append(kind.short_name()).append(x.bits() == 32 ? "f" : "d");
  symbol.append(std::to_string(x.native_count())).append("_").append(SleefBound(kind));
  symbol.append(x.target().math_library_suffix);
  return CallInPieces(symbol, x.native_count(), operands);
}

// SLEEF picks one way to reduce angles for a whole vector, by its largest lane. So that a result
// cannot depend on its neighbours, lanes go in separate calls if one of `limits` lies between them.
Lanes CallTrigonometric(ir::OpKind kind, Lanes x, std::span<const double> limits) {
  const auto together = [&] { return CallSleef(kind, {{x}}); };
  if (limits.empty()) return together();
  const Lanes below = Abs(x) < limits.front();
  return Branch(AllOf(below), together, [&] {
    const Lanes small = CallSleef(kind, {{Select(below, x, x.Splat(0))}});
    const Lanes large = Select(below, x.Splat(limits.front()), x);
    return Select(below, small, CallTrigonometric(kind, large, limits.subspan(1)));
  });
}

class Sleef final : public MathLibrary {
 public:
  Lanes Call(ir::OpKind kind, std::span<const Lanes> operands) const override {
    const Lanes x = operands.front();
    switch (kind) {
      case aten::fmod:
        return x.With(x.builder().CreateFRem(x.value(), operands[1].value()));
      case aten::sin:
      case aten::cos:
      case aten::tan:
        if (x.bits() == 32) return CallTrigonometric(kind, x, kFloat32AngleLimits);
        return CallTrigonometric(kind, x, kFloat64AngleLimits);
      case aten::sinh:
      case aten::cosh:
      case aten::asinh:
      case aten::acosh:
        // SLEEF overflows early in these, but its float64 range covers all of float32.
        if (x.bits() == 32) return CallSleef(kind, {{x.ToFloat(64)}}).ToFloat(32);
        return CallInPieces(std::string(kind.short_name()), 1, operands);
      default:
        return CallSleef(kind, operands);
    }
  }

  std::optional<Lanes> Scale(Lanes x, Lanes exponent) const override {
    const bool fills_avx512_vector = x.target().features.mask_registers && x.count() >= 16;
    return fills_avx512_vector ? std::optional(ScaleWithAvx512(x, exponent)) : std::nullopt;
  }
};

}  // namespace

const MathLibrary& CpuMathLibrary() {
  static constexpr Sleef kSleef;
  return kSleef;
}

}  // namespace tenuto::codegen
