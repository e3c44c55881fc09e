#include "ir/passes/recompute.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "ir/passes/graph_builder.h"

namespace tenuto::ir {
namespace {

constexpr size_t kMostRecomputed = 8;

bool IsCheap(const Node& node) {
  return node.kind.is(OpClass::kElementwise) && !node.kind.has(kSlow) && !node.kind.has(kCostly) &&
         IsFloat(node.type.dtype) && node.type.rank() > 0;
}

// The reads of a node, directly or through views.
struct Reads {
  NodeId first_after_gap = -1;  // the reader that ends its last long stretch unused
  NodeId last = -1;
  NodeId last_not_cheap = -1;  // the last that might need it in memory
};

std::vector<Reads> ReadsOf(const Graph& graph) {
  std::vector<Reads> reads(graph.size());
  std::vector<int32_t> milestones_before(graph.size());
  for (int32_t id = 0, milestones = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    milestones_before[id] = milestones;
    milestones += node.kind.has(kMilestone) ? 1 : 0;
    if (node.kind == prim::view) continue;
    for (const NodeId operand : node.operands) {
      const NodeId source = BelowViews(graph, operand);
      Reads& its = reads[source];
      const NodeId previous = std::max(its.last, source);
      if (milestones_before[id] - milestones_before[previous] > kMostMilestonesUnused)
        its.first_after_gap = id;
      its.last = id;
      if (source != operand || !node.kind.is(OpClass::kElementwise)) its.last_not_cheap = id;
    }
  }
  for (const NodeId output : graph.outputs) {
    Reads& its = reads[BelowViews(graph, output)];
    its.last = its.last_not_cheap = graph.size();
  }
  return reads;
}

// The ops that make a value from what is small, or is still alive at `reader`. None if that would
// take too many, or any that is not cheap.
std::vector<NodeId> Recipe(const Graph& graph, const std::vector<Reads>& reads, NodeId value,
                           NodeId reader) {
  std::vector<NodeId> recipe = {value};
  for (size_t i = 0; i < recipe.size(); ++i) {
    for (const NodeId operand : graph[recipe[i]].operands) {
      const Node& node = graph[operand];
      const bool is_broadcast = node.kind == prim::view && Repeats(node.type.dims, node.index);
      const NodeId source = BelowViews(graph, operand);
      if (node.type.rank() == 0 || is_broadcast || reads[source].last >= reader) continue;
      if (!IsCheap(node) || recipe.size() == kMostRecomputed) return {};
      if (std::ranges::count(recipe, operand) == 0) recipe.push_back(operand);
    }
  }
  std::ranges::sort(recipe);
  return recipe;
}

}  // namespace

Recomputed PlanRecomputing(const Graph& graph) {
  const std::vector<Reads> reads = ReadsOf(graph);
  Recomputed recomputed;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const NodeId reader = reads[id].first_after_gap;
    if (reader <= reads[id].last_not_cheap || !IsCheap(graph[id])) continue;
    for (const NodeId op : Recipe(graph, reads, id, reader)) recomputed[reader].push_back(op);
  }
  return recomputed;
}

}  // namespace tenuto::ir
