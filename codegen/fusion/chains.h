#pragma once

// Finds a product, a kernel over its rows and a product of the result, where nothing else reads
// what lies between them. They run as one runtime::ChainStep, so attention stores no matrix of
// scores, however it is spelt.

#include <vector>

#include "codegen/fusion/groups.h"
#include "codegen/fusion/storage_plan.h"
#include "ir/graph.h"

namespace tenuto::codegen {

// Moves the groups of each chain together, to the place of the last, and marks the first.
std::vector<Group> FormChains(const ir::Graph& graph, const StoragePlan& storage,
                              std::vector<Group> groups);

}  // namespace tenuto::codegen
