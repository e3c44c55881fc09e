#include "codegen/llvm/lanes.h"

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <span>
#include <utility>

#include "llvm/IR/IRBuilder.h"

namespace tenuto::codegen {
namespace {

using llvm::CmpInst;
using llvm::Instruction;

Lanes Arithmetic(Instruction::BinaryOps on_floats, Instruction::BinaryOps on_integers, Lanes a,
                 Lanes b) {
  return a.With(
      a.builder().CreateBinOp(a.is_float() ? on_floats : on_integers, a.value(), b.value()));
}

Lanes Compare(CmpInst::Predicate on_floats, CmpInst::Predicate on_integers, Lanes a, Lanes b) {
  return a.With(
      a.builder().CreateCmp(a.is_float() ? on_floats : on_integers, a.value(), b.value()));
}

llvm::SmallVector<int> Sequence(int first, int count) {
  llvm::SmallVector<int> lanes(count);
  std::iota(lanes.begin(), lanes.end(), first);
  return lanes;
}

// Lanes past the end repeat real ones, so that they cannot send a callee down a slow path.
llvm::Value* Piece(Lanes whole, int first, int count) {
  llvm::IRBuilder<>& builder = whole.builder();
  if (!whole.type()->isVectorTy()) {
    return count == 1 ? whole.value() : builder.CreateVectorSplat(count, whole.value());
  }
  if (count == 1) return builder.CreateExtractElement(whole.value(), first);
  if (count == whole.count()) return whole.value();
  llvm::SmallVector<int> lanes = Sequence(first, count);
  for (int& lane : lanes) lane %= whole.count();
  return builder.CreateShuffleVector(whole.value(), lanes);
}

}  // namespace

int Lanes::count() const {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type());
  return vector == nullptr ? 1 : static_cast<int>(vector->getNumElements());
}

llvm::Type* Lanes::IntegerType(int bits) const {
  return type()->getWithNewType(builder().getIntNTy(bits));
}

llvm::Type* Lanes::FloatType(int bits) const {
  if (bits == 16) return type()->getWithNewType(builder().getHalfTy());
  return type()->getWithNewType(bits == 32 ? builder().getFloatTy() : builder().getDoubleTy());
}

Lanes Lanes::SplatInteger(int64_t number) const {
  if (is_float()) return Splat(static_cast<double>(number));
  return With(llvm::ConstantInt::get(type(), llvm::APInt(64, number).trunc(bits())));
}

Lanes Lanes::AsInteger() const {
  return With(builder().CreateBitCast(value_, IntegerType(bits())));
}
Lanes Lanes::AsFloat() const { return With(builder().CreateBitCast(value_, FloatType(bits()))); }

Lanes Lanes::ToInteger(int bits) const {
  return With(is_float() ? builder().CreateFPToSI(value_, IntegerType(bits))
                         : builder().CreateSExtOrTrunc(value_, IntegerType(bits)));
}

Lanes Lanes::ToFloat(int bits) const {
  return With(is_float() ? builder().CreateFPCast(value_, FloatType(bits))
                         : builder().CreateSIToFP(value_, FloatType(bits)));
}

Lanes Lanes::ZeroExtend(int bits) const {
  return With(builder().CreateZExtOrTrunc(value_, IntegerType(bits)));
}

Lanes operator+(Lanes a, Lanes b) { return Arithmetic(Instruction::FAdd, Instruction::Add, a, b); }
Lanes operator-(Lanes a, Lanes b) { return Arithmetic(Instruction::FSub, Instruction::Sub, a, b); }
Lanes operator*(Lanes a, Lanes b) { return Arithmetic(Instruction::FMul, Instruction::Mul, a, b); }
Lanes operator/(Lanes a, Lanes b) { return Arithmetic(Instruction::FDiv, Instruction::SDiv, a, b); }
Lanes operator&(Lanes a, Lanes b) { return a.With(a.builder().CreateAnd(a.value(), b.value())); }
Lanes operator|(Lanes a, Lanes b) { return a.With(a.builder().CreateOr(a.value(), b.value())); }
Lanes operator^(Lanes a, Lanes b) { return a.With(a.builder().CreateXor(a.value(), b.value())); }
Lanes operator<<(Lanes a, Lanes b) { return a.With(a.builder().CreateShl(a.value(), b.value())); }
Lanes operator>>(Lanes a, Lanes b) { return a.With(a.builder().CreateAShr(a.value(), b.value())); }
Lanes operator==(Lanes a, Lanes b) { return Compare(CmpInst::FCMP_OEQ, CmpInst::ICMP_EQ, a, b); }
Lanes operator!=(Lanes a, Lanes b) { return Compare(CmpInst::FCMP_UNE, CmpInst::ICMP_NE, a, b); }
Lanes operator<(Lanes a, Lanes b) { return Compare(CmpInst::FCMP_OLT, CmpInst::ICMP_SLT, a, b); }
Lanes operator<=(Lanes a, Lanes b) { return Compare(CmpInst::FCMP_OLE, CmpInst::ICMP_SLE, a, b); }
Lanes operator>(Lanes a, Lanes b) { return b < a; }
Lanes operator>=(Lanes a, Lanes b) { return b <= a; }
Lanes operator-(Lanes a) {
  return a.is_float() ? a.With(a.builder().CreateFNeg(a.value())) : 0 - a;
}
Lanes operator~(Lanes a) { return a ^ -1; }

