#pragma once

// The text form of a graph:
//
//   tenuto.ir 1 canonical
//   %0 = prim::input() {0} : bool[s0]
//   %1 = aten::nonzero(%0) : i64[u0, 1]
//   %2 = prim::view(%1) [i0 + 1, 0] : i64[u1]
//   %3 = prim::constant() : i64[] = 2
//   %4 = aten::floor_divide(%2, %3) : i64[u1] from aten::div
//   define u1 = max(u0 - 1, 0)
//   check at_most(1, u0) "the start $0 is past the size $1" from aten::narrow
//   return %4
//
// Attributes stand in braces, and a view's index in brackets. `from` gives the origin, unless that
// is the usual one: none for an input and for a canonical node that cannot fail, and otherwise the
// node's own kind. Parse also takes any names for the nodes, blank lines, and comments after a #.

#include <cstddef>
#include <string>
#include <string_view>

#include "ir/graph.h"

namespace tenuto::ir {

inline constexpr size_t kMaxTextBytes = size_t{1} << 26;

// Parse(Print(graph)) == graph.
std::string Print(const Graph& graph);
// Throws Error, with the line and column, for text that is not a valid graph.
Graph Parse(std::string_view text);

// Whether Print calls the graph canonical.
bool IsCanonical(const Graph& graph);

// Such as "f32[s0, 4]".
std::string ToString(const Type& type);

}  // namespace tenuto::ir
