#pragma once

#include <string>
#include <string_view>

#include "ir/graph.h"

namespace tenuto::ir {

// Parse(Print(graph)) == graph.
std::string Print(const Graph& graph);
// Throws Error, with the line and column, for text that is not a valid graph.
Graph Parse(std::string_view text);

// Such as "f32[s0, 4]".
std::string ToString(const Type& type);

}  // namespace tenuto::ir
