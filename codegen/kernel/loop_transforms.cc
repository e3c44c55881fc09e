#include "codegen/kernel/loop_transforms.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "symint/compare.h"
#include "symint/rewrite.h"

namespace tenuto::codegen {
namespace {

using symint::AtomKind;

constexpr int64_t kMaxChunks = 64;
constexpr int64_t kMinChunkElements = 8192;

// `Scope` is a Kernel or a Stage.
template <typename Scope>
void Rewrite(Scope& scope, const symint::Substitution& substitution) {
  ForEachExpr(scope, [&](Expr& e) {
    // A size that is a value may divide by anything, but it holds no loop variable.
    if (ContainsKind(e, AtomKind::kIndex))
      e = Substitute(e, substitution, symint::Divisors::kPositive);
  });
}

void DropUnusedValues(Stage& stage) {
  std::vector<bool> is_used(stage.values.size());
  const auto use = [&](ValueId id) {
    if (id != kNone) is_used[id] = true;
  };
  for (const Statement& statement : stage.statements) {
    use(statement.value);
    use(statement.predicate);
    use(statement.factor);
  }
  for (auto id = static_cast<ValueId>(stage.values.size()); id-- > 0;) {
    const Value& value = stage.values[id];
    if (value.fault != kNone) use(id);
    if (!is_used[id]) continue;
    for (const ValueId operand : value.operands) use(operand);
    use(value.predicate);
  }

  std::vector<ValueId> renamed(stage.values.size());
  const auto rename = [&](ValueId& id) { id = id == kNone ? kNone : renamed[id]; };
  std::vector<Value> kept;
  for (size_t id = 0; id < stage.values.size(); ++id) {
    if (!is_used[id]) continue;
    renamed[id] = static_cast<ValueId>(kept.size());
    Value& value = kept.emplace_back(std::move(stage.values[id]));
    for (ValueId& operand : value.operands) rename(operand);
    rename(value.predicate);
  }
  stage.values = std::move(kept);
  for (Statement& statement : stage.statements) {
    rename(statement.value);
    rename(statement.predicate);
    rename(statement.factor);
  }
  symint::Substitution indirect;
  ForEachExpr(stage, [&](const Expr& e) {
    ForEachAtom(e, [&](const Expr& atom) {
      if (!atom.is(AtomKind::kIndex) || atom.id() < kFirstIndirectId) return;
      indirect.emplace(
          atom, Expr::Index(kFirstIndirectId + renamed[atom.id() - kFirstIndirectId], atom.lhs()));
    });
  });
  if (!indirect.empty()) Rewrite(stage, indirect);
}

// Where the lanes compute i / d, and d divides the extent, i becomes outer * d + inner.
bool SplitLastRow(Kernel& kernel) {
  const Loop last = kernel.rows.back();
  std::optional<LoopSplit> split;
  ForEachExpr(kernel, [&](const Expr& e) {
    if (!split) split = FindSplit(e, last);
  });
  const int64_t id = last.variable.id();
  if (!split || id + 1 >= kFirstInnerId) return false;
  const Loop outer = {Expr::Index(id, split->outer), split->outer};
  const Loop inner = {Expr::Index(id + 1, split->inner), split->inner};
  kernel.rows.back() = outer;
  kernel.rows.push_back(inner);
  Rewrite(kernel, {{last.variable, (outer.variable * inner.extent) + inner.variable}});
  return true;
}

template <typename Scope>
void Coalesce(Scope& scope, std::vector<Loop>& loops) {
  for (size_t i = loops.size(); i-- > 1;) {
    const Loop outer = loops[i - 1], inner = loops[i];
    bool walks_as_one = true;
    ForEachExpr(scope, [&](const Expr& e) {
      if (!walks_as_one || e.is_constant()) return;
      const std::optional<Expr> outer_step = Coefficient(e, outer.variable);
      const std::optional<Expr> inner_step = Coefficient(e, inner.variable);
      walks_as_one = outer_step && inner_step && *outer_step == *inner_step * inner.extent;
    });
    if (!walks_as_one) continue;
    const Expr extent = outer.extent * inner.extent;
    loops[i - 1] = {Expr::Index(outer.variable.id(), extent), extent};
    loops.erase(loops.begin() + static_cast<ptrdiff_t>(i));
    Rewrite(scope, {{outer.variable, 0}, {inner.variable, loops[i - 1].variable}});
  }
}

Expr CeilDiv(const Expr& a, const Expr& b) {
  return FloorDiv(a + b - 1, b, symint::Divisors::kPositive);
}

}  // namespace

void Tidy(Kernel& kernel) {
  for (Stage& stage : kernel.stages) {
    DropUnusedValues(stage);
    Coalesce(stage, stage.loops);
  }
  if (kernel.role != Kernel::Role::kAlone) return;
  while (kernel.lanes_span_rows && !kernel.rows.empty() && SplitLastRow(kernel)) {
  }
  Coalesce(kernel, kernel.rows);
}

std::optional<Kernel> UnrollToVectors(const Kernel& prologue, int lanes) {
  const Stage& rolled = prologue.stages[0];
  if (rolled.loops.empty()) return std::nullopt;
  const auto& [variable, extent] = rolled.loops.back();
  if (!extent.is_constant() || extent.constant() > kMaxUnrolledPrologue ||
      extent.constant() % lanes != 0 || extent == 0) {
    return std::nullopt;
  }
  const Expr lane = Expr::Index(variable.id(), lanes);
  Stage stage = {.loops = rolled.loops};
  stage.loops.back() = {lane, lanes};
  absl::flat_hash_map<Value, ValueId> numbering;
  for (int64_t first = 0; first < extent.constant(); first += lanes) {
    const auto moved = [&](const Expr& e) {
      return Substitute(e, {{variable, first + lane}}, symint::Divisors::kPositive);
    };
    std::vector<ValueId> copies;
    for (Value value : rolled.values) {
      for (ValueId& operand : value.operands) operand = copies[operand];
      if (value.predicate != kNone) value.predicate = copies[value.predicate];
      value.expr = moved(value.expr);
      const symint::Truth holds =
          value.op == Value::Op::kInBounds ? LessEqual(0, value.expr) : symint::Truth::kUnknown;
      if (holds != symint::Truth::kUnknown) {
        value = {.op = Value::Op::kConstant,
                 .dtype = kBool,
                 .bits = holds == symint::Truth::kTrue ? 1U : 0U};
      }
      const auto [entry, is_new] = numbering.try_emplace(value, std::ssize(stage.values));
      if (is_new) stage.values.push_back(std::move(value));
      copies.push_back(entry->second);
    }
    Statement& store = stage.statements.emplace_back(rolled.statements[0]);
    store.value = copies[store.value];
    store.address = moved(store.address);
  }
  Kernel unrolled = prologue;
  unrolled.stages = {std::move(stage)};
  return unrolled;
}

Kernel SplitFullReduction(Kernel& kernel, StorageId partials) {
  Stage& stage = kernel.stages[0];
  Statement& total = stage.statements[0];
  const Loop whole = stage.loops[0];
  const Expr inner_elements = Max(TripCount(std::span(stage.loops).subspan(1)), 1);
  const Expr length =
      Max(CeilDiv(whole.extent, kMaxChunks), CeilDiv(kMinChunkElements, inner_elements));
  const Expr chunks = CeilDiv(whole.extent, length);

  const Expr partial = Variable(kFirstInnerId);
  Kernel finish = {.lanes_span_rows = false};
  finish.stages.push_back({.loops = {{partial, chunks}},
                           .values = {{.op = Value::Op::kLoad,
                                       .dtype = total.accumulator,
                                       .expr = partial,
                                       .source = partials}},
                           .statements = {total}});
  finish.stages[0].statements[0].value = 0;

  const Expr chunk = Variable(0), offset = Variable(whole.variable.id());
  Rewrite(stage, {{whole.variable, (chunk * length) + offset}});
  stage.loops[0] = {offset, Min(length, whole.extent - (chunk * length))};
  kernel.rows = {{chunk, chunks}};
  total.dtype = total.accumulator;
  total.buffer = partials;
  total.address = chunk;
  return finish;
}

}  // namespace tenuto::codegen
