#pragma once

// What the generators of routines share: a function that takes a pointer to a struct.

#include <cstddef>
#include <string>

#include "codegen/llvm/cpu/math_library.h"
#include "codegen/llvm/elementwise.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace tenuto::codegen {

class RoutineFunction {
 protected:
  RoutineFunction(llvm::Module& module, const std::string& name, const Target& target)
      : builder_(module.getContext()),
        emitter_{builder_, target, CpuMathLibrary()},
        function_(llvm::Function::Create(
            llvm::FunctionType::get(builder_.getVoidTy(), {builder_.getPtrTy()}, false),
            llvm::Function::ExternalLinkage, name, module)) {
    builder_.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", function_));
  }

  llvm::Value* Field(llvm::Type* type, size_t offset) {
    return builder_.CreateLoad(
        type, builder_.CreatePtrAdd(function_->getArg(0), builder_.getInt64(offset)));
  }
  llvm::Value* Pointer(size_t offset) { return Field(builder_.getPtrTy(), offset); }
  llvm::Value* Integer(size_t offset) { return Field(builder_.getInt64Ty(), offset); }
  llvm::Value* Word(int64_t value) { return builder_.getInt64(value); }

  // `pointer` moved on by `count` steps of `stride` bytes.
  llvm::Value* Step(llvm::Value* pointer, llvm::Value* count, llvm::Value* stride) {
    return builder_.CreatePtrAdd(pointer, builder_.CreateMul(count, stride));
  }

  // Which lanes are below `count`, which may be any number.
  llvm::Value* LanesBelow(llvm::Value* count, int lanes) {
    count = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, count, Word(0));
    count = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, count, Word(lanes));
    if (emitter_.target.features.mask_registers) {
      llvm::Value* above = builder_.CreateShl(builder_.getIntN(128, 1),
                                              builder_.CreateZExt(count, builder_.getInt128Ty()));
      return builder_.CreateBitCast(
          builder_.CreateTrunc(builder_.CreateSub(above, builder_.getIntN(128, 1)),
                               builder_.getIntNTy(lanes)),
          llvm::FixedVectorType::get(builder_.getInt1Ty(), lanes));
    }
    llvm::Value* limit =
        builder_.CreateVectorSplat(lanes, builder_.CreateTrunc(count, builder_.getInt32Ty()));
    return builder_.CreateICmpSLT(builder_.CreateStepVector(limit->getType()), limit);
  }

  llvm::IRBuilder<> builder_;
  const Emitter emitter_;
  llvm::Function* const function_;
};

}  // namespace tenuto::codegen
