#pragma once

#include "ir/graph.h"

namespace tenuto::ir {

// Throws Error, naming the node, unless the graph is well formed in either of its two forms.
void Verify(const Graph& graph);

}  // namespace tenuto::ir
