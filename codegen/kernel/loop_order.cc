#include "codegen/kernel/loop_order.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "codegen/kernel/loop_transforms.h"
#include "symint/compare.h"
#include "symint/rewrite.h"

namespace tenuto::codegen {
namespace {

// Up to this stride, a load takes in the gaps and picks its lanes.
constexpr int64_t kNearStride = 4;
// Scattered stores cost far more than gathered loads.
constexpr int kStoreWeight = 64;
// Rows that an index chooses count for more than the loads of that index, which every lane shares.
constexpr int kIndexedWeight = 4;
constexpr int kInLoopWeight = 1024;

bool IsContiguous(const Expr& address, const Expr& variable) {
  const std::optional<Expr> stride = Coefficient(address, variable);
  return stride == Expr(1) || stride == Expr(-1);
}

int Contiguity(std::span<const Stage> stages, const Expr& variable) {
  int score = 0;
  for (const Stage& stage : stages) {
    const int weight = stage.loops.empty() ? 1 : kInLoopWeight;
    for (const Value& value : stage.values) {
      if (value.op == Value::Op::kLoad && IsContiguous(value.expr, variable))
        score += weight * (IsIndirect(value.expr) ? kIndexedWeight : 1);
    }
    for (const Statement& statement : stage.statements) {
      if (statement.buffer == kNone || !IsContiguous(statement.address, variable)) continue;
      score += statement.op == Statement::Op::kReduce ? 1 : kStoreWeight * weight;
    }
  }
  return score;
}

// Moves the loop with the highest score to the end. Returns whether that was another than the last.
bool PutBestLast(std::span<Loop> loops, const auto& score) {
  if (loops.size() < 2) return false;
  size_t best = loops.size() - 1;
  int highest = score(loops[best].variable);
  for (size_t i = best; i-- > 0;) {
    const int own = score(loops[i].variable);
    if (own <= highest) continue;
    highest = own;
    best = i;
  }
  std::ranges::rotate(loops.subspan(best), loops.subspan(best).begin() + 1);
  return best + 1 < loops.size();
}

// Tidy expects the ids of the rows to ascend.
void RenumberRows(Kernel& kernel) {
  symint::Substitution renamed;
  for (int64_t id = 0; Loop& row : kernel.rows) {
    row.variable = renamed[row.variable] = Expr::Index(id++, row.extent);
  }
  ForEachExpr(kernel, [&](Expr& e) {
    if (ContainsKind(e, symint::AtomKind::kIndex))
      e = Substitute(e, renamed, symint::Divisors::kPositive);
  });
}

bool IsPointwise(const Kernel& kernel) {
  return kernel.role == Kernel::Role::kAlone && kernel.lanes_span_rows && kernel.rows.size() > 1 &&
         kernel.stages.size() == 1 && kernel.stages[0].loops.empty();
}

// Whether a step of `variable` is known to move the address by a few elements at most.
bool IsNear(const Expr& address, const Expr& variable) {
  const std::optional<Expr> stride = Coefficient(address, variable);
  return stride && stride->is_constant() && std::abs(stride->constant()) <= kNearStride;
}

bool IsFarApart(const Value& value, const Expr& lane) {
  if (value.op != Value::Op::kLoad || IsIndirect(value.expr)) return false;
  return Coefficient(value.expr, lane) && !IsNear(value.expr, lane);
}

bool IsTransposed(const Value& value, const Expr& lane, const Expr& other) {
  return IsFarApart(value, lane) && value.predicate == kNone &&
         Coefficient(value.expr, other) == Expr(1);
}

bool Writes(const Kernel& kernel, StorageId buffer) {
  return std::ranges::any_of(kernel.stages, [&](const Stage& stage) {
    return std::ranges::count(stage.statements, buffer, &Statement::buffer) > 0;
  });
}

// How many loads fewer the kernel would gather if its lanes took that row loop.
int GathersSaved(const Kernel& kernel, const Expr& other) {
  const std::vector<ValueId> in_squares = TransposedLoads(kernel);
  int saved = -static_cast<int>(in_squares.size());
  for (const Value& value : kernel.stages[0].values) {
    if (value.op != Value::Op::kLoad || IsIndirect(value.expr)) continue;
    const auto moves = [&](const Loop& row) { return Contains(value.expr, row.variable); };
    if (!IsNear(value.expr, kernel.rows.back().variable)) {
      saved += IsContiguous(value.expr, other) ? 1 : 0;
    } else if (!IsNear(value.expr, other) && std::ranges::count_if(kernel.rows, moves) > 1) {
      --saved;  // the others, such as weights, go in a table
    }
  }
  return saved;
}

// The least that can be proved, if it is small enough for a table.
std::optional<int64_t> SmallUpperBound(const Expr& e) {
  constexpr int kLimit = 512;
  const auto may_exceed = [&](int bound) { return LessEqual(e, bound) != symint::Truth::kTrue; };
  if (may_exceed(kLimit)) return std::nullopt;
  const auto bounds = std::views::iota(-kLimit, kLimit + 1);
  return *std::ranges::partition_point(bounds, may_exceed);
}

}  // namespace

void OrderLoops(Kernel& kernel) {
  if (!kernel.lanes_span_rows) {
    bool has_moved = false;
    for (Stage& stage : kernel.stages) {
      const auto score = [&](const Expr& variable) { return Contiguity({&stage, 1}, variable); };
      has_moved |= !stage.is_serial && PutBestLast(stage.loops, score);
    }
    if (has_moved) Tidy(kernel);
    return;
  }
  if (PutBestLast(kernel.rows, [&](const Expr& row) { return Contiguity(kernel.stages, row); })) {
    RenumberRows(kernel);
    Tidy(kernel);
  }
  if (!IsPointwise(kernel)) return;
  const auto transposed_loads = [&](const Expr& row) {
    return static_cast<int>(std::ranges::count_if(kernel.stages[0].values, [&](const Value& value) {
      return IsTransposed(value, kernel.rows.back().variable, row);
    }));
  };
  if (PutBestLast(std::span(kernel.rows).first(kernel.rows.size() - 1), transposed_loads))
    RenumberRows(kernel);
}

std::vector<ValueId> TransposedLoads(const Kernel& kernel) {
  // Each takes a square of shuffles to compile.
  constexpr size_t kMost = 4;
  std::vector<ValueId> loads;
  if (!IsPointwise(kernel)) return loads;
  for (ValueId id = 0; const Value& value : kernel.stages[0].values) {
    if (IsTransposed(value, kernel.rows.back().variable, kernel.rows.end()[-2].variable) &&
        loads.size() < kMost) {
      loads.push_back(id);
    }
    ++id;
  }
  return loads;
}

void KeepColumnsInRegisters(Kernel& kernel) {
  constexpr int kFewestLoads = 4;
  if (!IsPointwise(kernel) || !TransposedLoads(kernel).empty()) return;
  const Expr &lane = kernel.rows.back().variable, &line = kernel.rows.end()[-2].variable;
  const std::vector<Value>& values = kernel.stages[0].values;
  // Only a stencil: its lines read the same memory again, so the walk across it costs little.
  const auto is_shifted = [&](const Value& load) {
    return load.op == Value::Op::kLoad && Contains(load.expr, line) &&
           std::ranges::count(values, load.source, &Value::source) >= kFewestLoads;
  };
  const auto stays = [&](const Value& load) {
    return load.op == Value::Op::kLoad && Contains(load.expr, lane) && !Contains(load.expr, line);
  };
  if (std::ranges::count_if(values, stays) < kFewestLoads ||
      std::ranges::none_of(values, is_shifted))
    return;
  kernel.stages[0].loops = {kernel.rows.end()[-2]};
  kernel.rows.erase(kernel.rows.end() - 2);
}

std::optional<Table> Tabulate(Kernel& kernel, StorageId id,
                              absl::FunctionRef<Expr(StorageId)> elements_of) {
  constexpr int64_t kMostLinesPerLoad = 8;
  if (!kernel.lanes_span_rows || kernel.rows.size() < 2) return std::nullopt;
  const auto [lane, extent] = kernel.rows.back();
  const auto offset_of = [&](const Value& load) { return Substitute(load.expr, {{lane, 0}}); };
  const Expr other_rows = TripCount(std::span(kernel.rows).first(kernel.rows.size() - 1));
  std::vector<Value*> loads;
  Expr stride;
  int64_t lowest = INT64_MAX, highest = INT64_MIN, read = 0;
  for (Stage& stage : kernel.stages) {
    const Expr steps = TripCount(stage.loops);
    if (!steps.is_constant() || steps == 0) continue;
    for (Value& value : stage.values) {
      if (!IsFarApart(value, lane) || Writes(kernel, value.source) ||
          elements_of(value.source) == 0)
        continue;
      const Expr own = Coefficient(value.expr, lane).value_or(0);
      const std::optional<int64_t> below = SmallUpperBound(-offset_of(value));
      const std::optional<int64_t> high = below ? SmallUpperBound(offset_of(value)) : std::nullopt;
      if (loads.empty()) stride = own;
      if (!below || !high || own != stride || (!loads.empty() && value.source != loads[0]->source))
        continue;
      loads.push_back(&value);
      lowest = std::min(lowest, -*below);
      highest = std::max(highest, *high);
      read += steps.constant();
    }
  }
  if (loads.empty()) return std::nullopt;
  const int64_t lines = highest - lowest + 1;
  const bool is_reused = !other_rows.is_constant() || other_rows.constant() > 2 * lines / read;
  if (!is_reused || lines / kMostLinesPerLoad > read) return std::nullopt;

  const DType dtype = loads[0]->dtype;
  const StorageId source = loads[0]->source;
  const Expr line = Expr::Index(0, lines), column = Expr::Index(1, extent);
  // The table may have places that no load reaches, or that a predicate keeps it from.
  const Expr address = Max(Min(lowest + line + (column * stride), elements_of(source) - 1), 0);
  Kernel fill = {.rows = LoopsOver(ir::Dims{lines, extent}, 0)};
  fill.stages.push_back(
      {.values = {{.op = Value::Op::kInBounds, .dtype = kBool, .expr = elements_of(source) - 1},
                  {.op = Value::Op::kLoad,
                   .dtype = dtype,
                   .expr = address,
                   .source = source,
                   .predicate = 0}},
       .statements = {
           {.value = 1, .dtype = dtype, .buffer = id, .address = (line * extent) + column}}});
  for (Value* load : loads) {
    load->expr = ((offset_of(*load) - lowest) * extent) + lane;
    load->source = id;
  }
  return Table{std::move(fill), dtype, lines * extent};
}

std::vector<Transposition> StoreAlongLoads(Kernel& kernel, StorageId& next_id) {
  if (!kernel.lanes_span_rows || kernel.rows.size() < 2 || kernel.stages.size() != 1) return {};
  Stage& stage = kernel.stages[0];
  const auto stores_once = [&](const Statement& statement) {
    return statement.op == (stage.loops.empty() ? Statement::Op::kStore : Statement::Op::kReduce) &&
           statement.buffer != kNone && statement.predicate == kNone;
  };
  const auto saved_by = [&](const Loop& row) { return GathersSaved(kernel, row.variable); };
  std::vector<Loop> order = kernel.rows;
  const auto best = std::ranges::max_element(order.begin(), order.end() - 1, {}, saved_by);
  const bool is_short = best->extent.is_constant() && best->extent.constant() <= kNearStride;
  if (is_short || saved_by(*best) <= 0 || !std::ranges::all_of(stage.statements, stores_once))
    return {};
  std::rotate(best, best + 1, order.end());
  Expr address;
  for (const Loop& row : order) address = (address * row.extent) + row.variable;

  std::vector<Transposition> transpositions;
  for (Statement& result : stage.statements) {
    const StorageId id = next_id++;
    Kernel copy = {.rows = kernel.rows};
    copy.stages.push_back(
        {.values = {{.op = Value::Op::kLoad, .dtype = result.dtype, .expr = address, .source = id}},
         .statements = {{.value = 0,
                         .dtype = result.dtype,
                         .buffer = std::exchange(result.buffer, id),
                         .address = std::exchange(result.address, address)}}});
    Tidy(copy);
    OrderLoops(copy);
    transpositions.push_back({std::move(copy), id, result.dtype, TripCount(order)});
  }
  kernel.rows = std::move(order);
  RenumberRows(kernel);
  Tidy(kernel);
  return transpositions;
}

}  // namespace tenuto::codegen
