#include "codegen/schedule/labels.h"

#include <algorithm>
#include <span>
#include <vector>

namespace tenuto::codegen {

runtime::StepLabel LabelOf(const ir::Graph& graph, std::span<const ir::OpKind> origins,
                           std::span<const Group> groups) {
  std::vector<ir::NodeId> nodes;
  for (const Group& group : groups) {
    for (const Member& member : group.members) {
      nodes.push_back(member.node);
      nodes.insert(nodes.end(), member.inlined.begin(), member.inlined.end());
    }
  }
  std::ranges::sort(nodes);
  runtime::StepLabel label = {"copy"};
  bool is_named = false;
  for (const ir::NodeId id : nodes) {
    const ir::OpKind op = origins.empty() ? ir::OpKind() : origins[id];
    if (op == ir::OpKind() || graph[id].kind.is(ir::OpClass::kLeaf)) continue;
    if (std::ranges::find(label.ops, op) == label.ops.end()) label.ops.push_back(op);
    if (!is_named) label.name = op.short_name();
    is_named |= graph[id].kind.has(ir::kCostly);
  }
  return label;
}

}  // namespace tenuto::codegen
