#pragma once

#include <optional>
#include <utility>

#include "codegen/kernel/kernel.h"

namespace tenuto::codegen {

// Drops unused values, splits a loop where that rids its lanes of a division, and joins loops that
// walk memory as one. A contiguous elementwise kernel of any rank ends as a single loop.
void Tidy(Kernel& kernel);

// Cuts a reduction to one number into chunks, whose bounds depend on the sizes alone. `kernel`
// then stores one partial result per row in `partials`, and the kernel returned combines them.
Kernel SplitFullReduction(Kernel& kernel, StorageId partials);

inline constexpr int64_t kMaxUnrolledPrologue = 256;

// Unrolls a prologue's last loop, if that is short and of a constant length, down to one vector.
// Then each vector knows which bits of a block it takes, and the vectors share their scales.
std::optional<Kernel> UnrollToVectors(const Kernel& prologue, int lanes);

}  // namespace tenuto::codegen
