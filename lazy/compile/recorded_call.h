#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>
#include "ir/graph.h"

namespace tenuto::lazy {

// A recorded graph in two parts. It points to no node, so it needs no lock.
struct RecordedCall {
  // The graph's structure: kinds, dtypes, ranks, attributes, wiring and outputs.
  std::vector<uint32_t> key;
  // What may change without a new compilation. See ir::Resolved for the order of slots.
  std::vector<int64_t> slots;
  std::vector<ir::Bits> scalars;

  ir::Graph ToGraph() const;
};

// In the key, a node is these two words, the number of its operands, the operands, its attributes
// and, if it HasValueInKey, two words of value. After the nodes come the outputs and their number.
constexpr uint32_t NamesWord(ir::OpKind kind, ir::OpKind origin) {
  return kind.index() | uint32_t{origin.index()} << 16;
}
constexpr uint32_t TypeWord(ir::DType dtype, int rank, size_t attributes) {
  return static_cast<uint32_t>(dtype) | rank << 8 | attributes << 16;
}
constexpr bool HasValueInKey(ir::OpKind kind) {
  return kind == prim::constant || kind == prim::size_value;
}

}  // namespace tenuto::lazy
