#pragma once

#include "ir/graph.h"

namespace tenuto::ir {

// Throws Error unless a canonical graph keeps the rules that code generation relies on, beyond
// those of Verify. Whatever the ops record does, but a graph that was read from text need not.
void RequireCompilable(const Graph& graph);

}  // namespace tenuto::ir
