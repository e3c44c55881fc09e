#include "codegen/kernel/narrow_loops.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "codegen/kernel/loop_order.h"
#include "codegen/kernel/loop_transforms.h"
#include "symint/rewrite.h"

namespace tenuto::codegen {
namespace {

using Op = Value::Op;

constexpr size_t kMaxValues = 512;

// A reduction over dimensions of size 1 has no loop either, but must not take the rows for one.
bool IsPointwise(const Kernel& kernel) {
  const auto reduces = [](const Statement& s) { return s.op == Statement::Op::kReduce; };
  return kernel.lanes_span_rows && kernel.stages.size() == 1 && kernel.stages[0].loops.empty() &&
         std::ranges::none_of(kernel.stages[0].statements, reduces);
}

// Whether each lane has a reduction of its own, down one loop.
bool ReducesInEachLane(const Kernel& kernel) {
  const auto reduces = [](const Statement& s) { return s.op == Statement::Op::kReduce; };
  return kernel.lanes_span_rows && kernel.stages.size() == 1 &&
         kernel.stages[0].loops.size() == 1 &&
         std::ranges::all_of(kernel.stages[0].statements, reduces);
}

// Writes all the iterations of all the stages as one stage with no loops.
class Unroller {
 public:
  // `row` is the loop that will get the lanes. With none, the lanes stay where they are.
  Unroller(std::optional<Expr> row, int64_t narrow) : row_(std::move(row)), narrow_(narrow) {}

  bool Add(const Stage& stage, const std::optional<Loop>& loop) {
    if (loop && !(loop->extent.is_constant() && loop->extent.constant() >= 1 &&
                  loop->extent.constant() <= narrow_)) {
      return false;
    }
    std::vector<Iteration> iterations(loop ? loop->extent.constant() : 1);
    // Gathering from rows that lie far apart beats only a loop that leaves nearly all lanes idle.
    const bool may_gather = !row_ || std::ssize(iterations) <= 2;
    for (int64_t i = 0; Iteration& iteration : iterations) {
      if (loop) iteration.substitution = {{loop->variable, i++}};
      for (const Value& value : stage.values) {
        const ValueId copy = Copy(value, iteration, may_gather);
        if (copy == kNone) return false;
        iteration.values.push_back(copy);
      }
    }
    return result_.values.size() <= kMaxValues &&
           std::ranges::all_of(stage.statements, [&](const Statement& statement) {
             return Copy(statement, iterations);
           });
  }

  Stage Finish() { return std::move(result_); }

 private:
  struct Iteration {
    symint::Substitution substitution;
    std::vector<ValueId> values;

    Expr At(const Expr& e) const {
      symint::Substitution renamed = substitution;
      ForEachAtom(e, [&](const Expr& atom) {
        if (!atom.is(symint::AtomKind::kIndex) || atom.id() < kFirstIndirectId) return;
        renamed[atom] =
            Expr::Index(kFirstIndirectId + values[atom.id() - kFirstIndirectId], atom.lhs());
      });
      return Substitute(e, renamed, symint::Divisors::kPositive);
    }
  };

  ValueId Number(Value value) {
    const auto [entry, is_new] = numbering_.try_emplace(value, std::ssize(result_.values));
    if (is_new) result_.values.push_back(std::move(value));
    return entry->second;
  }
  ValueId Compute(ir::OpKind kind, DType dtype, decltype(Value::operands) operands) {
    return Number(
        {.op = Op::kCompute, .dtype = dtype, .kind = kind, .operands = std::move(operands)});
  }
  ValueId Constant(ir::Bits bits, DType dtype) {
    return Number({.op = Op::kConstant, .dtype = dtype, .bits = bits});
  }
  ValueId Cast(ValueId value, DType dtype) {
    return result_.values[value].dtype == dtype ? value : Compute(aten::to, dtype, {value});
  }

  std::optional<int64_t> RowStride(const Expr& address) const {
    const std::optional<Expr> stride = row_ ? Coefficient(address, *row_) : std::nullopt;
    return stride && stride->is_constant() ? std::optional(stride->constant()) : std::nullopt;
  }

  ValueId Copy(Value value, const Iteration& iteration, bool may_gather) {
    if (value.op == Op::kRowValue) return row_registers_.at(value.source);
    if (value.op == Op::kSearch) return kNone;
    if (value.predicate != kNone) value.predicate = iteration.values[value.predicate];
    for (ValueId& operand : value.operands) operand = iteration.values[operand];
    value.expr = iteration.At(value.expr);
    if (value.op != Op::kLoad) return Number(std::move(value));
    if (const auto buffer = stored_.find(value.source); buffer != stored_.end()) {
      const auto found = buffer->second.find(value.expr);
      return found != buffer->second.end() ? found->second : kNone;
    }
    const std::optional<int64_t> stride = RowStride(value.expr);
    return may_gather || (stride && std::abs(*stride) <= narrow_) ? Number(std::move(value))
                                                                  : kNone;
  }

