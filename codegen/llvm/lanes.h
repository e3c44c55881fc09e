#pragma once

// Lets emitters write arithmetic as formulas: `Select(x < 0, -x, x * 2)` emits four instructions.

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <type_traits>

#include "codegen/llvm/elementwise.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/IR/IRBuilder.h"

namespace tenuto::codegen {

// A scalar or a vector, of floats or of integers. Integers wrap, and count as signed.
class Lanes {
 public:
  Lanes(const Emitter& emitter, llvm::Value* value) : emitter_(&emitter), value_(value) {}

  llvm::Value* value() const { return value_; }
  llvm::IRBuilder<>& builder() const { return emitter_->builder; }
  const Target& target() const { return emitter_->target; }
  const MathLibrary& library() const { return emitter_->library; }

  llvm::Type* type() const { return value_->getType(); }
  bool is_float() const { return type()->isFPOrFPVectorTy(); }
  int bits() const { return static_cast<int>(type()->getScalarSizeInBits()); }
  int count() const;
  // How many such elements a register holds.
  int native_count() const { return 8 * target().vector_bytes / bits(); }

  Lanes With(llvm::Value* value) const { return {*emitter_, value}; }
  // A constant of the same type.
  Lanes Splat(std::integral auto number) const { return SplatInteger(number); }
  Lanes Splat(double number) const { return With(llvm::ConstantFP::get(type(), number)); }

  // The same bits as another type.
  Lanes AsInteger() const;
  Lanes AsFloat() const;
  // The same number as another type. Integers wrap, and a float must be in range.
  Lanes ToInteger(int bits) const;
  Lanes ToFloat(int bits) const;
  Lanes ZeroExtend(int bits) const;

 private:
  Lanes SplatInteger(int64_t number) const;
  llvm::Type* IntegerType(int bits) const;
  llvm::Type* FloatType(int bits) const;

  const Emitter* emitter_;
  llvm::Value* value_;
};

template <typename T>
concept Number = std::is_arithmetic_v<T>;

// A comparison with NaN is false, except for !=.
#define TENUTO_LANES_OPERATOR(op)                                       \
  Lanes operator op(Lanes a, Lanes b);                                  \
  Lanes operator op(Lanes a, Number auto b) { return a op a.Splat(b); } \
  Lanes operator op(Number auto a, Lanes b) { return b.Splat(a) op b; }
TENUTO_LANES_OPERATOR(+)
TENUTO_LANES_OPERATOR(-)
TENUTO_LANES_OPERATOR(*)
TENUTO_LANES_OPERATOR(/)
TENUTO_LANES_OPERATOR(&)
TENUTO_LANES_OPERATOR(|)
TENUTO_LANES_OPERATOR(^)
TENUTO_LANES_OPERATOR(<<)
TENUTO_LANES_OPERATOR(>>)
TENUTO_LANES_OPERATOR(==)
TENUTO_LANES_OPERATOR(!=)
TENUTO_LANES_OPERATOR(<)
TENUTO_LANES_OPERATOR(<=)
TENUTO_LANES_OPERATOR(>)
TENUTO_LANES_OPERATOR(>=)
#undef TENUTO_LANES_OPERATOR
Lanes operator-(Lanes a);
Lanes operator~(Lanes a);

Lanes LogicalShiftRight(Lanes a, int amount);
Lanes Select(Lanes condition, Lanes a, Lanes b);
Lanes IsNan(Lanes a);
Lanes Abs(Lanes a);
Lanes CopySign(Lanes magnitude, Lanes sign);
// An intrinsic whose operands and result have one type.
Lanes Intrinsic(llvm::Intrinsic::ID id, std::initializer_list<Lanes> operands);
// A scalar: whether the condition holds in every lane.
Lanes AllOf(Lanes condition);

// Calls `apply` on pieces of exactly `count` lanes, padded where needed, and joins the results. A
// piece of one lane is a scalar.
Lanes InPieces(int count, std::span<const Lanes> operands,
               llvm::function_ref<llvm::Value*(llvm::ArrayRef<llvm::Value*>)> apply);

// Branches on a scalar condition, so that only one side runs. A constant condition emits only one.
Lanes Branch(Lanes condition, llvm::function_ref<Lanes()> if_true,
             llvm::function_ref<Lanes()> if_false);

}  // namespace tenuto::codegen
