#pragma once

#include <cstdint>
#include <vector>

#include "runtime/program.h"

namespace tenuto::runtime {

// The buffers that a step is the first to use, and the last. An input is never born, and an output
// never dies.
struct StepLives {
  std::vector<BufferId> born, dead;
};

// For each step of each segment.
using BufferLives = std::vector<std::vector<StepLives>>;

BufferLives LivesOf(const Program& program);

}  // namespace tenuto::runtime
