// Cutting a loop every so many ops would end each piece at another point of its body, and each
// would be a new graph. So every op has a mark, a hash of the 64 ops before it, and once a cut is
// due it waits for the lowest mark seen since the last one. In a loop that is the same point of
// the body each time.

#include "lazy/eval/auto_cut.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

#include "lazy/debug/counters.h"
#include "lazy/eval/materialize.h"
#include "lazy/tensor/node.h"

namespace tenuto::lazy {
namespace {

// A cut is due at these, and at twice as much it no longer waits for its mark.
constexpr int64_t kNodeLimit = 10'000;
constexpr int64_t kByteLimit = int64_t{128} << 20;
constexpr uint64_t kNoMark = std::numeric_limits<uint64_t>::max();

// Like the load, these are each thread's own.
constinit thread_local uint64_t mark = 0;
constinit thread_local uint64_t lowest_mark = kNoMark;
// What no cut can free, such as views that the user holds.
constinit thread_local GraphLoad floor;
// The most that was orphaned between two ops is not counted, if it is large: every graph has some
// input, and a cut after each op on a large tensor would leave nothing to fuse.
constinit thread_local int64_t last_orphaned = 0, largest_step = 0;

// How many buffers had arrived when the orphans last were under their limit.
constinit thread_local int64_t arrivals_under_limit = 0;

// Orphans only raise the peak if new buffers arrive while they wait. A backward pass orphans what
// the forward pass has saved, and adds nothing until it runs.
bool AreOrphansDue(int64_t bytes) {
  const int64_t arrivals = NodeCounters()[ir::OpKind(prim::input).index()] + counters.executions;
  if (bytes < kByteLimit) arrivals_under_limit = arrivals;
  return arrivals != arrivals_under_limit;
}

uint64_t Scramble(uint64_t value) {
  value = (value + 1) * 0x9e3779b97f4a7c15;
  return (value ^ value >> 29) * 0xbf58476d1ce4e5b9;
}

}  // namespace

void CutIfDue(ir::OpKind op) {
  const GraphLoad& load = CurrentLoad();
  floor.pending_nodes = std::min(floor.pending_nodes, load.pending_nodes);
  floor.orphaned_bytes = std::min(floor.orphaned_bytes, load.orphaned_bytes);
  const int64_t nodes = load.pending_nodes - floor.pending_nodes;
  const int64_t orphaned = load.orphaned_bytes - floor.orphaned_bytes;
  const int64_t step = load.orphaned_bytes - std::exchange(last_orphaned, load.orphaned_bytes);
  largest_step = std::min(std::max(largest_step, step), orphaned);
  const int64_t waiting = orphaned - (largest_step > kByteLimit / 2 ? largest_step : 0);
  const int64_t bytes = AreOrphansDue(waiting) ? waiting : 0;

  mark = (mark << 1) + Scramble(op.index());
  if (nodes < kNodeLimit && bytes < kByteLimit) {
    // The first marks after a run still depend on what came before it.
    lowest_mark = nodes == 0 ? kNoMark : std::min(lowest_mark, mark);
    return;
  }
  if (mark > lowest_mark && nodes < 2 * kNodeLimit && bytes < 2 * kByteLimit) return;

  ++(nodes >= kNodeLimit ? counters.cuts : counters.memory_cuts);
  StartAll(/*is_memory_short=*/bytes >= kByteLimit);
  floor = load;
  last_orphaned = load.orphaned_bytes;
  largest_step = 0;
  lowest_mark = kNoMark;
}

}  // namespace tenuto::lazy
