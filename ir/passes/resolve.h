#pragma once

// From the graph of one call to a graph for every size.

#include <cstdint>
#include <span>
#include <vector>

#include "ir/graph.h"

namespace tenuto::ir {

// The slots of a recorded graph are the numbers that may change from call to call: in the order of
// the nodes, each dimension of a prim::input and the value of each prim::integer.
struct Resolved {
  // In canonical form, though not yet in canonical order.
  Graph graph;
  // The launch symbols: one for each slot, then those that are computed from them.
  std::vector<Expr> slots;
  std::vector<Definition> definitions;
  // The graph is right for a call if all of these hold.
  std::vector<Check> guards;
  std::vector<OpKind> origins;  // see GraphBuilder
  std::vector<NodeId> nodes;    // for each recorded node, what it became
};

// Whether Resolve can take the graph: its slots are numbers, and it has no index map.
bool HasKnownSlots(const Graph& graph);

inline constexpr int32_t kFixedSlot = -1;

// Gives each slot a fresh symbol and infers every shape again. Size nodes become expressions, views
// become index maps, and broadcasting becomes explicit:
//
//   %0 = prim::input() {0} : f32[5, 4]            %0 = prim::input() {0} : f32[s0, s1]
//   %1 = prim::input() {1} : f32[4]         =>    %1 = prim::input() {1} : f32[s1]
//   %2 = aten::add(%0, %1) : f32[5, 4]            %2 = prim::view(%1) [i1] : f32[s0, s1]
//                                                 %3 = aten::add(%0, %2) : f32[s0, s1]
//
// with the guard s1 == s2. Throws the op's error if the sizes of the call at hand are invalid.
//
// `assumptions`, if given, has an entry for each slot: the number of a slot that it will always
// equal, which may be its own, or kFixedSlot if it will keep its value. They become guards too.
Resolved Resolve(const Graph& recorded, std::span<const int32_t> assumptions = {});

}  // namespace tenuto::ir
