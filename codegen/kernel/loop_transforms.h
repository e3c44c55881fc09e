#pragma once

#include <utility>

#include "codegen/kernel/kernel.h"

namespace tenuto::codegen {

// Drops unused values, splits a loop where that rids its lanes of a division, and joins loops that
// walk memory as one. A contiguous elementwise kernel of any rank ends as a single loop.
void Tidy(Kernel& kernel);

// Cuts a reduction to one number into chunks, whose bounds depend on the sizes alone. `kernel`
// then stores one partial result per row in `partials`, and the kernel returned combines them.
Kernel SplitFullReduction(Kernel& kernel, StorageId partials);

}  // namespace tenuto::codegen
