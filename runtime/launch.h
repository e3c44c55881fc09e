#pragma once

#include "runtime/frame.h"
#include "runtime/program.h"

namespace tenuto::runtime {

// Runs one step, on as many threads as it repays. Its buffers must have been allocated.
void Launch(const Step& step, Frame& frame);

}  // namespace tenuto::runtime
