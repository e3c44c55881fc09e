#pragma once

// How much work a kernel is.

#include <cstdint>
#include "codegen/kernel/kernel.h"
#include "codegen/target.h"

namespace tenuto::codegen {

// Its time in simple vector operations, which decides how many threads it repays.
int32_t CostPerElement(const Kernel& kernel, const Target& target);

// Its arithmetic, for the GFLOP/s of a profile.
int32_t OperationsPerElement(const Kernel& kernel);

}  // namespace tenuto::codegen
