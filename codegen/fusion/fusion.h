#pragma once

#include <vector>

#include "codegen/fusion/groups.h"
#include "codegen/fusion/storage_plan.h"
#include "ir/graph.h"

namespace tenuto::codegen {

// All of fusion after the storage plan, for the plan's target: the groups in the order they run.
std::vector<Group> GroupsFor(const ir::Graph& graph, StoragePlan& storage);

}  // namespace tenuto::codegen
