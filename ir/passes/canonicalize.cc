#include "ir/passes/canonicalize.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "ir/passes/graph_builder.h"
#include "ir/passes/recompute.h"
#include "symint/rewrite.h"

namespace tenuto::ir {
namespace {

using symint::AtomKind;

// `renamed` takes the new number of each node.
Graph Simplify(const Graph& graph, std::vector<OpKind>& origins, std::vector<NodeId>& renamed,
               const Recomputed& recomputed = {}) {
  GraphBuilder builder;
  renamed.resize(graph.size());
  const auto add = [&](NodeId id) {
    Node node = graph[id];
    for (NodeId& operand : node.operands) operand = renamed[operand];
    if (!origins.empty() && !CanFail(node.kind, node.type.dtype)) node.origin = origins[id];
    renamed[id] = builder.Add(std::move(node));
  };
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (const auto found = recomputed.find(id); found != recomputed.end())
      std::ranges::for_each(found->second, add);
    add(id);
  }
  origins = std::move(builder.origins());
  Graph result = std::move(builder.graph());
  for (const NodeId output : graph.outputs) result.outputs.push_back(renamed[output]);
  result.definitions = graph.definitions;
  result.checks = graph.checks;
  return result;
}

// Puts commuting operands in an order that ignores how the program numbered anything. The mix is
// fixed, unlike Abseil's, so that dumps repeat from run to run.
void OrderCommutingOperands(Graph& graph) {
  std::vector<uint64_t> fingerprints;
  for (Node& node : graph.nodes) {
    auto& operands = node.operands;
    if (node.kind.has(kCommutes) && operands.size() == 2 &&
        fingerprints[operands[0]] < fingerprints[operands[1]]) {
      std::swap(operands[0], operands[1]);
    }
    // The height leads, so the deeper operand goes first and few values are alive at once.
    uint64_t height = 0;
    uint32_t mix = (node.kind.index() * 64) + node.type.rank();
    for (const NodeId operand : operands) {
      height = std::max(height, (fingerprints[operand] >> 32) + 1);
      mix = (mix * 0x9e3779b1) + static_cast<uint32_t>(fingerprints[operand]);
    }
    fingerprints.push_back(height << 32 | (operands.empty() ? ~mix : mix));
  }
}

// What the roots need, each node after everything that it needs.
std::vector<NodeId> PostOrder(const Graph& graph, const CountSources& sources,
                              std::span<const NodeId> roots) {
  enum State : uint8_t { kNew, kOpen, kDone };
  std::vector<State> states(graph.size(), kNew);
  std::vector<NodeId> order, stack(roots.rbegin(), roots.rend());
  while (!stack.empty()) {
    const NodeId id = stack.back();
    if (states[id] != kNew) {
      if (std::exchange(states[id], kDone) == kOpen) order.push_back(id);
      stack.pop_back();
      continue;
    }
    states[id] = kOpen;
    std::vector<NodeId> needs(graph[id].operands.begin(), graph[id].operands.end());
    sources.AppendTo(needs, graph[id]);
    std::copy_if(needs.rbegin(), needs.rend(), std::back_inserter(stack),
                 [&](NodeId need) { return states[need] == kNew; });
  }
  return order;
}

// The live nodes. Each stays between the milestones that it was given between, but there only the
// order of the values that outlast the next milestone counts.
std::vector<NodeId> CanonicalOrder(const Graph& graph) {
  const CountSources sources(graph);
  std::vector<NodeId> ends = graph.outputs;
  for (const Check& check : graph.checks) {
    sources.AppendTo(ends, check.a);
    sources.AppendTo(ends, check.b);
  }
  std::vector<NodeId> live = PostOrder(graph, sources, ends);
  std::ranges::sort(live, std::greater());
  std::vector<NodeId> last_users(graph.size()), roots;
  for (const NodeId end : ends) last_users[end] = graph.size();
  NodeId next_milestone = graph.size();
  for (const NodeId id : live) {
    const Node& node = graph[id];
    const bool is_view = node.kind == prim::view;
    for (const NodeId operand : node.operands) {
      last_users[operand] = std::max(last_users[operand], is_view ? last_users[id] : id);
    }
    if (node.kind.has(kMilestone)) next_milestone = id;
    const bool takes_work = !is_view && !node.type.is_size && !node.kind.is(OpClass::kLeaf);
    if (takes_work && last_users[id] > next_milestone) roots.push_back(id);
  }
  std::ranges::reverse(roots);
  roots.insert(roots.end(), ends.begin(), ends.end());
  return PostOrder(graph, sources, roots);
}

class SymbolNumbering {
 public:
  explicit SymbolNumbering(const Graph& graph) {
    for (const Definition& entry : graph.definitions) defined_.emplace(entry.symbol, entry.value);
  }

