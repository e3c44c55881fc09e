#pragma once

#include "codegen/target.h"
#include "ir/dtype.h"
#include "runtime/machine_code.h"

namespace tenuto::codegen {

// The functions of runtime/cpu/matmul/tiles.h, for float32 or float64. They are generated on first
// use, and last as long as the process.
const runtime::MatmulCode& CpuMatmulCode(ir::DType dtype, const Target& target);

}  // namespace tenuto::codegen
