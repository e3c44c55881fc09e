#pragma once

// A loop over three colours or four corners leaves most lanes idle. Unrolled into the body, it
// lets the lanes take neighbouring rows instead. No result changes by a bit.

#include <optional>

#include "codegen/kernel/kernel.h"
#include "codegen/target.h"

namespace tenuto::codegen {

// The extent of the loop that has the lanes, if the kernel is of a kind that can be unrolled. For a
// kernel that transposes, it is the shorter side. Where each lane reduces, it is the longer loop.
std::optional<Expr> LaneExtent(const Kernel& kernel);

// Nothing, unless that extent is a small constant and the rows lie close together.
std::optional<Kernel> UnrollNarrowLoops(const Kernel& kernel, const Target& target);

}  // namespace tenuto::codegen
