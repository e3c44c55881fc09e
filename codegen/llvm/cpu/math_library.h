#pragma once

#include "codegen/llvm/math.h"

namespace tenuto::codegen {

// SLEEF, and libm for the arguments beyond SLEEF's range.
const MathLibrary& CpuMathLibrary();

}  // namespace tenuto::codegen
