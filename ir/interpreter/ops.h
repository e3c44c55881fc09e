#pragma once

// The interpreter's loops, one for each primitive that takes tensors and gives one.

#include <cstdint>
#include <span>
#include <vector>

#include "ir/graph.h"
#include "ir/interpreter/interpreter.h"

namespace tenuto::ir::interpreter {

using Sizes = std::vector<int64_t>;

// One use of a primitive, whose shapes have been checked.
struct Call {
  const Node& node;
  std::vector<const Array*> tensors;
  Sizes size_operands;
  Sizes result_sizes;
};

// The op that an error names.
inline OpKind OriginOf(const Node& node) {
  return node.origin == OpKind() ? node.kind : node.origin;
}

int64_t CountElements(std::span<const int64_t> sizes);
Sizes RowMajorStrides(std::span<const int64_t> sizes);
// Steps `index` to the next in row-major order.
void Advance(std::span<int64_t> index, std::span<const int64_t> sizes);
// Filled with zeros.
Array MakeArray(DType dtype, Sizes sizes);

inline Bits Get(const Array& array, int64_t position) {
  return LoadElement(array.data.data(), position, array.dtype);
}
inline void Set(Array& array, int64_t position, Bits bits) {
  StoreElement(array.data.data(), position, array.dtype, bits);
}

// Any view but prim::view, which needs the graph's symbols.
Array RunView(const Call& call);
// A copy of `array` that repeats it to fill `sizes`.
Array Broadcast(const Array& array, const Sizes& sizes);

// prim::attention or prim::attention_backward.
Array RunAttention(const Call& call);
// A kind of the classes kElementwise, kReduction, kScan and kOther. aten::nonzero finds its own
// result sizes.
Array RunOp(const Call& call);

}  // namespace tenuto::ir::interpreter
