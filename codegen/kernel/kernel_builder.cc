#include "codegen/kernel/kernel_builder.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "codegen/fusion/lowering.h"
#include "codegen/kernel/loop_transforms.h"
#include "ir/passes/graph_builder.h"
#include "symint/rewrite.h"

namespace tenuto::codegen {
namespace {

using ir::Dims;
using ir::Node;
using ir::NodeId;
using ir::OpClass;
using symint::Linearize;

ir::OpKind Combiner(ir::OpKind kind) {
  if (kind == aten::sum || kind == aten::cumsum) return aten::add;
  if (kind == aten::prod || kind == aten::cumprod) return aten::mul;
  return kind == aten::amax || kind == aten::any ? aten::maximum : aten::minimum;
}

DType Accumulator(const Node& node) {
  const DType dtype = node.type.dtype;
  const ir::OpKind combine = Combiner(node.kind);
  if (!ir::IsFloat(dtype) || (combine != aten::add && combine != aten::mul)) return dtype;
  return node.kind.is(OpClass::kScan) && ir::IsHalf(dtype) ? kFloat32 : kFloat64;
}

// A tensor's axes, some of them rows and the others a stage's loops.
struct Placement {
  Dims at;
  std::vector<Loop> inner_loops;
  AxisList inner_axes;
};

Placement Place(const Dims& domain, const AxisList& row_axes, std::span<const Loop> rows) {
  Placement placement = {.at = Dims(domain.size())};
  for (int32_t axis = 0; axis < std::ssize(domain); ++axis) {
    const auto row = std::ranges::find(row_axes, axis);
    if (row != row_axes.end()) {
      placement.at[axis] = rows[row - row_axes.begin()].variable;
    } else if (domain[axis] != 1) {
      placement.at[axis] =
          Expr::Index(kFirstInnerId + std::ssize(placement.inner_loops), domain[axis]);
      placement.inner_loops.push_back({placement.at[axis], domain[axis]});
      placement.inner_axes.push_back(axis);
    }
  }
  return placement;
}

Statement Store(ValueId value, DType dtype, StorageId buffer, Expr address) {
  return {.value = value, .dtype = dtype, .buffer = buffer, .address = std::move(address)};
}

bool Moves(const Expr& e, const Dims& axes) {
  return std::ranges::any_of(
      axes, [&](const Expr& axis) { return !axis.is_constant() && Contains(e, axis); });
}

// Whether each address either stays the same along the axes, or moves just as `position` does.
bool MovesOnlyWith(Stage& stage, const Dims& axes, const Expr& position) {
  bool follows = true;
  ForEachExpr(stage, [&](Expr& e) { follows &= !Moves(e, axes) || !Moves(e - position, axes); });
  return follows;
}

Kernel Tidied(Kernel kernel) {
  Tidy(kernel);
  return kernel;
}

}  // namespace

// A member that only its own kernel reads needs no tensor in memory. The same stage takes its value
// directly; a later one finds it in a register of the row, or in a buffer of one row.
class KernelBuilder::RowKernel {
 public:
  RowKernel(KernelBuilder& builder, const Group& group)
      : builder_(builder), graph_(builder.graph_), group_(group) {
    kernel_.rows = LoopsOver(group.row_extents, 0);
    kernel_.lanes_span_rows = group.lanes_span_rows;
    for (const Member& member : group.members) Assign(member);
  }

  Kernel Build() {
    std::optional<Lowering> lowering;
    size_t lowered = kernel_.stages.size();
    for (const Member& member : group_.members) {
      Home& home = homes_.at(member.node);
      if (std::exchange(lowered, home.stage) != home.stage) {
        lowering.emplace(
            graph_, builder_.storage_, kernel_.stages[home.stage], kernel_.faults,
            [this, &lowered](Lowering& self, const Access& a) { return Load(self, a, lowered); });
      }
      Emit(member.node, home, lowering.value());
    }
    return std::move(kernel_);
  }

 private:
  struct Home {
    Placement placement;
    size_t stage = 0;
    bool is_read_later = false;
    ValueId value = kNone;
    int32_t row_register = kNone;
  };

  bool IsPerRow(NodeId id, const Home& home) const {
    return graph_[id].kind.is(OpClass::kReduction) || home.placement.inner_loops.empty();
  }

