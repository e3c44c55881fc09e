#pragma once

// The random primitives of ir/ops.def. Both give the same bits on every instruction set.

#include "codegen/llvm/lanes.h"

namespace tenuto::codegen {

Lanes RandomBits(Lanes counter, Lanes key);

// A float of 32 or 64 bits.
Lanes NormalFromBits(Lanes word, int bits);

}  // namespace tenuto::codegen
