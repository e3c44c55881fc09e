#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ir/graph.h"
#include "symint/rewrite.h"

namespace tenuto::ir {

// Builds a canonical graph. As each node arrives, it respells aliases, folds constants, joins
// views, and reuses an equal node where there is one.
class GraphBuilder {
 public:
  // The node, or an earlier or simpler one with the same value.
  NodeId Add(Node node);
  NodeId AddSize(const Expr& value);
  NodeId AddView(NodeId operand, Dims dims, Dims index, bool is_bijection = false);

  Graph& graph() { return graph_; }
  // For each node, the user's op that first needed it. Most canonical nodes forget that.
  std::vector<OpKind>& origins() { return origins_; }
  const Node& operator[](NodeId id) const { return graph_[id]; }

 private:
  std::optional<Node> Fold(const Node& node) const;
  NodeId Intern(Node node);

  Graph graph_;
  std::vector<OpKind> origins_;
  absl::flat_hash_map<size_t, absl::InlinedVector<NodeId, 1>> by_hash_;
};

// A view's index, at the position `at` of the view.
Dims IndexAt(const Node& view, std::span<const Expr> at);

int TermCount(std::span<const Expr> index);
// How deeply divisions of the axes nest. Written out, an index doubles in length with each level.
int DivisionDepth(std::span<const Expr> index);

// Rewrites the symbols in all of a node's expressions.
void SubstituteInto(Node& node, const symint::Substitution& substitution);

}  // namespace tenuto::ir
