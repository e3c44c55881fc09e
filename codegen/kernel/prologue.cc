#include "codegen/kernel/prologue.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "codegen/fusion/lowering.h"
#include "codegen/kernel/loop_transforms.h"
#include "symint/rewrite.h"

namespace tenuto::codegen {
namespace {

using symint::AtomKind;

// The longest constant period of the divisions of the loop's variable, or else any that splits it.
std::optional<LoopSplit> FindPeriod(Stage& stage, const Loop& loop) {
  std::optional<LoopSplit> best;
  ForEachExpr(stage, [&](const Expr& e) {
    ForEachAtom(e, [&](const Expr& atom) {
      if (!atom.is(AtomKind::kFloorDiv) && !atom.is(AtomKind::kMod)) return;
      const Expr& period = atom.rhs();
      if (Coefficient(atom.lhs(), loop.variable) != Expr(1) || period == loop.extent) return;
      const std::optional<Expr> outer = ExactQuotient(loop.extent, period);
      const bool is_longer = best && period.is_constant() && best->inner.is_constant() &&
                             period.constant() > best->inner.constant();
      if (outer && (!best || is_longer)) best = {*outer, period};
    });
  });
  // A period of two nibbles, say, fills no vector.
  constexpr int64_t kShortest = 32;
  while (best && best->inner.is_constant() && best->inner.constant() < kShortest) {
    const std::optional<Expr> outer = ExactQuotient(best->outer, 2);
    if (!outer) break;
    best = {*outer, best->inner * 2};
  }
  return best;
}

void SplitAtPeriods(Stage& stage) {
  while (std::ssize(stage.loops) < ir::kMaxRank) {
    const Loop last = stage.loops.back();
    const bool is_short =
        last.extent.is_constant() && last.extent.constant() <= kMaxUnrolledPrologue;
    const std::optional<LoopSplit> split =
        is_short && stage.loops.size() > 1 ? std::nullopt : FindPeriod(stage, last);
    if (!split || last.variable.is_constant()) return;
    const int64_t id = last.variable.id();
    const Loop outer = {Expr::Index(id, split->outer), split->outer};
    const Loop inner = {Expr::Index(id + 1, split->inner), split->inner};
    stage.loops.back() = outer;
    stage.loops.push_back(inner);
    const symint::Substitution halves = {
        {last.variable, (outer.variable * inner.extent) + inner.variable}};
    ForEachExpr(stage, [&](Expr& e) {
      if (ContainsKind(e, AtomKind::kIndex)) e = Substitute(e, halves, symint::Divisors::kPositive);
    });
    if (outer.extent == 1) {
      stage.loops.erase(stage.loops.end() - 2);
      return;
    }
  }
}

// The operand's own index for one in [batches, rows, columns].
ir::Dims OperandIndex(std::span<const Expr> dims, const ir::Dims& index, bool is_transposed) {
  const std::vector<Expr> in_batch = symint::Delinearize(index[0], dims.first(dims.size() - 2));
  ir::Dims at(in_batch.begin(), in_batch.end());
  at.insert(at.end(), {index[is_transposed ? 2 : 1], index[is_transposed ? 1 : 2]});
  return at;
}

}  // namespace

Prologue::Prologue(std::span<const Expr> dims, bool is_transposed)
    : dims_({symint::Product(dims.first(dims.size() - 2)), dims.end()[-2], dims.back()}),
      kernel_({.role = Kernel::Role::kPrologue, .stages = {{}}}) {
  if (is_transposed) std::swap(dims_[1], dims_[2]);
}

Prologue::Prologue(const ir::Graph& graph, const StoragePlan& storage, ir::NodeId operand,
                   DType dtype, bool is_transposed)
    : Prologue(graph[operand].type.dims, is_transposed) {
  Stage& stage = kernel_.stages[0];
  Lowering lowering(graph, storage, stage, kernel_.faults, &Lowering::Load);
  ValueId value = lowering.Read(
      operand, OperandIndex(graph[operand].type.dims, ir::Axes(dims_), is_transposed));
  if (const Value& wide = stage.values[value]; wide.dtype != dtype) {
    const bool is_widened = wide.kind == aten::to && stage.values[wide.operands[0]].dtype == dtype;
    value = is_widened ? wide.operands[0]
                       : lowering.Add({.op = Value::Op::kCompute,
                                       .dtype = dtype,
                                       .kind = aten::to,
                                       .operands = {value}});
  }
  stage.statements = {{.value = value, .dtype = dtype, .buffer = kGivenBlock}};
  Tidy(kernel_);
}

Prologue Prologue::OfPairs(const ir::Graph& graph, const StoragePlan& storage, ir::NodeId operand,
                           bool is_transposed, int paired_dim) {
  const std::span<const Expr> dims = graph[operand].type.dims;
  Prologue pairs(dims, is_transposed);
  const Expr depth = pairs.dims_[paired_dim];
  pairs.dims_[paired_dim] = FloorDiv(depth + 1, 2);
  Stage& stage = pairs.kernel_.stages[0];
  Lowering lowering(graph, storage, stage, pairs.kernel_.faults, &Lowering::Load);
  const auto compute = [&](ir::OpKind kind, decltype(Value::operands) operands) {
    return lowering.Add({Value::Op::kCompute, kInt32, kind, std::move(operands)});
  };
  const auto constant = [&](ir::Bits bits) {
    return lowering.Add({.op = Value::Op::kConstant, .dtype = kInt32, .bits = bits});
  };
  // The operand is float32, in whose upper half a bfloat16 lies.
  ir::Dims index = ir::Axes(pairs.dims_);
  Expr& step = index[paired_dim];
  step = 2 * step;
  const ValueId first = lowering.Read(operand, OperandIndex(dims, index, is_transposed));
  step = step + 1;
  const ValueId second =
      lowering.ReadOrZero(operand, OperandIndex(dims, index, is_transposed), depth - 1 - step);
  const ValueId shifted =
      compute(aten::bitwise_right_shift, {compute(prim::reinterpret, {first}), constant(16)});
  const ValueId low = compute(aten::bitwise_and, {shifted, constant(0xFFFF)});
  const ValueId pair = compute(aten::bitwise_or, {low, compute(prim::reinterpret, {second})});
  stage.statements = {{.value = pair, .dtype = kInt32, .buffer = kGivenBlock}};
  Tidy(pairs.kernel_);
  return pairs;
}

std::optional<StridedAccess> Prologue::InPlace() const {
  const std::vector<Value>& values = kernel_.stages[0].values;
  if (values.size() != 1 || values[0].op != Value::Op::kLoad) return std::nullopt;
  std::optional<StridedAccess> access =
      AsStrides(values[0].source, values[0].expr, dims_, Splitting::kBatch);
  if (!access) return std::nullopt;
  const std::vector<StridedAccess::Digit>& columns = access->axes[StridedAccess::kColumns];
  return columns.empty() || columns[0].stride == 1 ? access : std::nullopt;
}

// The addresses were simplified over the whole operand. Now they move to the block.
void Prologue::MoveToBlock(const Expr& column, const Expr& first_column) {
  const Expr row = Variable(0);
  kernel_.rows = {{row, Variable(Given::kRows)}};
  const ir::Dims axes = ir::Axes(dims_);
  const ir::Dims in_block = {Variable(Given::kBatch), Variable(Given::kFirstRow) + row,
                             first_column + column};
  symint::Substitution substitution;
  for (size_t d = 0; d < axes.size(); ++d) {
    if (!axes[d].is_constant()) substitution.emplace(axes[d], in_block[d]);
  }
  Stage& stage = kernel_.stages[0];
  ForEachExpr(stage, [&](Expr& e) {
    if (ContainsKind(e, AtomKind::kIndex))
      e = Substitute(e, substitution, symint::Divisors::kPositive);
  });
  stage.statements[0].address = (row * Variable(Given::kRowStride)) + column;
}

Kernel Prologue::ForWholeRows() && {
  Stage& stage = kernel_.stages[0];
  MoveToBlock(Expr::Index(kFirstInnerId, dims_[2]), 0);
  stage.loops = LoopsOver({&dims_[2], 1}, kFirstInnerId);
  kernel_.lanes_span_rows = false;
  if (!stage.loops.empty()) SplitAtPeriods(stage);
  return std::move(kernel_);
}

Kernel Prologue::ForAnyBlock() && {
  const Expr column = Variable(1);
  MoveToBlock(column, Variable(Given::kFirstColumn));
  kernel_.rows.push_back({column, Variable(Given::kColumns)});
  return std::move(kernel_);
}

Kernel Prologue::ToBuffer(StorageId buffer) {
  const Expr batch = ir::Axes(dims_)[0];
  const auto varies = [&](const Value& value) { return Contains(value.expr, batch); };
  if (!batch.is_constant() && std::ranges::none_of(stage().values, varies)) dims_[0] = 1;
  kernel_.role = Kernel::Role::kAlone;
  kernel_.rows = LoopsOver(dims_, 0);
  kernel_.stages[0].statements[0].buffer = buffer;
  kernel_.stages[0].statements[0].address = symint::Linearize(ir::Axes(dims_), dims_);
  Tidy(kernel_);
  return kernel_;
}

std::optional<Kernel> AsRowProduct(const Kernel& prologue) {
  const Stage& stage = prologue.stages[0];
  // Such a block is whole vectors on any target, and no chunk of a sum ends inside it.
  const auto is_regular = [](const Expr& block) {
    constexpr int64_t kMostLanes = 16;
    return block.is_constant() && std::has_single_bit<uint64_t>(block.constant()) &&
           block.constant() >= kMostLanes && block.constant() <= kMaxUnrolledPrologue;
  };
  const bool fits =
      stage.loops.size() == 1 || (stage.loops.size() == 2 && is_regular(stage.loops[1].extent));
  if (!fits || stage.statements[0].dtype != kFloat32) return std::nullopt;
  Kernel product = prologue;
  product.role = Kernel::Role::kRowProduct;
  product.stages[0].statements[0].address =
      Substitute(stage.statements[0].address, {{Variable(Given::kRowStride), 0}});
  return product;
}

}  // namespace tenuto::codegen
