#pragma once

// A value that is computed where it is read keeps its operands alive until then:
//
//   scores = x @ w                    large, and dead in eager after the next line
//   best = scores[:, 0] * 2           small, and read only by a cat after the loop
//
// That is free within a stretch between milestones. Past one, it must not cost more than storing
// the value would, as eager does.

#include "codegen/fusion/storage_plan.h"
#include "ir/graph.h"

namespace tenuto::codegen {

// Stores each value that is read after a later milestone, and would hold more than its own size.
void StoreWhatHoldsMore(const ir::Graph& graph, StoragePlan& storage);

}  // namespace tenuto::codegen