  bool Copy(const Statement& statement, const std::vector<Iteration>& iterations) {
    std::vector<ValueId> values;
    values.reserve(iterations.size());
    for (const Iteration& iteration : iterations)
      values.push_back(iteration.values[statement.value]);
    if (statement.op == Statement::Op::kReduce) values = {Reduce(statement, values)};
    if (statement.row_register != kNone) row_registers_[statement.row_register] = values[0];
    if (statement.buffer == kNone) return true;

    // A thread's buffer of one row is not needed, and the others must be filled with no gaps.
    const bool is_kept = !Contains(statement.address, Variable(Given::kThread));
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      const Expr address = iterations[i].At(statement.address);
      stored_[statement.buffer][address] = values[i];
      if (!is_kept) continue;
      if (row_ && (RowStride(address) != std::ssize(values) ||
                   address != iterations[0].At(statement.address) + i)) {
        return false;
      }
      result_.statements.push_back({.value = values[i],
                                    .dtype = statement.dtype,
                                    .buffer = statement.buffer,
                                    .address = address});
    }
    return true;
  }

  // In the order that the loop had. Lanes are folded, each half onto the one before it, and one
  // lane takes its terms in turn.
  ValueId Reduce(const Statement& statement, std::vector<ValueId> terms) {
    const DType wide = statement.accumulator;
    for (ValueId& term : terms) term = Cast(term, wide);
    for (size_t half = row_ ? narrow_ / 2 : 0; half > 0; half /= 2) {
      for (size_t i = half; i < terms.size(); ++i) {
        terms[i - half] = Compute(statement.combine, wide, {terms[i - half], terms[i]});
      }
      terms.resize(std::min(terms.size(), half));
    }
    ValueId total = terms[0];
    for (size_t i = 1; i < terms.size(); ++i)
      total = Compute(statement.combine, wide, {total, terms[i]});
    if (ir::IsFloat(wide) && statement.combine == aten::add) {
      total = Compute(aten::add, wide, {total, Constant(0, wide)});  // a sum is never -0
    } else if (ir::IsFloat(wide) && statement.combine != aten::mul) {
      const ValueId nan =
          Constant(ir::FromDouble(std::numeric_limits<double>::quiet_NaN(), wide), wide);
      total = Compute(aten::where, wide, {Compute(aten::ne, kBool, {total, total}), nan, total});
    }
    return Cast(total, statement.dtype);
  }

  std::optional<Expr> row_;
  int64_t narrow_;
  Stage result_;
  absl::flat_hash_map<Value, ValueId> numbering_;
  absl::flat_hash_map<int32_t, ValueId> row_registers_;
  absl::flat_hash_map<StorageId, absl::flat_hash_map<Expr, ValueId>> stored_;
};

}  // namespace

std::optional<Expr> LaneExtent(const Kernel& kernel) {
  std::optional<Expr> extent;
  if (IsPointwise(kernel) && kernel.rows.size() > 1) {
    extent = kernel.rows.back().extent;
    if (!extent->is_constant() && !TransposedLoads(kernel).empty())
      extent = Min(*extent, kernel.rows.end()[-2].extent);
  }
  if (ReducesInEachLane(kernel) && kernel.rows.size() > 1)
    extent = Max(kernel.rows.back().extent, kernel.stages[0].loops[0].extent);
  for (const Stage& stage : kernel.stages) {
    if (stage.is_serial || stage.loops.size() > 1) return std::nullopt;
    if (!kernel.lanes_span_rows && !stage.loops.empty()) extent = stage.loops[0].extent;
  }
  const bool is_fixed = extent && !ContainsKind(*extent, symint::AtomKind::kIndex);
  return is_fixed && !kernel.rows.empty() ? extent : std::nullopt;
}

std::optional<Kernel> UnrollNarrowLoops(const Kernel& kernel, const Target& target) {
  const int64_t narrow = target.tuning.narrow_extent;
  if (!LaneExtent(kernel)) return std::nullopt;
  Kernel unrolled = {.rows = kernel.rows, .faults = kernel.faults};
  if (ReducesInEachLane(kernel)) {
    Unroller in_lanes(std::nullopt, narrow);
    if (!in_lanes.Add(kernel.stages[0], kernel.stages[0].loops[0])) return std::nullopt;
    unrolled.stages = {in_lanes.Finish()};
    return UnrollNarrowLoops(unrolled, target);
  }
  if (IsPointwise(kernel)) unrolled.rows.pop_back();
  const Loop& lanes = unrolled.rows.back();
  if (lanes.extent.is_constant() && lanes.extent.constant() <= 2 * narrow) return std::nullopt;

  Unroller unroller(lanes.variable, narrow);
  for (const Stage& stage : kernel.stages) {
    std::optional<Loop> loop;
    if (!stage.loops.empty()) loop = stage.loops[0];
    if (IsPointwise(kernel)) loop = kernel.rows.back();
    if (!unroller.Add(stage, loop)) return std::nullopt;
  }
  unrolled.stages = {unroller.Finish()};
  Tidy(unrolled);
  return unrolled;
}

}  // namespace tenuto::codegen
