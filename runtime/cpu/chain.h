#pragma once

#include "runtime/cpu/cpu_executable.h"
#include "runtime/frame.h"

namespace tenuto::runtime {

// Each thread takes a few rows at a time through both products and the kernel between them.
void RunChain(const CpuExecutable& code, const ChainStep& step, Frame& frame);

}  // namespace tenuto::runtime
