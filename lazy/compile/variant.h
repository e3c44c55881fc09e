#pragma once

// Gets the code for a recorded call: from an equal graph, from the disk, or from the compiler.
// Threads compile side by side, and wait for each other only over the same graph.

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>
#include "absl/container/flat_hash_map.h"
#include "lazy/compile/generalise.h"
#include "lazy/compile/recorded_call.h"
#include "runtime/device.h"

namespace tenuto::lazy {

// What a graph is compiled for. A device's target can change: see TENUTO_ISA.
struct Destination {
  runtime::Device* device;
  std::string_view target;

  static Destination Of(runtime::Device& device) { return {&device, device.target()}; }
  bool operator==(const Destination&) const = default;
};

struct CompiledGraph {
  std::shared_ptr<const ir::Graph> graph;  // canonical
  Destination destination;
  std::unique_ptr<runtime::Executable> executable;
};

// A compiled graph, and how the calls with one key supply its arguments. A key has one variant for
// each way that its operands broadcast.
struct Variant {
  std::shared_ptr<const CompiledGraph> compiled;
  runtime::Binding binding;
  absl::flat_hash_map<ir::NodeId, ir::NodeId> recorded_nodes;  // see Generalised
};

// A new variant that suits the call, with `symbols` bound.
Variant CompileVariant(const RecordedCall& call, const Assumptions& assumptions,
                       const Destination& destination, std::vector<int64_t>& symbols);

}  // namespace tenuto::lazy
