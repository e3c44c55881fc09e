#pragma once

#include "codegen/kernel/kernel.h"
#include "codegen/llvm/stage_emitter.h"

namespace tenuto::codegen {

// A weight that depends on four bits in each lane, and otherwise on what the lanes share, has only
// 16 possible values. Where a register holds that many floats, this computes them once and has each
// lane pick its own. It emits the stage's values, with those of its statements found that way.
void EmitValuesByTable(KernelContext& context, const Stage& stage, Position& at);

}  // namespace tenuto::codegen
