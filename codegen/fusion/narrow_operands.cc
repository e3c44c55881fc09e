#include "codegen/fusion/narrow_operands.h"

#include <algorithm>

#include "codegen/fusion/strided_access.h"
#include "ir/passes/graph_builder.h"
#include "symint/compare.h"
#include "symint/rewrite.h"

namespace tenuto::codegen {
namespace {

using ir::Dims;
using ir::DType;
using ir::Expr;
using ir::Node;
using ir::NodeId;
using ir::OpClass;

// These bound the time that a prologue takes to lower and to compile.
constexpr int kMaxWeightSize = 256;
constexpr int kMaxDivisionDepth = 8;

bool CanBeInWeight(const Node& node) {
  const ir::OpKind kind = node.kind;
  const bool moves_elements = kind == prim::view || kind == prim::reinterpret || kind == aten::cat;
  // A prologue does not run for a product with no rows, so it could miss a fault.
  return kind.is(OpClass::kLeaf) || moves_elements ||
         (kind.is(OpClass::kElementwise) && !ir::CanFail(kind, node.type.dtype));
}

}  // namespace

NarrowOperands::NarrowOperands(const ir::Graph& graph) : graph_(graph), facts_(graph.size()) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.type.is_size) continue;
    const DType dtype = node.type.dtype;
    Facts own = {.size = 1,
                 .is_weight = CanBeInWeight(node),
                 .reads_narrow = node.kind == prim::input && !ir::IsIn(dtype, ir::kWideFloats),
                 .follows_softmax = node.kind == aten::amax};
    for (const NodeId operand : node.operands) {
      if (graph[operand].type.is_size) continue;
      const Facts& below = facts_[operand];
      own.is_weight &= below.is_weight;
      own.size += below.is_weight ? below.size : 0;
      own.division_depth = std::max(own.division_depth, below.division_depth);
      own.reads_narrow |= below.reads_narrow;
      own.follows_softmax |= below.follows_softmax && node.kind != aten::matmul;
    }
    if (own.is_weight) own.division_depth += ir::DivisionDepth(node.index);
    own.is_weight &= own.size <= kMaxWeightSize && own.division_depth <= kMaxDivisionDepth;
    facts_[id] = own;
  }
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    const Node& node = graph[id];
    if (node.kind != aten::amax && (!facts_[id].precedes_softmax || node.kind == aten::matmul))
      continue;
    for (const NodeId operand : node.operands) facts_[operand].precedes_softmax = true;
  }
}

bool NarrowOperands::IsWidening(const Node& node) const {
  return node.kind == aten::to &&
         ir::ByteSize(graph_[node.operands[0]].type.dtype) < ir::ByteSize(node.type.dtype);
}

NodeId NarrowOperands::BelowView(NodeId id) const {
  // Views are joined unless that makes their index too long. Then the upper one is stored.
  const Node& node = graph_[id];
  return node.kind == prim::view && graph_[node.operands[0]].kind != prim::view ? node.operands[0]
                                                                                : id;
}

DType NarrowOperands::NarrowType(NodeId operand) const {
  const Node& top = graph_[BelowView(operand)];
  return (IsWidening(top) ? graph_[top.operands[0]] : top).type.dtype;
}

std::optional<NodeId> NarrowOperands::SourceOf(NodeId operand) const {
  return facts_[operand].is_weight ? std::nullopt : std::optional(BelowWidening(operand));
}

NodeId NarrowOperands::BelowWidening(NodeId operand) const {
  const NodeId top = BelowView(operand);
  return IsWidening(graph_[top]) ? BelowView(graph_[top].operands[0]) : top;
}

bool NarrowOperands::IsNarrow(NodeId operand) const {
  const Facts& facts = facts_[operand];
  return IsWidening(graph_[BelowView(operand)]) || (facts.is_weight && facts.reads_narrow);
}

