#pragma once

// From a recorded graph, which has the sizes of one call, to a canonical graph for every size.

#include <cstdint>
#include <vector>
#include "absl/container/flat_hash_map.h"
#include "ir/graph.h"
#include "ir/passes/canonicalize.h"
#include "runtime/binding.h"

namespace tenuto::lazy {

// What the compiler may take for granted about the calls that a graph will serve.
struct Assumptions {
  std::vector<int32_t> slots;  // see ir::Resolve
  bool has_fixed_scalars = false;
};

struct Generalised {
  ir::Canonical canonical;
  runtime::Binding binding;
  // For each canonical node that can fail, the recorded node that it stands for.
  absl::flat_hash_map<ir::NodeId, ir::NodeId> recorded_nodes;
};

Generalised Generalise(ir::Graph recorded, const Assumptions& assumptions);

}  // namespace tenuto::lazy