  // A member shares the last stage if it has the same loops and reads it only where it stands.
  void Assign(const Member& member) {
    const Node& node = graph_[member.node];
    const Dims& domain = Domain(graph_, member.node);
    Home home = {Place(domain, member.row_axes, kernel_.rows)};
    const bool is_serial = node.kind.is(OpClass::kScan);
    bool shares = !kernel_.stages.empty() && !is_serial && !kernel_.stages.back().is_serial &&
                  std::ranges::equal(kernel_.stages.back().loops, home.placement.inner_loops, {},
                                     &Loop::extent, &Loop::extent);
    for (const Access& access : member.accesses) {
      const auto source = homes_.find(access.node);
      if (!shares || source == homes_.end() || source->second.stage + 1 != kernel_.stages.size())
        continue;
      const Node as_view = {.type = {.dims = domain}, .index = access.index};
      shares = !graph_[access.node].kind.is(OpClass::kReduction) &&
               IndexAt(as_view, home.placement.at) == source->second.placement.at;
    }
    if (!shares)
      kernel_.stages.push_back({.loops = home.placement.inner_loops, .is_serial = is_serial});
    home.stage = kernel_.stages.size() - 1;
    for (const Access& access : member.accesses) {
      const auto source = homes_.find(access.node);
      if (source != homes_.end() && source->second.stage != home.stage)
        source->second.is_read_later = true;
    }
    homes_.emplace(member.node, std::move(home));
  }

  void Emit(NodeId id, Home& home, Lowering& lowering) {
    const Node& node = graph_[id];
    const Dims& at = home.placement.at;
    Statement statement = {.dtype = node.type.dtype};
    Dims index = at;
    if (node.kind.is(OpClass::kReduction) || node.kind.is(OpClass::kScan)) {
      statement.op = node.kind.is(OpClass::kScan) ? Statement::Op::kScan : Statement::Op::kReduce;
      statement.value = lowering.Read(node.operands[0], at);
      statement.combine = Combiner(node.kind);
      statement.accumulator = Accumulator(node);
    } else {
      statement.value = home.value = lowering.Compute(id, at);
    }
    if (statement.op == Statement::Op::kReduce) {
      index = Dims(node.type.rank());
      for (int32_t axis = 0; axis < std::ssize(at); ++axis) {
        if (!IsReduced(node, axis)) index[ResultDim(node, axis)] = at[axis];
      }
    }

    const bool is_per_row = IsPerRow(id, home);
    if (home.is_read_later && is_per_row) statement.row_register = home.row_register = registers_++;
    if (home.is_read_later && !is_per_row && !builder_.escapes_[id] && !kernel_.lanes_span_rows) {
      statement.is_private = builder_.storage_.target().is_gpu();
      if (!statement.is_private)
        builder_.row_buffers_.emplace(id, PerThread(TripCount(home.placement.inner_loops)));
    }
    if (builder_.escapes_[id] || (home.is_read_later && !is_per_row)) {
      statement.buffer = id;
      statement.address = Address(id, home, index);
    }
    if (statement.buffer != kNone || statement.row_register != kNone) {
      kernel_.stages[home.stage].statements.push_back(std::move(statement));
    }
  }

  Expr Address(NodeId id, const Home& home, const Dims& index) const {
    const auto row = builder_.row_buffers_.find(id);
    if (row == builder_.row_buffers_.end()) return builder_.storage_.layouts().Address(id, index);
    Dims inner_index, inner_dims;
    for (const int32_t axis : home.placement.inner_axes) {
      inner_index.push_back(index[axis]);
      inner_dims.push_back(graph_[id].type.dims[axis]);
    }
    return (Variable(Given::kThread) * row->second) + Linearize(inner_index, inner_dims);
  }

  ValueId Load(Lowering& lowering, const Access& access, size_t stage) const {
    const auto found = homes_.find(access.node);
    if (found == homes_.end()) return lowering.Load(access);
    const Home& home = found->second;
    const DType dtype = graph_[access.node].type.dtype;
    if (home.stage == stage) return home.value;
    if (home.row_register != kNone) {
      return lowering.Add(
          {.op = Value::Op::kRowValue, .dtype = dtype, .source = home.row_register});
    }
    return lowering.Add({.op = Value::Op::kLoad,
                         .dtype = dtype,
                         .expr = Address(access.node, home, access.index),
                         .source = access.node,
                         .predicate = access.predicate});
  }

