#pragma once

// The reference interpreter: one op at a time, in plain loops. It shares no lowering with codegen,
// so tests can hold compiled code against it. It never runs a user's graph.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ir/graph.h"
#include "symint/rewrite.h"

namespace tenuto::ir {

// A contiguous tensor.
struct Array {
  DType dtype = kFloat32;
  std::vector<int64_t> sizes;
  std::vector<std::byte> data;
};

// Both verify the graph first, and give a size as a zero-dimensional int64 array.

// Runs a recorded graph, which carries its own sizes and scalars.
std::vector<Array> Interpret(const Graph& graph, std::span<const Array> inputs);

// Runs a canonical graph, given a constant for each launch symbol.
std::vector<Array> Interpret(const Graph& graph, std::span<const Array> inputs,
                             std::span<const Bits> scalars, const symint::Substitution& symbols);

}  // namespace tenuto::ir
