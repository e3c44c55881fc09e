#pragma once

// What the emitters of kernels share: a runtime::KernelFunction, with its arguments loaded.

#include <cstdint>

#include "codegen/kernel/kernel.h"
#include "codegen/llvm/stage_emitter.h"
#include "codegen/target.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace tenuto::codegen {

class KernelFunction {
 public:
  // `kernel` is that of `abstract`, or an unrolled form of it.
  KernelFunction(const AbstractKernel& abstract, const Kernel& kernel, llvm::Module& module,
                 const Target& target);

 protected:
  llvm::Value* Word(int64_t value) { return builder_.getInt64(value); }
  llvm::Value* Min(llvm::Value* a, llvm::Value* b) {
    return builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, a, b);
  }

  // The first `count` lanes, of which there is at least one.
  llvm::Value* TailMask(llvm::Value* count);

  // A weight's rows follow one another in memory, and later ones must keep arriving meanwhile.
  void FetchWeightsAhead(Position& at, int rows_at_once);

  const Kernel& kernel_;
  llvm::IRBuilder<> builder_;
  int lanes_;
  KernelContext context_;
  Position top_;
  struct {
    llvm::Value *begin, *end, *shares;
  } task_ = {};                    // see runtime::Task
  llvm::Value* factor_ = nullptr;  // see runtime::MatmulBlock

 private:
  void LoadArguments(const AbstractKernel& abstract, llvm::Value* arguments, llvm::Value* part);
};

}  // namespace tenuto::codegen
