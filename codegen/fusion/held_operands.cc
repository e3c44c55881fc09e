#include "codegen/fusion/held_operands.h"

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <vector>

#include "absl/container/inlined_vector.h"

namespace tenuto::codegen {
namespace {

using ir::Node;
using ir::NodeId;

constexpr size_t kMostFollowed = 16;

// A stored node under a value, and how their numbers of elements compare.
struct Held {
  NodeId node;
  enum Elements : uint8_t { kFewer, kAsMany, kMaybeMore } elements;
};
using HeldList = absl::InlinedVector<Held, 4>;

Held::Elements Compared(const Node& reader, size_t operand_number, const Node& operand) {
  if (operand.type.rank() == 0) return Held::kFewer;
  if (reader.kind == aten::cat || reader.kind == aten::constant_pad_nd) return Held::kAsMany;
  if (reader.kind == prim::gather && operand_number == 0) return Held::kMaybeMore;
  if (reader.type.numel() == operand.type.numel()) return Held::kAsMany;
  if (reader.kind != prim::view) return Held::kMaybeMore;
  if (reader.attrs.one_to_one()) return Held::kAsMany;
  // A broadcast takes each dimension of its operand whole.
  const ir::Dims axes = ir::Axes(reader.type.dims);
  for (int d = 0; d < operand.type.rank(); ++d) {
    const auto axis = std::ranges::find(axes, reader.index[d]);
    const bool is_whole =
        axis != axes.end() && reader.type.dims[axis - axes.begin()] == operand.type.dims[d];
    if (!is_whole && operand.type.dims[d] != 1) return Held::kMaybeMore;
  }
  return Held::kFewer;
}

// For each node, the last that reads it or a view of it. An output is read after them all.
std::vector<NodeId> LastReaders(const ir::Graph& graph) {
  std::vector<NodeId> last(graph.size());
  for (const NodeId output : graph.outputs) last[output] = graph.size();
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    for (const NodeId operand : graph[id].operands) {
      last[operand] = std::max(last[operand], graph[id].kind == prim::view ? last[id] : id);
    }
  }
  return last;
}

}  // namespace

void StoreWhatHoldsMore(const ir::Graph& graph, StoragePlan& storage) {
  const std::vector<NodeId> last_readers = LastReaders(graph);
  std::vector<HeldList> held(graph.size());
  NodeId next_milestone = 0;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.type.is_size || node.kind.is(ir::OpClass::kLeaf)) continue;
    HeldList& list = held[id];
    for (size_t i = 0; i < node.operands.size() && !storage.IsStored(id); ++i) {
      if (held[node.operands[i]].empty()) continue;
      const Held::Elements step = Compared(node, i, graph[node.operands[i]]);
      for (Held below : held[node.operands[i]]) {
        if (step != Held::kAsMany && below.elements != Held::kFewer) below.elements = step;
        if (below.elements == Held::kFewer || list.size() == kMostFollowed) continue;
        if (std::ranges::find(list, below.node, &Held::node) == list.end()) list.push_back(below);
      }
    }

    while (next_milestone < graph.size() &&
           (next_milestone < id || !graph[next_milestone].kind.has(ir::kMilestone))) {
      ++next_milestone;
    }
    if (node.kind != prim::view && !storage.IsComputed(id) && last_readers[id] > next_milestone) {
      int bytes = 0;
      bool may_be_more = false;
      for (const auto& [below, elements] : list) {
        if (last_readers[below] >= last_readers[id]) continue;  // eager holds it too
        bytes += ir::ByteSize(graph[below].type.dtype);
        may_be_more |= elements == Held::kMaybeMore;
      }
      if (may_be_more || bytes > ir::ByteSize(node.type.dtype)) storage.Store(id);
    }
    if (storage.IsStored(id)) list = {{id, Held::kAsMany}};
  }
}

}  // namespace tenuto::codegen
