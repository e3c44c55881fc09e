#include "ir/passes/compilable.h"

#include <string_view>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "symint/rewrite.h"
#include "tenuto/error.h"

namespace tenuto::ir {
namespace {

using symint::AtomKind;

void Demand(bool holds, std::string_view what, std::string_view rule) {
  if (!holds) throw Error(absl::StrCat("invalid graph: ", what, ": ", rule));
}

void DemandOperands(const Graph& graph, const Node& node) {
  const auto demand_rank = [&](NodeId operand, int rank) {
    const int own = graph[operand].type.rank();
    Demand(own == 0 || own == rank, node.kind.name(), "a broadcast must be a prim::view");
  };
  if (node.kind.is(OpClass::kElementwise)) {
    for (const NodeId operand : node.operands) demand_rank(operand, node.type.rank());
  } else if (node.kind == prim::assign) {
    const Node* positions = &graph[node.operands[1]];
    demand_rank(node.operands[2], positions->type.rank());
    while (positions->kind == prim::view) positions = &graph[positions->operands[0]];
    Demand(positions->kind == prim::iota, node.kind.name(), "the positions must view a prim::iota");
  }
}

}  // namespace

void RequireCompilable(const Graph& graph) {
  absl::flat_hash_set<Expr> counts;
  for (const Definition& definition : graph.definitions) counts.insert(definition.symbol);
  for (const Node& node : graph.nodes) {
    DemandOperands(graph, node);
    if (!node.kind.has(kCounts)) continue;
    Demand(node.type.dims[0].is(AtomKind::kCount), node.kind.name(),
           "its first size must be a count");
    counts.insert(node.type.dims[0]);
  }
  for (const NodeId output : graph.outputs) {
    Demand(!graph[output].type.is_size, "return", "a result must be a tensor");
  }
  ForEachExpr(graph, [&](const Expr& e) {
    if (!ContainsKind(e, AtomKind::kCount)) return;
    ForEachAtom(e, [&](const Expr& atom) {
      Demand(!atom.is(AtomKind::kCount) || counts.contains(atom), "a size",
             "it mentions a count that nothing finds or defines");
    });
  });
}

}  // namespace tenuto::ir
