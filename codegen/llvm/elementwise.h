#pragma once

// The elementwise primitives as LLVM IR, on scalars or on vectors of any power-of-two length. A
// scalar gives the same bits as a lane.
//
// In a register, bool is i1, and float16 and bfloat16 are floats that hold an already rounded
// value. In memory they are i8 and i16.

#include <span>

#include "codegen/target.h"
#include "ir/dtype.h"
#include "ir/op_kind.h"
#include "llvm/IR/IRBuilder.h"

namespace tenuto::codegen {

class MathLibrary;

// Where code goes, and what it may use.
struct Emitter {
  llvm::IRBuilder<>& builder;
  const Target& target;
  const MathLibrary& library;
};

// Of one element.
llvm::Type* RegisterType(llvm::LLVMContext& context, ir::DType dtype);
llvm::Type* MemoryType(llvm::LLVMContext& context, ir::DType dtype);

llvm::Value* FromMemory(const Emitter& emitter, llvm::Value* value, ir::DType dtype);
llvm::Value* ToMemory(const Emitter& emitter, llvm::Value* value, ir::DType dtype);

// Any kind of class kElementwise without the trait kAlias, or prim::reinterpret between dtypes of
// one size. `from` is the dtype of the last operand. The operands are all scalars or all vectors of
// one length. The code is defined for every input and never traps: an integer divided by zero gives
// some value, and the caller reports the error. It may add basic blocks.
llvm::Value* EmitElementwise(const Emitter& emitter, ir::OpKind kind, ir::DType from, ir::DType to,
                             std::span<llvm::Value* const> operands);

}  // namespace tenuto::codegen
