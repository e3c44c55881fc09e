#pragma once

// The loops of one part of a launch, for one block: see runtime::GridStep and ThreadPlan.

#include <span>

#include "codegen/kernel/kernel.h"
#include "codegen/llvm/nvptx/threads.h"

namespace tenuto::codegen {

int WordCount(const AbstractKernel& part);

// `words` are the part's own, and `block` counts through the whole launch.
void EmitPart(const AbstractKernel& part, const Emitter& emitter, const Threads& threads,
              std::span<llvm::Value* const> words, Lanes block);

}  // namespace tenuto::codegen
