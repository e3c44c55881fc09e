#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "codegen/fusion/groups.h"
#include "ir/graph.h"

namespace tenuto::codegen {

// Oldest first, with each group before its `users`. But a group that could update an input in
// place lets that input's other readers go first, if they come before its own users.
std::vector<Group> InOrder(const ir::Graph& graph, std::vector<Group> groups,
                           std::span<const std::vector<int32_t>> users);

}  // namespace tenuto::codegen
