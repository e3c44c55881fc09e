#pragma once

#include "codegen/target.h"
#include "ir/dtype.h"
#include "runtime/machine_code.h"

namespace tenuto::codegen {

// The functions of runtime/cpu/matmul/dot_tiles.h, for float32, int32, int8, or on a target with
// such dot products bfloat16.
runtime::RoutineCode GenerateDotTiles(ir::DType dtype, const Target& target);

}  // namespace tenuto::codegen
