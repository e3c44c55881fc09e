#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ir/graph.h"
#include "symint/rewrite.h"

namespace tenuto::ir {

// Such as the products for queries, keys and values.
inline constexpr int kMostMilestonesUnused = 3;

// Builds a canonical graph. As each node arrives, it respells aliases, folds constants, joins
// views, and reuses an equal node where there is one. It does not bring back a value that has lain
// unused for long, as a checkpoint computes its values again in order to do without their memory.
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
  bool IsWorthSharing(NodeId id) const;
  void NoteUse(NodeId id);

  Graph graph_;
  std::vector<OpKind> origins_;
  int32_t milestones_ = 0;
  // For each node, how many there had been at its latest use. It is -1 if it depends on no tensor.
  std::vector<int32_t> last_uses_;
  absl::flat_hash_map<size_t, absl::InlinedVector<NodeId, 1>> by_hash_;
};

// A view's index, at the position `at` of the view.
Dims IndexAt(const Node& view, std::span<const Expr> at);

// Whether a view of these sizes leaves an axis out of its index, as a broadcast does.
bool Repeats(const Dims& dims, const Dims& index);

// Whether it is the user's copy of a slice, which is kept as a point at which the rest can be
// freed.
bool CopiesPart(const Graph& graph, const Node& node);
// Whether it is a copy of a whole tensor in another order, which an op wants to have in memory.
bool Rearranges(const Graph& graph, const Node& node);

// The first node under any views.
NodeId BelowViews(const Graph& graph, NodeId id);

int TermCount(std::span<const Expr> index);
// How deeply divisions of the axes nest. Written out, an index doubles in length with each level.
int DivisionDepth(std::span<const Expr> index);

// Rewrites the symbols in all of a node's expressions.
void SubstituteInto(Node& node, const symint::Substitution& substitution);

}  // namespace tenuto::ir
