#include "ir/passes/resolve.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ir/passes/graph_builder.h"
#include "ir/shapes/shape_inference.h"
#include "ir/shapes/size_solver.h"
#include "symint/rewrite.h"
#include "tenuto/error.h"

namespace tenuto::ir {
namespace {

// A longer cat becomes a tree of cats, so that no size is a sum of very many terms.
constexpr size_t kMaxCatPieces = 8;

bool Rearranges(OpKind view) {
  return view == aten::reshape || view == aten::permute || view == aten::unsqueeze ||
         view == aten::squeeze || view == aten::flip;
}

class Resolver {
 public:
  explicit Resolver(const Graph& recorded) : recorded_(recorded) {
    for (const Node& node : recorded.nodes) {
      if (node.kind == prim::integer)
        slots_.push_back(solver_.NewInteger(node.type.size.constant()));
      if (node.kind != prim::input) continue;
      for (const Expr& size : node.type.dims) slots_.push_back(solver_.NewSize(size.constant()));
    }
  }

  void Assume(std::span<const int32_t> assumptions) {
    if (assumptions.size() > slots_.size()) throw Error("resolve: the graph has too few slots");
    for (size_t i = 0; i < assumptions.size(); ++i) {
      const Expr same = assumptions[i] == kFixedSlot ? solver_.Hint(slots_[i]).value_or(0)
                                                     : slots_[assumptions[i]];
      solver_.Require(Check::Kind::kEqual, slots_[i], same, "");
    }
  }

  // Starts from the equalities between slots that an earlier run found.
  void Inherit(Resolver& earlier) {
    absl::flat_hash_map<Expr, Expr> first_slot;
    for (const Expr& slot : slots_) {
      const Expr root = earlier.solver_.Find(slot);
      const Expr same = root.is_constant() ? root : first_slot.emplace(root, slot).first->second;
      solver_.Require(Check::Kind::kEqual, slot, same, "");
    }
  }

  void Run() {
    for (const Node& node : recorded_.nodes) {
      solver_.set_origin(node.origin.id() == OpKind::Id::kNone ? node.kind : node.origin);
      resolved_.push_back(Visit(node));
    }
  }

  bool left_broadcast_open() const { return solver_.left_broadcast_open(); }

  Resolved Finish() {
    const symint::Substitution& solution = solver_.Solution();
    Graph graph = std::move(builder_.graph());
    for (Node& node : graph.nodes) SubstituteInto(node, solution);
    for (const NodeId output : recorded_.outputs) graph.outputs.push_back(resolved_[output]);
    graph.definitions = std::move(solver_.count_definitions);
    for (Definition& entry : graph.definitions) entry.value = Substitute(entry.value, solution);
    graph.checks = std::move(solver_.checks);
    for (Check& check : graph.checks) {
      check.a = Substitute(check.a, solution);
      check.b = Substitute(check.b, solution);
    }
    return {std::move(graph),
            std::move(slots_),
            std::move(solver_.launch_definitions),
            std::move(solver_.guards),
            std::move(builder_.origins()),
            std::move(resolved_)};
  }

 private:
  NodeId Visit(const Node& recorded) {
    Node node = {.kind = recorded.kind,
                 .origin = solver_.origin(),
                 .type = {.is_size = recorded.type.is_size, .dtype = recorded.type.dtype},
                 .attrs = recorded.attrs};
    for (const NodeId operand : recorded.operands) node.operands.push_back(resolved_[operand]);
    switch (node.kind) {
      case prim::integer:
        return builder_.AddSize(slots_[next_slot_++]);
      case prim::size_value:
        return builder_.AddSize(recorded.type.size);
      case prim::input:
        for (int d = 0; d < recorded.type.rank(); ++d)
          node.type.dims.push_back(slots_[next_slot_++]);
        return builder_.Add(std::move(node));
      case prim::constant:
        node.bits = recorded.bits;
        return builder_.Add(std::move(node));
      case aten::nonzero:
      case prim::count: {
        // Equal masks share a count, so that what they select is known to be equally long.
        const auto [entry, is_new] = counts_.try_emplace(node.operands[0]);
        if (is_new) entry->second = Infer(std::move(node));
        return entry->second;
      }
      case aten::cat:
        while (node.operands.size() > kMaxCatPieces) GroupPieces(node);
        [[fallthrough]];
      default:
        return Infer(std::move(node));
    }
  }

