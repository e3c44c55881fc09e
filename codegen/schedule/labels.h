#pragma once

#include <span>
#include "codegen/fusion/groups.h"
#include "ir/graph.h"
#include "runtime/program.h"

namespace tenuto::codegen {

// The user's ops that a step computes. It is named after the first costly one, or else the last.
runtime::StepLabel LabelOf(const ir::Graph& graph, std::span<const ir::OpKind> origins,
                           std::span<const Group> groups);

}  // namespace tenuto::codegen
