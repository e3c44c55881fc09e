#pragma once

// Compiled graphs, found by the key of a recorded graph and, failing that, by its canonical form.
// The caller holds the execution lock.

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ir/canonicalize.h"
#include "ir/graph.h"
#include "lazy/trace.h"
#include "runtime/binding.h"
#include "runtime/executor.h"
#include "runtime/isa.h"
#include "runtime/program.h"

namespace tenuto::lazy {

struct CompiledGraph {
  std::shared_ptr<const ir::Graph> graph;  // canonical
  runtime::Program program;
  runtime::Isa isa;
};

// A compiled graph, and how the calls with one key supply its arguments.
struct Variant {
  std::shared_ptr<const CompiledGraph> compiled;
  runtime::Binding binding;
  // For each node of the compiled graph that can fail, the recorded node that it stands for.
  absl::flat_hash_map<ir::NodeId, ir::NodeId> recorded_nodes;

  // Gives the errors of a run the places where their ops were recorded.
  void AddCallSites(runtime::Results& results, std::span<const SitedNode> sites) const;
};

// What a variant may take for granted about the calls that it serves.
struct Assumptions {
  std::vector<int32_t> slots;  // see ir::Resolve
  bool has_fixed_scalars = false;
};

// A recorded graph for every size: all of a variant but the code.
struct Generalised {
  ir::Canonical canonical;
  Variant variant;
};
Generalised Generalise(ir::Graph recorded, const Assumptions& assumptions);

// A new variant that suits the call, with `symbols` bound. It shares an equal graph's code.
Variant CompileVariant(const Call& call, const Assumptions& assumptions,
                       std::vector<int64_t>& symbols);

// The variant that suits the call, compiled if need be, with `symbols` bound.
const Variant& FindOrCompile(const Call& call, std::vector<int64_t>& symbols);

void ForgetCompiledGraphs();

}  // namespace tenuto::lazy
