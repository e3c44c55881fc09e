#pragma once

#include "codegen/fusion/storage_plan.h"
#include "ir/graph.h"

namespace tenuto::codegen {

// Gives stored nodes the layouts of layouts.h. It also stores what can lie within a padded node.
void ChooseLayouts(const ir::Graph& graph, StoragePlan& storage);

}  // namespace tenuto::codegen
