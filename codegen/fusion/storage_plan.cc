#include "codegen/fusion/storage_plan.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/hash/hash.h"
#include "codegen/fusion/choose_layouts.h"
#include "codegen/fusion/held_operands.h"
#include "codegen/fusion/own_loops.h"
#include "codegen/kernel/kernel.h"
#include "ir/passes/compilable.h"
#include "ir/passes/graph_builder.h"
#include "symint/rewrite.h"

namespace tenuto::codegen {
namespace {

using ir::Node;
using ir::NodeId;
using ir::OpClass;

// In simple operations: what is worth a store and a load.
constexpr int kWorthStoring = 12;
// Nodes inlined into one stored node. It bounds the lowering's recursion, and LLVM's time.
constexpr int kMaxInlined = 96;
constexpr size_t kMaxEvaluations = 8;
// Of the index that reaches through a chain of views: see ir::DivisionDepth.
constexpr int kMaxDivisionDepth = 4;
// An inlined cat evaluates every piece for each element.
constexpr size_t kMaxInlinedPieces = 4;

bool IsInlinable(ir::OpKind kind) {
  return kind.is(OpClass::kElementwise) || kind.is(OpClass::kView) || kind == prim::gather ||
         kind == aten::cat || kind == aten::constant_pad_nd || kind == prim::reinterpret ||
         (kind.is(OpClass::kLeaf) && kind != prim::input);
}

// What a node counts for against kMaxInlined. Offsets and predicates burden every load below it,
// and a view straight onto memory is only the load that its reader needs anyway.
int Bulk(const Node& node, bool is_on_memory) {
  constexpr int kPredicateBulk = 8;
  if (node.kind == aten::cat || node.kind == aten::constant_pad_nd) return kPredicateBulk;
  if (node.kind == prim::view && is_on_memory) return 0;
  return 1 + std::max(ir::TermCount(node.index) - node.type.rank(), 0);
}

bool Broadcasts(const Node& view) {
  return view.kind == prim::view && !view.attrs.one_to_one() &&
         ir::Repeats(view.type.dims, view.index);
}

// How a node is reached from the stored nodes that it would be inlined into.
struct Uses {
  struct Path {
    NodeId root;
    size_t route;  // equal routes reach the same element, and share its value
    bool operator==(const Path&) const = default;
  };

  absl::InlinedVector<Path, 2> paths;
  bool repeats = false;  // some element is read more than once on one path
  bool skips = false;    // some element may not be read at all
  int consumers = 0;
  int division_depth = 0;  // at most, of the views on the way
  bool is_piece = false;   // of a cat along the same dimension that is written piece by piece

  void Add(const Path& path) {
    if (paths.size() <= kMaxEvaluations && std::ranges::find(paths, path) == paths.end()) {
      paths.push_back(path);
    }
  }
};

// What computing one element from memory costs, if only the nodes that must be are stored.
std::vector<int> InlineCosts(const ir::Graph& graph, const std::vector<bool>& is_stored) {
  std::vector<int> costs(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.type.is_size || node.kind.is(OpClass::kLeaf)) continue;
    int cost = node.kind == prim::view ? 0 : Cost(node.kind);
    for (const NodeId operand : node.operands) cost += is_stored[operand] ? 1 : costs[operand];
    costs[id] = std::min(cost, kWorthStoring);
  }
  return costs;
}

// How many gathers computing one element takes, up to a few.
std::vector<int> InlinedGathers(const ir::Graph& graph, const std::vector<bool>& is_stored) {
  std::vector<int> gathers(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (is_stored[id]) continue;
    int count = 0;
    for (const NodeId operand : graph[id].operands) count += gathers[operand];
    gathers[id] = graph[id].kind == prim::gather ? 1 : std::min(count, kMostFusedGathers + 1);
  }
  return gathers;
}

// Whether a view would have to divide in every lane to find its operand's indices, though it needs
// no division to find an address in memory.
bool DividesUnlessStored(const Node& view, const Node& operand) {
  if (view.kind != prim::view || view.type.rank() == 0) return false;
  const Loop last = {ir::Axes(view.type.dims).back(), view.type.dims.back()};
  const auto divides = [&](const Expr& e) {
    return DividesVariable(e, last.variable) && !FindSplit(e, last);
  };
  return !last.variable.is_constant() && std::ranges::any_of(view.index, divides) &&
         !DividesVariable(symint::Linearize(view.index, operand.type.dims), last.variable);
}

// Whether a view has to divide in every lane even to find an address in memory.
bool AlwaysDivides(const Node& view, const Node& operand) {
  if (view.type.rank() == 0) return false;
  const Loop last = {ir::Axes(view.type.dims).back(), view.type.dims.back()};
  const Expr address = symint::Linearize(view.index, operand.type.dims);
  return !last.variable.is_constant() && DividesVariable(address, last.variable) &&
         !FindSplit(address, last);
}

// Whether a CPU's lanes would be slow to compute the operand where it is read.
bool WastesLanes(const Node& reader, const Node& operand) {
  if (operand.kind == aten::constant_pad_nd) return DividesUnlessStored(reader, operand);
  // A piece may be only a few columns wide, and a slow function always takes a whole vector.
  const int32_t last = reader.type.rank() - 1;
  return reader.kind == aten::cat && last > 0 && reader.attrs.dim() == last &&
         operand.kind.has(ir::kSlow);
}

// This is the first step of code generation.
NarrowOperands CheckedOperands(const ir::Graph& graph) {
  RequireCompilable(graph);
  return NarrowOperands(graph);
}

}  // namespace

