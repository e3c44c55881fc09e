#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "ir/graph.h"

namespace tenuto::ir {

// Throws Error, naming the node, unless the graph is well formed in either of its two forms. Sizes
// may be equal only thanks to a check or a definition, so it refuses those that provably differ.
void Verify(const Graph& graph);

// What Verify refuses, and where.
struct Fault {
  enum class Part : uint8_t { kNode, kDefinition, kCheck, kOutput };

  Part part;
  size_t position;
  std::string cause;
};

std::optional<Fault> FindFault(const Graph& graph);

}  // namespace tenuto::ir
