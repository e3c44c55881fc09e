#include "codegen/gpu/thread_plan.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "codegen/gpu/lanes.h"
#include "symint/rewrite.h"

namespace tenuto::codegen {
namespace {

using Layout = ThreadPlan::Layout;
using symint::AtomKind;

// In simple operations, for all of a thread's lanes. Longer code is slow for the driver to compile,
// needs many registers, and is not held back by memory anyway.
constexpr int kMostWideCost = 1200;
constexpr int kSectorBytes = 32;
// Rows no longer than these are never worth sharing among blocks.
constexpr int64_t kLongestUnsplitRow = 16384, kLongestUnsplitColumn = 256;

bool HasLoops(const Stage& stage) { return !stage.loops.empty(); }
bool IsLoad(const Value& value) { return value.op == Value::Op::kLoad; }

// Visits each load and each store.
void ForEachAccess(const Stage& stage, absl::FunctionRef<void(const Expr& address, DType)> visit) {
  for (const Value& value : stage.values) {
    if (IsLoad(value)) visit(value.expr, value.dtype);
  }
  for (const Statement& statement : stage.statements) {
    if (statement.buffer != kNone) visit(statement.address, statement.dtype);
  }
}

bool HasVariable(const Expr& e, int64_t first_id, int64_t end_id = INT64_MAX) {
  bool found = false;
  ForEachAtom(e, [&](const Expr& atom) {
    found |= atom.is(AtomKind::kIndex) && atom.id() >= first_id && atom.id() < end_id;
  });
  return found;
}

bool IsWrittenBefore(const Kernel& kernel, size_t stage, StorageId buffer) {
  return std::ranges::any_of(std::span(kernel.stages).first(stage), [&](const Stage& earlier) {
    return std::ranges::count(earlier.statements, buffer, &Statement::buffer) > 0;
  });
}

std::vector<Expr> ExtentsOf(const Stage& stage) {
  std::vector<Expr> extents;
  extents.reserve(stage.loops.size());
  for (const Loop& loop : stage.loops) extents.push_back(loop.extent);
  return extents;
}

bool Scatters(const Stage& stage) {
  return std::ranges::any_of(stage.statements, [&](const Statement& statement) {
    return statement.op == Statement::Op::kUpdate ||
           (stage.is_serial && statement.op == Statement::Op::kStore);
  });
}

bool Multiplies(const Stage& stage) {
  return std::ranges::any_of(stage.statements,
                             [](const Statement& s) { return s.factor != kNone; });
}

// Null if the stage has no lanes.
const Loop* LaneLoop(const Kernel& kernel, const Stage& stage, Layout layout) {
  const std::vector<Loop>& loops = layout == Layout::kRows ? stage.loops : kernel.rows;
  return loops.empty() ? nullptr : &loops.back();
}

Kernel Widened(Kernel kernel, Layout layout, int lanes) {
  for (Stage& stage : kernel.stages) {
    if (const Loop* loop = LaneLoop(kernel, stage, layout)) {
      SpreadOverLanes(stage, loop->variable, lanes);
    }
  }
  return kernel;
}

// Whether some lane would have to divide for itself.
bool DividesInLanes(Kernel kernel, int lanes) {
  const Expr lane = LaneVariable(lanes);
  bool divides = false;
  ForEachExpr(kernel, [&](const Expr& e) {
    if (divides || Coefficient(e, lane)) return;
    const Expr first = Substitute(e, {{lane, 0}});
    for (int i = 1; i < lanes; ++i) divides |= !(Substitute(e, {{lane, i}}) - first).is_constant();
  });
  return divides;
}

// So many that the widest contiguous access is one instruction, in which a warp skips no byte. A
// product is bound by its weights, which are its narrowest.
int ChooseLanes(const Kernel& kernel, Layout layout) {
  const bool multiplies = Multiplies(kernel.stages[0]);
  int decisive = 0, cost = 0, lanes = kMostLanes;
  const bool has_tail = layout == Layout::kElements && kernel.rows.size() == 1;
  for (const Stage& stage : kernel.stages) {
    const Loop* loop = LaneLoop(kernel, stage, layout);
    if (Scatters(stage)) return 1;
    if (loop == nullptr) continue;
    while (!has_tail && loop->extent.is_constant() && loop->extent.constant() % lanes != 0)
      lanes /= 2;
    ForEachAccess(stage, [&](const Expr& address, DType dtype) {
      if (!IsContiguousAlong(address, loop->variable)) return;
      const int bytes = ir::ByteSize(dtype);
      decisive = decisive == 0 || (bytes < decisive) == multiplies ? bytes : decisive;
    });
    for (const Value& value : stage.values) cost += Cost(value.kind);
  }
  if (decisive == 0) return 1;
  lanes = std::min(lanes, kWidestAccess / decisive);
  while (lanes > 1 &&
         (lanes * cost > kMostWideCost || DividesInLanes(Widened(kernel, layout, lanes), lanes))) {
    lanes /= 2;
  }
  return lanes;
}

// Moves the row loop along which a transposed load is contiguous next to the last one.
int GroupLines(Kernel& kernel) {
  if (kernel.rows.size() < 2) return 1;
  const auto last = kernel.rows.end() - 1;
  for (const Value& load : kernel.stages[0].values) {
    const std::optional<Expr> step = Coefficient(load.expr, last->variable);
    if (!IsLoad(load) || !step || (step->is_constant() && std::abs(step->constant()) <= 1))
      continue;
    const auto along = std::find_if(kernel.rows.begin(), last, [&](const Loop& loop) {
      return Coefficient(load.expr, loop.variable) == Expr(1);
    });
    if (along == last) continue;
    std::rotate(along, along + 1, last);
    return std::min(kSectorBytes / ir::ByteSize(load.dtype), kSectorBytes / 2);
  }
  return 1;
}

bool SharesLoadsAmongLines(const Kernel& kernel) {
  if (kernel.rows.size() < 2 || kernel.stages.size() > 1) return false;
  const int64_t last = kernel.rows.back().variable.id();
  return std::ranges::any_of(kernel.stages[0].values, [&](const Value& value) {
    return IsLoad(value) && HasVariable(value.expr, last, last + 1) &&
           !HasVariable(value.expr, 0, last) && !HasVariable(value.expr, last + 1);
  });
}

void FindKeptElements(KernelVersion& version) {
  const std::vector<Stage>& stages = version.kernel.stages;
  if (std::ranges::count_if(stages, HasLoops) < 2) return;
  std::vector<KeptElements> offered;
  const auto offer = [&](size_t stage, StorageId buffer, DType dtype, const Expr& address) {
    const bool varies = HasVariable(address, kFirstInnerId, kFirstGivenId);
    if (!varies || HasVariable(address, kFirstIndirectId)) return;
    offered.push_back({buffer, dtype, address, ExtentsOf(stages[stage]), stage});
  };
  for (size_t s = 0; s < stages.size(); ++s) {
    if (!HasLoops(stages[s]) || stages[s].is_serial) continue;
    for (const Value& load : stages[s].values) {
      if (!IsLoad(load) || load.predicate != kNone ||
          version.Find(s, load.source, load.expr) != nullptr)
        continue;
      const auto earlier = std::ranges::find_if(offered, [&](const KeptElements& kept) {
        return kept.buffer == load.source && kept.address == load.expr &&
               kept.extents == ExtentsOf(stages[s]);
      });
      if (earlier != offered.end()) {
        version.kept.emplace_back(*earlier).prefetching_stage = earlier->is_stored ? 0 : s;
      } else if (!IsWrittenBefore(version.kernel, stages.size(), load.source)) {
        const size_t count = offered.size();
        offer(s, load.source, load.dtype, load.expr);
        if (offered.size() == count || version.kernel.rows.empty() ||
            HasVariable(load.expr, 0, kFirstInnerId)) {
          continue;
        }
        version.kept.emplace_back(offered.back()).serves_all_rows = true;
      }
    }
    for (const Statement& store : stages[s].statements) {
      if (store.op != Statement::Op::kStore || store.buffer == kNone) continue;
      const size_t count = offered.size();
      offer(s, store.buffer, store.dtype, store.address);
      if (offered.size() == count) continue;
      offered.back().is_stored = true;
      offered.back().replaces_store = store.is_private;
    }
  }
  for (KeptElements& kept : version.kept) {
    for (size_t s = 0; s < stages.size(); ++s) {
      kept.replaces_store &= std::ranges::none_of(stages[s].values, [&](const Value& load) {
        return IsLoad(load) && load.source == kept.buffer &&
               (load.predicate != kNone || version.Find(s, load.source, load.expr) != &kept);
      });
    }
  }
}

int32_t PlaceKeptElements(KernelVersion& version) {
  FindKeptElements(version);
  int32_t bytes = 0;
  for (KeptElements& kept : version.kept) {
    kept.offset = bytes;
    bytes += version.lanes * ir::ByteSize(kept.dtype);
  }
  return bytes;
}

int32_t SplitResults(const ThreadPlan& plan) {
  const std::vector<Stage>& stages = plan.narrow.kernel.stages;
  if (std::ranges::count_if(stages, HasLoops) != 1) return 0;
  const Stage& stage = *std::ranges::find_if(stages, HasLoops);
  const Expr length = TripCount(stage.loops);
  const int64_t longest = plan.layout == Layout::kRows ? kLongestUnsplitRow : kLongestUnsplitColumn;
  if (stage.is_serial || (length.is_constant() && length.constant() <= longest)) return 0;
  for (size_t s = 0; s < stages.size(); ++s) {
    if (plan.narrow.NeedsBarrierBefore(s)) return 0;
  }
  // A maximum of floats has a second accumulator, for NaN.
  return 2 * static_cast<int32_t>(
                 std::ranges::count(stage.statements, Statement::Op::kReduce, &Statement::op));
}

// A longer body has enough loads of its own, or enough to do meanwhile.
int Unrolling(const Kernel& kernel) {
  constexpr int kMostCost = 48;
  if (std::ranges::count_if(kernel.stages, HasLoops) != 1) return 1;
  const Stage& stage = *std::ranges::find_if(kernel.stages, HasLoops);
  int cost = 0;
  for (const Value& value : stage.values) cost += IsLoad(value) ? 4 : Cost(value.kind);
  const auto reduces = [](const Statement& s) { return s.op == Statement::Op::kReduce; };
  if (!std::ranges::all_of(stage.statements, reduces) || stage.loops.size() > 1) return 1;
  return 4 * cost <= kMostCost ? 4 : cost <= kMostCost ? 2 : 1;
}

}  // namespace

const KeptElements* KernelVersion::Find(size_t stage, StorageId buffer, const Expr& address) const {
  if (kernel.stages[stage].is_serial) return nullptr;
  const auto found = std::ranges::find_if(kept, [&](const KeptElements& elements) {
    return elements.buffer == buffer && elements.address == address &&
           elements.first_stage <= stage && elements.extents == ExtentsOf(kernel.stages[stage]);
  });
  return found == kept.end() ? nullptr : &*found;
}

bool KernelVersion::NeedsBarrierBefore(size_t stage) const {
  return std::ranges::any_of(kernel.stages[stage].values, [&](const Value& load) {
    return IsLoad(load) && IsWrittenBefore(kernel, stage, load.source) &&
           Find(stage, load.source, load.expr) == nullptr;
  });
}

bool IsScan(const Stage& stage) {
  return std::ranges::count(stage.statements, Statement::Op::kScan, &Statement::op) > 0;
}

ThreadPlan PlanThreads(const Kernel& kernel) {
  ThreadPlan plan = {.layout = Layout::kElements, .narrow = {kernel}};
  if (std::ranges::any_of(kernel.stages, HasLoops)) {
    const bool scatters = std::ranges::any_of(kernel.stages, Scatters);
    plan.layout = kernel.lanes_span_rows || scatters ? Layout::kColumns : Layout::kRows;
    plan.is_serial =
        plan.layout == Layout::kColumns && std::ranges::any_of(kernel.stages, &Stage::is_serial);
  } else {
    plan.reuses_loads = SharesLoadsAmongLines(kernel);
    plan.line_group = GroupLines(plan.narrow.kernel);
  }
  plan.wide.lanes = ChooseLanes(plan.narrow.kernel, plan.layout);
  if (plan.wide.lanes > 1)
    plan.wide.kernel = Widened(plan.narrow.kernel, plan.layout, plan.wide.lanes);
  if (plan.layout == Layout::kRows) {
    plan.cached_bytes = std::max(PlaceKeptElements(plan.narrow), PlaceKeptElements(plan.wide));
    plan.reuses_loads = std::ranges::any_of(plan.narrow.kept, &KeptElements::serves_all_rows);
  }
  if (!plan.is_serial) plan.split_results = SplitResults(plan);
  plan.unrolling = Unrolling(kernel);
  return plan;
}

}  // namespace tenuto::codegen