// Whether it shows elements several times in a way that only digits can follow, as a convolution's
// windows do. A prologue would have to divide in every lane.
bool NarrowOperands::HasWindows(NodeId operand) const {
  const Dims& dims = graph_[operand].type.dims;
  Dims index = ir::Axes(dims);
  NodeId id = operand;
  for (; graph_[id].kind == prim::view || IsWidening(graph_[id]); id = graph_[id].operands[0]) {
    if (ir::DivisionDepth(index) > kMaxDivisionDepth / 2) return true;
    if (graph_[id].kind == prim::view) index = IndexAt(graph_[id], index);
  }
  const ir::Type& source = graph_[id].type;
  return !AsStrides(id, symint::Linearize(index, source.dims), dims, Splitting::kBatch) &&
         LessEqual(graph_[operand].type.numel(), source.numel()) != symint::Truth::kTrue;
}

NarrowOperands::Direction NarrowOperands::DirectionOf(NodeId operand) const {
  const Dims axes = ir::Axes(graph_[operand].type.dims);
  if (axes.back().is_constant()) return Direction::kAlongRows;
  if (axes.end()[-2].is_constant()) return Direction::kAlongColumns;
  const std::optional<NodeId> source = SourceOf(operand);
  if (!source) return DirectionAt(operand, axes, axes.end()[-2], axes.back());
  Dims at = axes;
  for (NodeId id = operand; id != *source; id = graph_[id].operands[0]) {
    if (graph_[id].kind == prim::view) at = IndexAt(graph_[id], at);
  }
  return DirectionAt(*source, at, axes.end()[-2], axes.back());
}

NarrowOperands::Direction NarrowOperands::DirectionAt(NodeId id, const Dims& at, const Expr& row,
                                                      const Expr& column) const {
  const Node& node = graph_[id];
  if (node.kind == prim::input || !facts_[id].is_weight) {
    const Expr address = symint::Linearize(at, node.type.dims);
    if (!Contains(address, row) || !Contains(address, column)) return Direction::kUnknown;
    const std::optional<Expr> row_step = Coefficient(address, row),
                              column_step = Coefficient(address, column);
    const bool is_along_rows =
        row_step == Expr(1) || (column_step && column_step != Expr(1) && !row_step);
    return is_along_rows ? Direction::kAlongRows : Direction::kAlongColumns;
  }
  for (const NodeId operand : node.operands) {
    if (graph_[operand].type.rank() == 0) continue;
    const Direction found =
        DirectionAt(operand, node.kind == prim::view ? IndexAt(node, at) : at, row, column);
    if (found != Direction::kUnknown) return found;
  }
  return Direction::kUnknown;
}

ProductForm NarrowOperands::FormOf(const Node& matmul) const {
  const NodeId a = matmul.operands[0], b = matmul.operands[1];
  if (matmul.type.dtype == kInt32) return ProductForm::kDots;
  if (matmul.type.dtype != kFloat32 || !(IsNarrow(a) || IsNarrow(b))) return ProductForm::kStored;
  // Attention that is spelt out runs as a chain, which takes stored operands.
  const bool is_attention =
      facts_[&matmul - graph_.nodes.data()].precedes_softmax || facts_[a].follows_softmax;
  if ((matmul.type.rank() > 2 && is_attention) || HasWindows(a) || HasWindows(b))
    return ProductForm::kStored;
  const bool b_is_along_depth = DirectionOf(b) == Direction::kAlongRows;
  if (IsNarrow(b) && b_is_along_depth) return ProductForm::kDots;
  const bool a_is_the_weight =
      IsNarrow(a) && facts_[a].is_weight && (b_is_along_depth || !facts_[b].is_weight);
  if (a_is_the_weight && matmul.type.rank() == 2 && DirectionOf(a) == Direction::kAlongColumns)
    return ProductForm::kDots;
  return IsNarrow(b) ? ProductForm::kComputedPanels : ProductForm::kStored;
}

}  // namespace tenuto::codegen
