#include "ir/passes/graph_builder.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/hash/hash.h"
#include "ir/interpreter/element_ops.h"

namespace tenuto::ir {
namespace {

// Views are not joined into an index whose divisions nest deeper.
constexpr int kMaxJoinedDepth = 4;
// Nor with one that has more terms, or a long chain of slices would take cubic time.
constexpr int kMaxJoinedTerms = 24;

// The operands carry explicit casts, so swapping them cannot change a promotion.
constexpr std::pair<OpKind, OpKind> kSwappedSpellings[] = {
    {aten::rsub, aten::sub},  // rsub(a, b, alpha) is b - alpha * a
    {aten::gt, aten::lt},
    {aten::ge, aten::le},
};

void Respell(Node& node) {
  for (const auto& [alias, kind] : kSwappedSpellings) {
    if (node.kind != alias) continue;
    node.kind = kind;
    std::swap(node.operands[0], node.operands[1]);
  }
  if (!CanFail(node.kind, node.type.dtype)) node.origin = {};
}

bool Commutes(const Node& node) { return node.kind.has(kCommutes) && node.operands.size() == 2; }

// A reinterpretation as the same dtype stands for a copy.
const Node* CopiedView(const Graph& graph, const Node& node) {
  if (node.kind != prim::reinterpret) return nullptr;
  const Node& view = graph[node.operands[0]];
  return view.type.dtype == node.type.dtype && view.kind == prim::view ? &view : nullptr;
}

}  // namespace

bool Repeats(const Dims& dims, const Dims& index) {
  return std::ranges::any_of(Axes(dims), [&](const Expr& axis) {
    return !axis.is_constant() &&
           std::ranges::none_of(index, [&](const Expr& e) { return Contains(e, axis); });
  });
}

Dims IndexAt(const Node& view, std::span<const Expr> at) {
  const Dims axes = Axes(view.type.dims);
  symint::Substitution substitution;
  for (size_t d = 0; d < axes.size(); ++d) {
    if (!axes[d].is_constant() && axes[d] != at[d]) substitution.emplace(axes[d], at[d]);
  }
  Dims index = view.index;
  if (substitution.empty()) return index;
  for (Expr& e : index) e = Substitute(e, substitution, symint::Divisors::kPositive);
  return index;
}

bool CopiesPart(const Graph& graph, const Node& node) {
  const Node* const view = CopiedView(graph, node);
  return view != nullptr && !view->attrs.one_to_one() && !Repeats(view->type.dims, view->index);
}

bool Rearranges(const Graph& graph, const Node& node) {
  const Node* const view = CopiedView(graph, node);
  return view != nullptr && view->attrs.one_to_one();
}

NodeId BelowViews(const Graph& graph, NodeId id) {
  while (graph[id].kind == prim::view) id = graph[id].operands[0];
  return id;
}

int TermCount(std::span<const Expr> index) {
  size_t terms = 0;
  for (const Expr& e : index) terms += e.terms().size();
  return static_cast<int>(terms);
}

int DivisionDepth(std::span<const Expr> index) {
  absl::flat_hash_map<Expr, int> depths;
  int deepest = 0;
  for (const Expr& e : index) {
    ForEachAtom(e, [&](const Expr& atom) {
      if (atom.is_symbol() || !ContainsKind(atom, symint::AtomKind::kIndex)) return;
      int below = 0;
      ForEachAtom(atom.lhs(), [&](const Expr& inner) { below = std::max(below, depths[inner]); });
      depths[atom] = below + 1;
      deepest = std::max(deepest, below + 1);
    });
  }
  return deepest;
}

void SubstituteInto(Node& node, const symint::Substitution& substitution) {
  for (Expr& e : node.type.dims) e = Substitute(e, substitution);
  for (Expr& e : node.index) e = Substitute(e, substitution, symint::Divisors::kPositive);
  node.type.size = Substitute(node.type.size, substitution);
}

NodeId GraphBuilder::Add(Node node) {
  const OpKind origin = node.origin;
  Respell(node);
  if (node.kind == prim::view) {
    return AddView(node.operands[0], node.type.dims, node.index, node.attrs.one_to_one());
  }
  const bool is_identity = ((node.kind == aten::to || node.kind == prim::reinterpret) &&
                            graph_[node.operands[0]].type.dtype == node.type.dtype) ||
                           (node.kind == aten::cat && node.operands.size() == 1);
  if (is_identity && !CopiesPart(graph_, node) && !Rearranges(graph_, node))
    return node.operands[0];
  const NodeId first_new = graph_.size();
  const NodeId id = Intern(Fold(node).value_or(node));
  if (id >= first_new) origins_[id] = origin;
  return id;
}

NodeId GraphBuilder::AddSize(const Expr& value) {
  return Intern({.kind = prim::size_value, .type = {.is_size = true, .size = value}});
}

NodeId GraphBuilder::AddView(NodeId operand, Dims dims, Dims index, bool is_bijection) {
  // A view with a count for a size stays, so that what reads it waits for the count's checks.
  const auto has_count = [](const Expr& size) {
    return ContainsKind(size, symint::AtomKind::kCount);
  };
  // So does one that is then repeated, if it may have to be copied: the copy need not be repeated.
  if (const Node& inner = graph_[operand];
      inner.kind == prim::view && !(DivisionDepth(inner.index) > 0 && Repeats(dims, index)) &&
      std::ranges::none_of(inner.type.dims, has_count) &&
      DivisionDepth(inner.index) + DivisionDepth(index) <= kMaxJoinedDepth &&
      TermCount(inner.index) <= kMaxJoinedTerms) {
    is_bijection &= inner.attrs.one_to_one();
    index = IndexAt(inner, index);
    operand = inner.operands[0];
  }
  const Type& from = graph_[operand].type;
  if (from.dims == dims && index == Axes(dims)) return operand;
  return Intern({.kind = prim::view,
                 .type = {.dtype = from.dtype, .dims = std::move(dims)},
                 .operands = {operand},
                 .attrs = Attrs::OneToOne(is_bijection),
                 .index = std::move(index)});
}

std::optional<Node> GraphBuilder::Fold(const Node& node) const {
  std::optional<Bits> value;
  if (node.kind == prim::size_to_tensor) {
    const Expr& size = graph_[node.operands[0]].type.size;
    if (size.is_constant()) value = FromInt(size.constant(), kInt64);
  } else if (node.kind.is(OpClass::kElementwise) && !node.kind.has(kSlow)) {
    // Slow ops stay, since the host's library could round them unlike a kernel.
    absl::InlinedVector<Bits, 3> operands;
    for (const NodeId operand : node.operands) {
      if (graph_[operand].kind != prim::constant) return std::nullopt;
      operands.push_back(graph_[operand].bits);
    }
    const DType from = graph_[node.operands.back()].type.dtype;
    value = EvaluateElement(node.kind, from, node.type.dtype, operands);
  }
  if (!value) return std::nullopt;
  return Node{.kind = prim::constant, .type = node.type, .bits = *value};
}

NodeId GraphBuilder::Intern(Node node) {
  Node swapped;
  auto unordered = node.operands;
  if (Commutes(node)) {
    swapped = node;
    std::swap(swapped.operands[0], swapped.operands[1]);
    if (unordered[1] < unordered[0]) unordered = swapped.operands;
  }
  auto& bucket = by_hash_[absl::HashOf(node.kind, node.type.dtype, node.type.dims, node.type.size,
                                       unordered, node.attrs, node.bits, node.index)];
  const auto equal = std::ranges::find_if(
      bucket, [&](NodeId id) { return graph_[id] == node || graph_[id] == swapped; });
  if (equal != bucket.end()) {
    if (IsWorthSharing(*equal)) {
      NoteUse(*equal);
      return *equal;
    }
    bucket.erase(equal);
  }
  bool reads_tensor = node.kind == prim::input;
  for (const NodeId operand : node.operands) {
    reads_tensor |= last_uses_[operand] >= 0;
    NoteUse(operand);
  }
  milestones_ += node.kind.has(kMilestone) ? 1 : 0;
  last_uses_.push_back(reads_tensor ? milestones_ : -1);
  origins_.emplace_back();
  return bucket.emplace_back(graph_.Add(std::move(node)));
}

// Masks and indices always are, as equal masks must be known to select equally many.
bool GraphBuilder::IsWorthSharing(NodeId id) const {
  const Node& node = graph_[id];
  return last_uses_[id] < 0 || milestones_ - last_uses_[id] <= kMostMilestonesUnused ||
         node.kind == prim::input || node.kind == prim::view || node.type.rank() == 0 ||
         !IsFloat(node.type.dtype);
}

void GraphBuilder::NoteUse(NodeId id) {
  for (; last_uses_[id] >= 0; id = graph_[id].operands[0]) {
    last_uses_[id] = milestones_;
    if (graph_[id].kind != prim::view) break;
  }
}

}  // namespace tenuto::ir