StoragePlan::StoragePlan(const ir::Graph& graph, const Target& target)
    : graph_(graph),
      target_(target),
      narrow_(CheckedOperands(graph)),
      layouts_(graph),
      is_stored_(graph.size()),
      is_in_weight_(graph.size()),
      forms_(graph.size()) {
  for (const NodeId output : graph.outputs) Store(output);
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (ir::Rearranges(graph, node)) Store(id);
    if (node.type.is_size || IsInlinable(node.kind)) continue;
    Store(id);
    if (node.kind == aten::matmul) {
      target.is_gpu() ? StoreOperandsOnGpu(id) : StoreOperandsOfMatmul(id);
    } else if (ir::IsAttention(node.kind)) {
      for (size_t i = 0; i < node.operands.size(); ++i) {
        if (IsReadWhole(node.kind, i)) {
          Store(node.operands[i]);
        } else {
          StoreMatrices(node.operands[i], Splitting::kBatch);
        }
      }
    } else if (node.kind == prim::call) {
      for (const NodeId operand : node.operands) {
        if (!graph[operand].type.is_size) Store(operand);
      }
    } else if (node.kind.is(OpClass::kOther)) {
      Store(node.operands[0]);
    }
  }
  if (target.is_gpu()) StoreRoundedProducts();
  DropNeedlessCopies();
  ChooseByUse();
  StoreWhatHoldsMore(graph, *this);
  DropNeedlessCopies();
  if (target.is_gpu()) return;
  ChooseLayouts(graph, *this);
  DropCopiesOfImages();
}

void StoragePlan::StoreOperandsOfMatmul(NodeId id) {
  const Node& matmul = graph_[id];
  forms_[id] = narrow_.FormOf(matmul);
  if (forms_[id] == ProductForm::kComputedPanels && target_.features.bfloat16_dots &&
      std::ranges::all_of(matmul.operands, [&](NodeId x) { return NarrowType(x) == kBFloat16; })) {
    forms_[id] = ProductForm::kPairs;
  }
  // The rows and columns of only one operand may be split, and the other is then copied. A copy of
  // overlapping windows would be many times their source.
  Splitting most = Splitting::kAll;
  const Node& second = graph_[matmul.operands[1]];
  const size_t first = second.kind == prim::view && !second.attrs.one_to_one() ? 1 : 0;
  for (const size_t i : {first, 1 - first}) {
    const NodeId operand = matmul.operands[i];
    if (!HasPrologue(id, i)) {
      if (StoreMatrices(operand, most)) most = Splitting::kBatch;
    } else if (const std::optional<NodeId> source = narrow_.SourceOf(operand)) {
      Store(*source);
    } else {
      is_in_weight_[operand] = true;
    }
  }
}

// A GPU's product reads through any view. It also computes one operand, if that is a narrow weight.
void StoragePlan::StoreOperandsOnGpu(NodeId id) {
  const Node& matmul = graph_[id];
  const auto is_weight = [&](NodeId x) { return narrow_.IsNarrow(x) && !narrow_.SourceOf(x); };
  const auto is_cast_or_view = [&](NodeId x) {
    return graph_[x].kind == prim::view || graph_[x].kind == aten::to;
  };
  for (size_t i = 0; i < matmul.operands.size(); ++i) {
    const NodeId operand = matmul.operands[i];
    if (is_weight(operand) && (i == 1 || !is_weight(matmul.operands[1]))) {
      is_in_weight_[operand] = true;
      continue;
    }
    // One row is cheaper to round again for each column than to round in a launch of its own.
    NodeId source = operand;
    while (is_cast_or_view(source) && !IsStored(source)) source = graph_[source].operands[0];
    const ir::Dims& dims = graph_[source].type.dims;
    const bool is_one_row = i == 0 && matmul.type.dims.end()[-2] == 1 && IsStored(source) &&
                            std::ranges::all_of(dims, &Expr::is_constant);
    if (is_one_row) continue;
    // What has to be computed anyway is stored as a plain matrix, which cuBLAS then need not copy.
    const NodeId narrow = graph_[operand].kind == aten::to ? graph_[operand].operands[0] : operand;
    const NodeId below = narrow_.BelowWidening(operand);
    const bool is_rearranged = !IsStored(below) && graph_[narrow].kind == prim::view &&
                               graph_[narrow].attrs.one_to_one() &&
                               graph_[narrow].operands[0] == below &&
                               !Follow(narrow, Splitting::kNone);
    Store(is_rearranged ? narrow : below);
  }
}

