#pragma once

// A scatter with a thread for each of its values.
//
// One that combines does so atomically. One that replaces must let the last of several values for a
// place win, as on a CPU. So one kernel clears a claim for each place that is written, the next has
// each value claim its place with its position, and the third writes the values whose claims stand.

#include <vector>

#include "codegen/fusion/storage_plan.h"
#include "codegen/kernel/kernel.h"

namespace tenuto::codegen {

struct ParallelScatter {
  std::vector<Kernel> kernels;  // to run in turn
  Expr claim_count;             // of int64, in the buffer `claims`
};

ParallelScatter ScatterInParallel(const ir::Graph& graph, const StoragePlan& storage, ir::NodeId id,
                                  StorageId claims);

}  // namespace tenuto::codegen
