#pragma once

#include "codegen/target.h"
#include "ir/dtype.h"
#include "runtime/machine_code.h"

namespace tenuto::codegen {

// The functions of runtime/cpu/matmul/tiles.h, for float32 or float64.
runtime::RoutineCode GeneratePanelTiles(ir::DType dtype, const Target& target);

}  // namespace tenuto::codegen
