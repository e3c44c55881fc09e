#pragma once

// Branches and loops that carry their variables as SSA values, since no pass runs that would
// promote memory to registers.

#include <cstddef>

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/IR/IRBuilder.h"

namespace tenuto::codegen {

using State = llvm::SmallVector<llvm::Value*, 4>;

inline llvm::BasicBlock* NewBlock(llvm::IRBuilder<>& builder) {
  return llvm::BasicBlock::Create(builder.getContext(), "", builder.GetInsertBlock()->getParent());
}

inline State If(llvm::IRBuilder<>& builder, llvm::Value* condition,
                llvm::function_ref<State()> if_true, llvm::function_ref<State()> if_false,
                llvm::MDNode* weights = nullptr) {
  llvm::BasicBlock* blocks[] = {NewBlock(builder), NewBlock(builder)};
  builder.CreateCondBr(condition, blocks[0], blocks[1], weights);
  State results[2];
  for (int side = 0; side < 2; ++side) {
    builder.SetInsertPoint(blocks[side]);
    results[side] = side == 0 ? if_true() : if_false();
    blocks[side] = builder.GetInsertBlock();
  }
  llvm::BasicBlock* join = NewBlock(builder);
  for (llvm::BasicBlock* block : blocks) llvm::BranchInst::Create(join, block);
  builder.SetInsertPoint(join);
  State merged;
  for (size_t i = 0; i < results[0].size(); ++i) {
    llvm::PHINode* phi = builder.CreatePHI(results[0][i]->getType(), 2);
    for (int side = 0; side < 2; ++side) phi->addIncoming(results[side][i], blocks[side]);
    merged.push_back(phi);
  }
  return merged;
}

// Runs `body` at least once. It updates the state, and returns whether to go round again.
inline State Repeat(llvm::IRBuilder<>& builder, const State& initial,
                    llvm::function_ref<llvm::Value*(State&)> body) {
  llvm::BasicBlock* entry = builder.GetInsertBlock();
  llvm::BasicBlock* top = NewBlock(builder);
  builder.CreateBr(top);
  builder.SetInsertPoint(top);
  llvm::SmallVector<llvm::PHINode*, 4> phis;
  for (llvm::Value* value : initial) {
    phis.push_back(builder.CreatePHI(value->getType(), 2));
    phis.back()->addIncoming(value, entry);
  }
  State state(phis.begin(), phis.end());
  llvm::Value* again = body(state);
  for (size_t i = 0; i < phis.size(); ++i) phis[i]->addIncoming(state[i], builder.GetInsertBlock());
  llvm::BasicBlock* exit = NewBlock(builder);
  builder.CreateCondBr(again, top, exit);
  builder.SetInsertPoint(exit);
  return state;
}

// A counted loop, for begin < end.
inline State For(llvm::IRBuilder<>& builder, llvm::Value* begin, llvm::Value* end, int64_t step,
                 State initial, llvm::function_ref<void(llvm::Value*, State&)> body) {
  initial.push_back(begin);
  State result = Repeat(builder, initial, [&](State& state) {
    llvm::Value* counter = state.pop_back_val();
    body(counter, state);
    state.push_back(builder.CreateNSWAdd(counter, builder.getInt64(step)));
    return builder.CreateICmpSLT(state.back(), end);
  });
  result.pop_back();
  return result;
}

inline llvm::Value* Splat(llvm::IRBuilder<>& builder, int lanes, llvm::Value* value) {
  return value->getType()->isVectorTy() ? value : builder.CreateVectorSplat(lanes, value);
}

// Of a scalar or a vector of conditions.
inline llvm::Value* Any(llvm::IRBuilder<>& builder, llvm::Value* condition) {
  return condition->getType()->isVectorTy() ? builder.CreateOrReduce(condition) : condition;
}

// Null counts as true, and a scalar meets a vector in every lane.
inline llvm::Value* Both(llvm::IRBuilder<>& builder, int lanes, llvm::Value* a, llvm::Value* b) {
  if (a == nullptr || b == nullptr) return a != nullptr ? a : b;
  if (a->getType() == b->getType()) return builder.CreateAnd(a, b);
  return builder.CreateAnd(Splat(builder, lanes, a), Splat(builder, lanes, b));
}

}  // namespace tenuto::codegen