// cuBLAS can round its sums itself, which saves a pass over them.
void StoragePlan::StoreRoundedProducts() {
  std::vector<int> readers(graph_.size());
  for (const Node& node : graph_.nodes) {
    for (const NodeId operand : node.operands) ++readers[operand];
  }
  for (const NodeId output : graph_.outputs) ++readers[output];
  for (NodeId id = 0; id < graph_.size(); ++id) {
    if (graph_[id].kind != aten::to || !ir::IsHalf(graph_[id].type.dtype)) continue;
    NodeId below = graph_[id].operands[0];
    if (readers[below] == 1 && !IsStored(below) && KeepsOrder(graph_[below])) {
      below = graph_[below].operands[0];
    }
    if (readers[below] != 1 || graph_[below].kind != aten::matmul) continue;
    Store(id);
    roundings_[below] = id;
  }
}

bool StoragePlan::KeepsOrder(const Node& view) const {
  return view.kind == prim::view && view.attrs.one_to_one() &&
         layouts_.Address(view.operands[0], view.index) ==
             symint::Linearize(ir::Axes(view.type.dims), view.type.dims);
}

bool StoragePlan::StoreMatrices(NodeId operand, Splitting most) {
  std::optional<StridedAccess> access = FollowUpTo(operand, most);
  // What is the same for the whole batch is copied once.
  if (const Node& node = graph_[operand];
      !access && Broadcasts(node) && !IsStored(node.operands[0])) {
    Store(node.operands[0]);
    access = FollowUpTo(operand, most);
    is_stored_[node.operands[0]] = access.has_value();
  }
  Store(access ? access->buffer : operand);
  return access && access->is_split();
}

void StoragePlan::ChooseByUse() {
  const std::vector<int> costs = InlineCosts(graph_, is_stored_);
  const std::vector<int> gathers = InlinedGathers(graph_, is_stored_);
  std::vector<Uses> uses(graph_.size());
  std::vector<int> inlined(graph_.size());
  for (NodeId id = graph_.size() - 1; id >= 0; --id) {
    const Node& node = graph_[id];
    if (node.type.is_size || node.kind.is(OpClass::kLeaf)) continue;
    Uses use = std::move(uses[id]);
    const bool is_piece = use.is_piece && use.consumers == 1;
    const bool is_crowded = std::ranges::any_of(
        use.paths, [&](const Uses::Path& path) { return inlined[path.root] >= kMaxInlined; });
    const int depth = ir::DivisionDepth(node.index);
    const bool is_reduced = std::ranges::any_of(use.paths, [&](const Uses::Path& path) {
      return graph_[path.root].kind.is(OpClass::kReduction) && !IsFullReduction(graph_[path.root]);
    });
    if (is_in_weight_[id]) {
      for (const NodeId operand : node.operands) is_in_weight_[operand] = true;
    } else if (node.kind == prim::view) {
      const bool is_tangled = depth > 0 && use.division_depth + depth > kMaxDivisionDepth;
      const bool divides_again = depth > 0 && use.repeats && !target_.is_gpu() &&
                                 AlwaysDivides(node, graph_[node.operands[0]]);
      if (is_tangled || divides_again ||
          (is_crowded && graph_[node.operands[0]].kind == prim::view))
        Store(id);
    } else if (!is_piece) {
      const bool is_repeated = use.paths.size() > 1 || use.repeats;
      // Eager fails on a bad element whether or not it is used later.
      const bool hides_faults = use.skips && ir::CanFail(node.kind, node.type.dtype);
      const bool blends_gathers =
          gathers[id] > kMostFusedGathers &&
          std::ranges::count_if(node.operands, [&](NodeId x) { return gathers[x] > 0; }) > 1;
      if (is_reduced && blends_gathers && !target_.is_gpu()) Store(id);
      if ((costs[id] >= kWorthStoring && (is_repeated || is_crowded)) || hides_faults ||
          use.paths.size() > kMaxEvaluations ||
          (node.kind == aten::cat && node.operands.size() > kMaxInlinedPieces)) {
        Store(id);
      }
    }
    if (IsStored(id) || is_piece) use = {.paths = {{id, 0}}};
    const NodeId first = node.operands[0];
    const bool is_on_memory = IsStored(first) || uses[first].paths.size() > kMaxEvaluations;
    for (const Uses::Path& path : use.paths) inlined[path.root] += Bulk(node, is_on_memory);

    for (size_t i = 0; i < node.operands.size(); ++i) {
      const Node& operand = graph_[node.operands[i]];
      const bool is_view = node.kind == prim::view;
      const bool is_gathered = node.kind == prim::gather && i == 0;
      const bool is_placed = node.kind == aten::cat || node.kind == aten::constant_pad_nd;
      const bool is_resized = node.kind == prim::reinterpret && node.type.dims != operand.type.dims;
      if (!target_.is_gpu() && !is_in_weight_[id] && WastesLanes(node, operand))
        Store(node.operands[i]);
      Uses& next = uses[node.operands[i]];
      ++next.consumers;
      next.division_depth = std::max(next.division_depth, use.division_depth + depth);
      // A reduction of gathered elements is a filter, whose windows overlap.
      const bool is_filtered = is_gathered && is_reduced && !IsStored(id);
      next.repeats |= use.repeats || is_resized || is_filtered ||
                      (is_view && operand.type.rank() > 0 && Broadcasts(node));
      // A zero-dimensional operand broadcasts with no view, perhaps to no elements.
      const bool is_spread = operand.type.rank() == 0 && node.type.rank() > 0;
      next.skips |= use.skips || is_gathered || is_spread || node.kind == aten::constant_pad_nd ||
                    (is_view && !node.attrs.one_to_one());
      next.is_piece = node.kind == aten::cat && (IsStored(id) || is_piece) &&
                      operand.kind == aten::cat && operand.attrs == node.attrs;
      for (Uses::Path path : use.paths) {
        if (is_view || is_gathered || is_placed || is_resized)
          path.route = absl::HashOf(path.route, id, i);
        next.Add(path);
      }
    }
  }
}