  KernelBuilder& builder_;
  const ir::Graph& graph_;
  const Group& group_;
  Kernel kernel_;
  absl::flat_hash_map<NodeId, Home> homes_;
  int32_t registers_ = 0;
};

Expr PerThread(const Expr& elements) {
  constexpr int64_t kAlignment = 128;
  return FloorDiv(elements + kAlignment - 1, kAlignment) * kAlignment;
}

KernelBuilder::KernelBuilder(const ir::Graph& graph, const StoragePlan& storage,
                             const std::vector<Group>& groups)
    : graph_(graph), storage_(storage), escapes_(graph.size()) {
  std::vector<const Group*> group_of(graph.size());
  for (const Group& group : groups) {
    for (const Member& member : group.members) {
      group_of[member.node] = &group;
      for (const NodeId read : member.reads) {
        if (group_of[read] != &group) escapes_[read] = true;
      }
    }
  }
  for (const NodeId output : graph.outputs) escapes_[storage.StorageOf(output)] = true;
}

Lowering KernelBuilder::PlainLowering(Kernel& kernel) const {
  return {graph_, storage_, kernel.stages.emplace_back(), kernel.faults, &Lowering::Load};
}

Kernel KernelBuilder::Loops(const Group& group) { return Tidied(RowKernel(*this, group).Build()); }

Kernel KernelBuilder::Epilogue(const Group& group) const {
  const NodeId product = group.members[0].node;
  const Node& matmul = graph_[product];
  const Layouts& layouts = storage_.layouts();
  const Expr row = Variable(0), column = Variable(1);
  Kernel kernel = {.rows = {{row, Variable(Given::kRows)}, {column, Variable(Given::kColumns)}},
                   .role = Kernel::Role::kEpilogue};
  Stage& stage = kernel.stages.emplace_back();
  absl::flat_hash_map<NodeId, ValueId> values;
  Lowering lowering(graph_, storage_, stage, kernel.faults,
                    [&](Lowering& self, const Access& access) {
                      const auto found = values.find(access.node);
                      return found != values.end() ? found->second : self.Load(access);
                    });
  for (const Member& member : group.members) {
    const Node& node = graph_[member.node];
    const Dims at = EpilogueIndex(graph_, layouts, product, member.node);
    const ValueId value =
        &node == &matmul
            ? lowering.Add(
                  {.op = Value::Op::kLoad, .dtype = node.type.dtype, .source = kGivenBlock})
            : lowering.Compute(member.node, at);
    values.emplace(member.node, value);
    if (!escapes_[member.node]) continue;
    stage.statements.push_back(
        Store(value, node.type.dtype, member.node, layouts.Address(member.node, at)));
  }

  // The addresses were simplified over the whole product. Now they move to the block.
  const Dims sizes = ProductSizes(matmul, layouts.HasChannelsLast(product));
  const Dims axes = ir::Axes(sizes);
  const Dims in_block = {Variable(Given::kBatch), Variable(Given::kFirstRow) + row,
                         Variable(Given::kFirstColumn) + column};
  symint::Substitution substitution;
  for (size_t d = 0; d < axes.size(); ++d) {
    if (!axes[d].is_constant()) substitution.emplace(axes[d], in_block[d]);
  }
  const Expr position = Linearize(axes, sizes);
  const Expr position_in_block = Linearize(in_block, sizes);
  kernel.is_flat = MovesOnlyWith(stage, axes, position);
  ForEachExpr(stage, [&](Expr& e) {
    // A run goes on along an axis of size 1 too, which has no variable to replace.
    e = kernel.is_flat && Moves(e, axes) ? e - position + position_in_block
                                         : Substitute(e, substitution);
  });
  stage.values[0].expr = (row * Variable(Given::kRowStride)) + column;
  return Tidied(std::move(kernel));
}

Kernel KernelBuilder::CatPieces(NodeId cat, std::span<const Piece> pieces) const {
  const Dims& dims = graph_[pieces[0].node].type.dims;
  Kernel kernel = {.rows = LoopsOver(dims, 0)};
  Lowering lowering = PlainLowering(kernel);
  for (const Piece& piece : pieces) {
    Dims at = ir::Axes(dims);
    const ValueId value = lowering.Read(piece.node, at);
    Expr& joined = at[graph_[cat].attrs.dim()];
    joined = joined + piece.offset;
    kernel.stages[0].statements.push_back(
        Store(value, graph_[cat].type.dtype, cat, storage_.layouts().Address(cat, at)));
  }
  return Tidied(std::move(kernel));
}

Kernel KernelBuilder::Interior(NodeId id) const {
  const Node& pad = graph_[id];
  const Dims& dims = graph_[pad.operands[0]].type.dims;
  Kernel kernel = {.rows = LoopsOver(dims, 0)};
  Dims at = ir::Axes(dims);
  const ValueId value = PlainLowering(kernel).Read(pad.operands[0], at);
  for (size_t i = 0; const int32_t dim : pad.attrs.dims())
    at[dim] = at[dim] + storage_.layouts().MarginOf(id, i++);
  kernel.stages[0].statements = {
      Store(value, pad.type.dtype, id, storage_.layouts().AddressInRoom(id, at))};
  return Tidied(std::move(kernel));
}

Kernel KernelBuilder::Border(NodeId id, size_t number) const {
  const Node& pad = graph_[id];
  const int32_t dim = pad.attrs.dims()[number];
  const Expr before = storage_.layouts().MarginOf(id, number);
  const Expr& inside = graph_[pad.operands[0]].type.dims[dim];
  Dims dims = storage_.layouts().RoomOf(id);
  dims[dim] = dims[dim] - inside;
  Kernel kernel = {.rows = LoopsOver(dims, 0)};
  Dims at = ir::Axes(dims);
  at[dim] = at[dim] + (inside * Min(Max(at[dim] + 1 - before, 0), 1));
  const ValueId fill = PlainLowering(kernel).Read(pad.operands[1], {});
  kernel.stages[0].statements = {
      Store(fill, pad.type.dtype, id, storage_.layouts().AddressInRoom(id, at))};
  return Tidied(std::move(kernel));
}

Kernel KernelBuilder::Assign(NodeId id) const {
  const Node& node = graph_[id];
  const Dims at = ir::Axes(Domain(graph_, id));
  Kernel kernel = {.rows = LoopsOver(Domain(graph_, id), 0)};
  Lowering lowering = PlainLowering(kernel);
  const Expr position = lowering.AssignedPosition(id, at);
  const ValueId value = lowering.Read(node.operands[2], at);
  kernel.stages[0].statements = {Store(value, node.type.dtype, id, position)};
  return Tidied(std::move(kernel));
}

// Axes that pass straight through never meet in one element, so they are the rows.
Kernel KernelBuilder::Scatter(NodeId id) const {
  const Node& node = graph_[id];
  const ir::IndexingAttrs indexing = node.attrs.scatter();
  const Dims& domain = Domain(graph_, id);
  AxisList row_axes;
  Kernel kernel = {.lanes_span_rows = false};
  for (int32_t axis = 0; axis < std::ssize(domain); ++axis) {
    if (domain[axis] == 1) continue;
    kernel.lanes_span_rows = std::ranges::count(indexing.axes, axis) > 0;
    if (!kernel.lanes_span_rows) continue;
    kernel.rows.push_back({Expr::Index(std::ssize(row_axes), domain[axis]), domain[axis]});
    row_axes.push_back(axis);
  }
  const Placement placement = Place(domain, row_axes, kernel.rows);
  Lowering lowering = PlainLowering(kernel);
  const Lowering::IndexedAccess target = lowering.Indexed(id, placement.at);
  Statement statement = Store(lowering.Read(node.operands[1], placement.at), node.type.dtype, id,
                              Linearize(target.index, node.type.dims));
  statement.predicate = target.predicate;
  if (indexing.combine != ir::Combine::kReplace) {
    statement.op = Statement::Op::kUpdate;
    statement.combine = ir::CombiningOp(indexing.combine);
    statement.accumulator = node.type.dtype;
  }
  Stage& stage = kernel.stages[0];
  stage.loops = placement.inner_loops;
  stage.is_serial = true;
  stage.statements = {statement};
  return Tidied(std::move(kernel));
}

}  // namespace tenuto::codegen
