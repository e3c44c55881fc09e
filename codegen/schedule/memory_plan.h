#pragma once

#include <cstdint>
#include <span>

#include "ir/graph.h"
#include "runtime/program.h"

namespace tenuto::codegen {

// The steps of a program, counted across segments, between which a buffer holds something.
struct Lifetime {
  int32_t first_step = 0, last_step = 0;
  int32_t first_segment = 0, last_segment = 0;
  ir::Expr bytes;
};

// Gives an allocation to every buffer but the inputs, which have theirs. A buffer reuses that of a
// dead one, of the same size if there is a choice, unless it is an output or has a donor.
void PlanMemory(std::span<const Lifetime> lifetimes, runtime::Program& program);

}  // namespace tenuto::codegen