void StoragePlan::DropNeedlessCopies() {
  for (NodeId id = 0; id < graph_.size(); ++id) {
    const Node& view = graph_[id];
    if (IsStored(id) && view.kind == prim::view && IsStored(view.operands[0]) && KeepsOrder(view)) {
      is_stored_[id] = false;
    }
  }
}

// An output that is an image with its channels last needs no copy of one that already lies so.
void StoragePlan::DropCopiesOfImages() {
  std::vector<bool> is_read(graph_.size());
  for (const Node& node : graph_.nodes) {
    for (const NodeId operand : node.operands) is_read[operand] = true;
  }
  for (const NodeId id : graph_.outputs) {
    if (graph_[id].kind != prim::view || is_read[id]) continue;
    const NodeId image = graph_[id].operands[0];
    const bool has_margins = layouts_.FrameOf(image) >= 0 || layouts_.IsFrame(image);
    if (layouts_.HasChannelsLast(image) && !has_margins && KeepsOrder(graph_[id]))
      is_stored_[id] = false;
  }
}

NodeId StoragePlan::StorageOf(NodeId id) const {
  while (!IsStored(id)) id = graph_[id].operands[0];
  return id;
}

std::optional<StridedAccess> StoragePlan::Follow(NodeId id, Splitting splitting) const {
  const ir::Dims& dims = graph_[id].type.dims;
  ir::Dims index = ir::Axes(dims);
  for (;; id = graph_[id].operands[0]) {
    const Node& node = graph_[id];
    const bool is_transparent = node.kind == prim::view || ir::CopiesPart(graph_, node);
    if (!is_transparent || IsStored(id)) {
      std::optional<StridedAccess> access =
          AsStrides(id, layouts_.Address(id, index), dims, splitting);
      if (access || !is_transparent) return access;
    }
    if (node.kind != prim::view) continue;
    if (ir::DivisionDepth(index) > kMaxDivisionDepth) return std::nullopt;
    index = IndexAt(node, index);
  }
}

std::optional<StridedAccess> StoragePlan::FollowUpTo(NodeId id, Splitting most) const {
  for (const Splitting splitting : {Splitting::kNone, Splitting::kBatch, Splitting::kAll}) {
    std::optional<StridedAccess> access = Follow(id, splitting);
    if (access || splitting == most) return access;
  }
  return std::nullopt;
}

StridedAccess StoragePlan::StridesOf(NodeId id) const {
  return FollowUpTo(id, Splitting::kAll).value();
}

}  // namespace tenuto::codegen