Lanes LogicalShiftRight(Lanes a, int amount) {
  return a.With(a.builder().CreateLShr(a.value(), amount));
}

Lanes Select(Lanes condition, Lanes a, Lanes b) {
  return a.With(a.builder().CreateSelect(condition.value(), a.value(), b.value()));
}

Lanes IsNan(Lanes a) { return a.With(a.builder().CreateFCmpUNO(a.value(), a.value())); }

Lanes Abs(Lanes a) {
  if (a.is_float()) return Intrinsic(llvm::Intrinsic::fabs, {a});
  llvm::IRBuilder<>& builder = a.builder();
  return a.With(builder.CreateBinaryIntrinsic(llvm::Intrinsic::abs, a.value(), builder.getFalse()));
}

Lanes CopySign(Lanes magnitude, Lanes sign) {
  return Intrinsic(llvm::Intrinsic::copysign, {magnitude, sign});
}

Lanes Intrinsic(llvm::Intrinsic::ID id, std::initializer_list<Lanes> operands) {
  const Lanes first = *operands.begin();
  llvm::SmallVector<llvm::Value*, 3> values;
  for (const Lanes& operand : operands) values.push_back(operand.value());
  return first.With(first.builder().CreateIntrinsic(id, {first.type()}, values));
}

Lanes AllOf(Lanes condition) {
  if (!condition.type()->isVectorTy()) return condition;
  return condition.With(condition.builder().CreateAndReduce(condition.value()));
}

Lanes InPieces(int count, std::span<const Lanes> operands,
               llvm::function_ref<llvm::Value*(llvm::ArrayRef<llvm::Value*>)> apply) {
  const Lanes shape = operands.front();
  llvm::IRBuilder<>& builder = shape.builder();
  llvm::SmallVector<llvm::Value*> results;
  for (int first = 0; first < shape.count(); first += count) {
    llvm::SmallVector<llvm::Value*, 2> pieces;
    for (const Lanes& operand : operands) pieces.push_back(Piece(operand, first, count));
    llvm::Value* result = apply(pieces);
    results.push_back(count == 1 ? builder.CreateVectorSplat(1, result) : result);
  }
  for (int joined = 2 * count; results.size() > 1; joined *= 2) {
    for (size_t i = 0; i < results.size(); i += 2) {
      results[i / 2] = builder.CreateShuffleVector(results[i], results[i + 1], Sequence(0, joined));
    }
    results.truncate(results.size() / 2);
  }
  llvm::Value* all = results.front();
  if (!shape.type()->isVectorTy())
    return shape.With(builder.CreateExtractElement(all, uint64_t{0}));
  if (shape.count() >= count) return shape.With(all);
  return shape.With(builder.CreateShuffleVector(all, Sequence(0, shape.count())));
}

Lanes Branch(Lanes condition, llvm::function_ref<Lanes()> if_true,
             llvm::function_ref<Lanes()> if_false) {
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition.value())) {
    return known->isOne() ? if_true() : if_false();
  }
  llvm::IRBuilder<>& builder = condition.builder();
  const auto new_block = [&](const char* name) {
    return llvm::BasicBlock::Create(builder.getContext(), name,
                                    builder.GetInsertBlock()->getParent());
  };
  llvm::BasicBlock* true_block = new_block("then");
  llvm::BasicBlock* false_block = new_block("else");
  llvm::BasicBlock* join = new_block("join");
  builder.CreateCondBr(condition.value(), true_block, false_block);

  llvm::PHINode* result = nullptr;
  for (const auto& [block, emit] : {std::pair{true_block, if_true}, {false_block, if_false}}) {
    builder.SetInsertPoint(block);
    const Lanes side = emit();
    if (result == nullptr) result = llvm::PHINode::Create(side.type(), 2, "", join);
    result->addIncoming(side.value(), builder.GetInsertBlock());
    builder.CreateBr(join);
  }
  builder.SetInsertPoint(join);
  return condition.With(result);
}

}  // namespace tenuto::codegen