  void GroupPieces(Node& cat) {
    const auto pieces = std::exchange(cat.operands, {});
    const Node empty = cat;
    for (size_t first = 0; first < pieces.size(); first += kMaxCatPieces) {
      Node group = empty;
      const auto part =
          std::span(pieces).subspan(first, std::min(kMaxCatPieces, pieces.size() - first));
      group.operands.assign(part.begin(), part.end());
      cat.operands.push_back(Infer(std::move(group)));
    }
  }

  NodeId Infer(Node node) {
    if (node.kind.is(OpClass::kElementwise) && node.operands.size() > 1) {
      const Dims &a = builder_[node.operands[0]].type.dims,
                 &b = builder_[node.operands[1]].type.dims;
      if (!a.empty() && !b.empty()) solver_.PreferEqual(a.back(), b.back());
    }
    std::vector<Type> types;
    types.reserve(node.operands.size());
    for (const NodeId operand : node.operands) types.push_back(CurrentType(operand));
    std::vector<const Type*> operands;
    operands.reserve(types.size());
    for (const Type& type : types) operands.push_back(&type);
    InferShape(node.kind, operands, node.attrs, solver_, node.type);

    if (node.type.is_size) return builder_.AddSize(node.type.size);
    const Dims& dims = node.type.dims;
    if (node.kind.is(OpClass::kView)) {
      return builder_.AddView(node.operands[0], dims,
                              ViewIndex(node.kind, operands, node.attrs, dims, solver_),
                              Rearranges(node.kind));
    }
    if (node.kind == prim::sum_to) return SumTo(node.operands[0], dims);
    if (node.kind.is(OpClass::kElementwise)) {
      for (NodeId& operand : node.operands) operand = Expand(operand, dims);
    } else if (node.kind == prim::assign) {
      node.operands[2] = Expand(node.operands[2], types[1].dims);
    } else if (node.kind == aten::matmul) {
      for (int i = 0; i < 2; ++i) {
        Dims batched = dims;
        std::copy(types[i].dims.end() - 2, types[i].dims.end(), batched.end() - 2);
        node.operands[i] = Expand(node.operands[i], batched);
      }
    } else if (IsAttention(node.kind)) {
      ExpandForAttention(node, types);
    }
    return builder_.Add(std::move(node));
  }

  void ExpandForAttention(Node& node, std::span<const Type> types) {
    const Dims& result = node.kind == prim::attention ? node.type.dims : types[kForwardResult].dims;
    const size_t batch = result.size() - (node.attrs.attention().is_grouped ? 3 : 2);
    for (const size_t i : {kQuery, kKey, kValue}) {
      Dims batched = types[i].dims;
      std::copy_n(result.begin(), batch, batched.begin());
      node.operands[i] = Expand(node.operands[i], batched);
    }
    if (types.size() == MaskOperand(node.kind)) return;
    Dims scores = result;
    scores.back() = types[kKey].dims.end()[-2];
    node.operands.back() = Expand(node.operands.back(), scores);
  }

  NodeId Sum(NodeId operand, ReductionAttrs reduction) {
    return Infer({.kind = aten::sum,
                  .origin = solver_.origin(),
                  .type = {.dtype = builder_[operand].type.dtype},
                  .operands = {operand},
                  .attrs = Attrs::Reduction(reduction)});
  }

