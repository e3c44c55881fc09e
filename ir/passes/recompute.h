#pragma once

// A backward pass often wants only a mask of a value that the forward pass made long before:
//
//   y = relu(scale * x + shift)  ...  where(y > 0, gradient, 0) * x
//
// Since x has to be kept anyway, computing y again costs a few operations in place of a load, and
// frees its memory in between.

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ir/graph.h"

namespace tenuto::ir {

// For some nodes of a graph from GraphBuilder: what to compute again just before them, in order.
using Recomputed = absl::flat_hash_map<NodeId, std::vector<NodeId>>;
Recomputed PlanRecomputing(const Graph& graph);

}  // namespace tenuto::ir
