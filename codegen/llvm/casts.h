#pragma once

#include "codegen/llvm/lanes.h"
#include "ir/dtype.h"

namespace tenuto::codegen {

// As ir::Cast, from register to register.
Lanes Cast(Lanes x, ir::DType from, ir::DType to);

// Rounds a float32 to a half type. Other dtypes pass through.
Lanes RoundTo(Lanes x, ir::DType dtype);

}  // namespace tenuto::codegen