  NodeId SumTo(NodeId operand, const Dims& dims) {
    std::vector<int32_t> repeated;
    Dims steps;
    for (int32_t d = 0; d < std::ssize(dims); ++d) {
      steps.push_back(solver_.ExpansionStep(dims[d], CurrentType(operand).dims[d]));
      if (steps[d] == 0) repeated.push_back(d);
    }
    if (!repeated.empty()) {
      const bool sums_batches =
          builder_[operand].kind == aten::matmul && repeated.back() + 2 < std::ssize(dims);
      operand = sums_batches ? DeeperProduct(operand, repeated)
                             : Sum(operand, {Reduced::kKept, repeated});
    }
    for (int32_t d = 0; d < std::ssize(dims); ++d) {
      Dims split = CurrentType(operand).dims;
      const Expr& step = steps[d];
      if (step.is_constant()) continue;
      // Only the launch knows whether it repeats. So it becomes [repeats, size], one of them 1.
      split[d] = solver_.Abbreviate(split[d] - (step * (split[d] - 1)));
      split.insert(split.begin() + d + 1, dims[d]);
      Dims index = Axes(split);
      index[d] = index[d] + index[d + 1];
      index.erase(index.begin() + d + 1);
      operand = Sum(builder_.AddView(operand, split, index), {Reduced::kDropped, {d}});
    }
    return operand;
  }

  // A sum of products is one deeper product, which stores none of the terms.
  NodeId DeeperProduct(NodeId product, std::span<const int32_t> summed) {
    Node deeper = builder_[product];
    deeper.origin = solver_.origin();
    deeper.type.dims.clear();
    for (size_t i = 0; NodeId& operand : deeper.operands) {
      Dims dims = CurrentType(operand).dims, folded;
      const size_t depth = dims.size() - 1 - i++;
      for (const int32_t d : summed) folded.push_back(std::exchange(dims[d], 1));
      folded.push_back(dims[depth]);
      dims[depth] = symint::Product(folded);
      Dims index = Axes(dims);
      const std::vector<Expr> digits = symint::Delinearize(index[depth], folded);
      for (size_t d = 0; d < summed.size(); ++d) index[summed[d]] = digits[d];
      index[depth] = digits.back();
      operand = builder_.AddView(operand, dims, index, /*is_bijection=*/true);
    }
    return Infer(std::move(deeper));
  }

  Type CurrentType(NodeId id) {
    Type type = builder_[id].type;
    for (Expr& size : type.dims) size = solver_.Find(size);
    type.size = solver_.Find(type.size);
    return type;
  }

  NodeId Expand(NodeId operand, const Dims& dims) {
    const Dims& from = builder_[operand].type.dims;
    if (from.empty() || from == dims) return operand;
    return builder_.AddView(operand, dims, BroadcastIndex(from, dims, solver_));
  }

  const Graph& recorded_;
  SizeSolver solver_;
  GraphBuilder builder_;
  std::vector<Expr> slots_;
  size_t next_slot_ = 0;
  std::vector<NodeId> resolved_;
  absl::flat_hash_map<NodeId, NodeId> counts_;
};

}  // namespace

bool HasKnownSlots(const Graph& graph) {
  return std::ranges::all_of(graph.nodes, [](const Node& node) {
    if (node.kind == prim::integer || node.kind == prim::size_value) {
      return node.type.size.is_constant();
    }
    return node.kind == prim::input ? std::ranges::all_of(node.type.dims, &Expr::is_constant)
                                    : node.kind != prim::view;
  });
}

Resolved Resolve(const Graph& recorded, std::span<const int32_t> assumptions) {
  Resolver first(recorded);
  first.Assume(assumptions);
  first.Run();
  if (!first.left_broadcast_open()) return first.Finish();
  // A later op may have shown two sizes to be equal that were both 1 when they met.
  Resolver second(recorded);
  second.Inherit(first);
  second.Run();
  return second.Finish();
}

}  // namespace tenuto::ir
