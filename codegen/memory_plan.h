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

// Gives a slot to each buffer that has none yet, which are all but the inputs. A buffer that is
// neither an output nor heir to an input takes over a dead one's slot, if it can one of its size.
void PlanMemory(std::span<const Lifetime> lifetimes, runtime::Program& program);

}  // namespace tenuto::codegen
