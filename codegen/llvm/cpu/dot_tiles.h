#pragma once

#include <span>

#include "codegen/llvm/elementwise.h"
#include "codegen/target.h"
#include "ir/dtype.h"
#include "runtime/machine_code.h"

namespace tenuto::codegen {

// The functions of runtime/cpu/matmul/dot_tiles.h, for float32, int32, int8, or on a target with
// such dot products bfloat16.
runtime::RoutineCode GenerateDotTiles(ir::DType dtype, const Target& target);

// The arithmetic of the tiles, for code that must give their bits.
llvm::Value* FloatMulAdd(const Emitter& emitter, llvm::Value* a, llvm::Value* b, llvm::Value* sum);
// Four lanes, with the total of each of four vectors.
llvm::Value* TotalsOfFour(llvm::IRBuilder<>& builder, std::span<llvm::Value* const> sums);

}  // namespace tenuto::codegen