  void Meet(const Expr& e) {
    ForEachAtom(e, [&](const Expr& atom) {
      if (!atom.is_symbol() || atom.is(AtomKind::kIndex) || renaming.contains(atom)) return;
      if (!atom.is(AtomKind::kCount)) {
        const auto id = std::ssize(launch_symbols);
        renaming.emplace(atom, atom.is(AtomKind::kSize) ? Expr::Size(id) : Expr::Integer(id));
        launch_symbols.push_back(atom);
        return;
      }
      const Expr count = renaming.emplace(atom, Expr::Count(counts_++)).first->second;
      if (auto found = defined_.find(atom); found != defined_.end()) {
        Meet(found->second);
        definitions.push_back({count, Substitute(found->second, renaming)});
      }
    });
  }

  symint::Substitution renaming;
  std::vector<Expr> launch_symbols;
  std::vector<Definition> definitions;

 private:
  symint::Substitution defined_;
  int64_t counts_ = 0;
};

}  // namespace

CountSources::CountSources(const Graph& graph) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].kind.has(kCounts)) sources_[graph[id].type.dims[0]].push_back(id);
  }
  for (const Definition& definition : graph.definitions) {
    std::vector<NodeId> nodes;
    AppendTo(nodes, definition.value);
    std::ranges::sort(nodes);
    nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
    sources_[definition.symbol] = std::move(nodes);
  }
}

void CountSources::AppendTo(std::vector<NodeId>& nodes, const Expr& e) const {
  if (sources_.empty()) return;
  ForEachAtom(e, [&](const Expr& atom) {
    const auto found = sources_.find(atom);
    if (found != sources_.end())
      nodes.insert(nodes.end(), found->second.begin(), found->second.end());
  });
}

void CountSources::AppendTo(std::vector<NodeId>& nodes, const Node& node) const {
  ForEachExpr(node, [&](const Expr& e) { AppendTo(nodes, e); });
}

Canonical Canonicalize(const Graph& graph, std::span<const OpKind> origins) {
  std::vector<OpKind> simple_origins(origins.begin(), origins.end());
  Canonical result;
  Graph simple = Simplify(graph, simple_origins, result.nodes);
  if (const Recomputed recomputed = PlanRecomputing(simple); !recomputed.empty()) {
    std::vector<NodeId> renamed;
    simple = Simplify(simple, simple_origins, renamed, recomputed);
    for (NodeId& id : result.nodes) id = renamed[id];
  }
  OrderCommutingOperands(simple);

  SymbolNumbering numbering(simple);
  std::vector<NodeId> renamed(simple.size(), -1);
  for (const NodeId id : CanonicalOrder(simple)) {
    Node node = simple[id];
    for (NodeId& operand : node.operands) operand = renamed[operand];
    if (node.kind == prim::input || node.kind == prim::scalar) {
      std::vector<int32_t>& numbers = node.kind == prim::input ? result.inputs : result.scalars;
      numbers.push_back(node.attrs.number());
      node.attrs = Attrs::Number(static_cast<int32_t>(numbers.size()) - 1);
    }
    ForEachExpr(node, [&](const Expr& e) { numbering.Meet(e); });
    SubstituteInto(node, numbering.renaming);
    renamed[id] = result.graph.Add(std::move(node));
    result.origins.push_back(simple_origins[id]);
  }
  for (NodeId& id : result.nodes) id = renamed[id];
  for (const NodeId output : simple.outputs) result.graph.outputs.push_back(renamed[output]);
  for (Check check : simple.checks) {
    for (Expr* side : {&check.a, &check.b}) {
      numbering.Meet(*side);
      *side = Substitute(*side, numbering.renaming);
    }
    result.graph.checks.push_back(std::move(check));
  }
  result.graph.definitions = std::move(numbering.definitions);
  result.symbols = std::move(numbering.launch_symbols);
  return result;
}

}  // namespace tenuto::ir
