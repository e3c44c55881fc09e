#pragma once

// A launch costs a GPU as much as a small kernel does, so work that can run side by side should.

#include <vector>

#include "codegen/fusion/groups.h"
#include "ir/graph.h"

namespace tenuto::codegen {

// Makes one group of two products of equal sizes, if the epilogue of the second combines both, as
// in silu(x gate') * (x up'). Its members are those of the first, and then those of the second.
std::vector<Group> JoinTwinProducts(const ir::Graph& graph, std::vector<Group> groups);

// Moves groups forward to follow an earlier one that they do not depend on, such as the products
// for the keys and the values to that for the queries. The schedule gives them one launch.
std::vector<Group> PutSideBySide(const ir::Graph& graph, std::vector<Group> groups);

}  // namespace tenuto::codegen
