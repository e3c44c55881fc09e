#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ir/graph.h"

namespace tenuto::ir {

struct Canonical {
  Graph graph;
  // For each input, scalar and launch symbol of `graph`, by number, the one it was before.
  std::vector<int32_t> inputs, scalars;
  std::vector<Expr> symbols;
  std::vector<OpKind> origins;  // for each node, if they were given
  std::vector<NodeId> nodes;    // for each node of the given graph, what it became, or -1
};

// Makes equal programs equal graphs, so that they share a compilation. Takes a resolved graph. On
// top of what GraphBuilder does, it drops dead code and numbers nodes, inputs, scalars and symbols
// in the order that the outputs need them, except that nothing moves past a milestone.
Canonical Canonicalize(const Graph& graph, std::span<const OpKind> origins = {});

// The nodes that determine the counts in an expression.
class CountSources {
 public:
  explicit CountSources(const Graph& graph);
  void AppendTo(std::vector<NodeId>& nodes, const Expr& e) const;
  // Those of all the node's own expressions.
  void AppendTo(std::vector<NodeId>& nodes, const Node& node) const;

 private:
  absl::flat_hash_map<Expr, std::vector<NodeId>> sources_;
};

}  // namespace tenuto::ir
