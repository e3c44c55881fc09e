#pragma once

// Finds the matrix products whose operands are better left narrow in memory. Such an operand is
// computed inside its product, a block at a time, by a prologue. It is one of two things:
//
//   a weight: elementwise ops and views over the graph's inputs, such as a decoding of bytes;
//   a cast that widens anything else, which is then stored before the cast.

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/graph.h"

namespace tenuto::codegen {

enum class ProductForm : uint8_t {
  kStored,          // both operands are in memory, in the product's dtype
  kComputedPanels,  // b has a prologue, and its source lies along its columns
  kPairs,           // as that, but both are bfloat16, and are taken two steps of depth at a time
  kDots,            // either may have a prologue, and b lies along the depth
};

class NarrowOperands {
 public:
  explicit NarrowOperands(const ir::Graph& graph);

  ProductForm FormOf(const ir::Node& matmul) const;

  // What has to be in memory for an operand's prologue: nothing, for a weight.
  std::optional<ir::NodeId> SourceOf(ir::NodeId operand) const;

  // The operand without its view, and without a cast that widens it.
  ir::NodeId BelowWidening(ir::NodeId operand) const;
  bool IsNarrow(ir::NodeId operand) const;
  // Whether its columns, and not its rows, are contiguous in memory.
  bool IsTransposed(ir::NodeId operand) const {
    return DirectionOf(operand) == Direction::kAlongRows;
  }

  // The dtype that the operand is widened from, or else its own.
  ir::DType NarrowType(ir::NodeId operand) const;

 private:
  struct Facts {
    int size = 0;  // of its tree of operands, if it is a weight
    int division_depth = 0;
    bool is_weight = false;
    bool reads_narrow = false;
    bool follows_softmax = false, precedes_softmax = false;
  };
  enum class Direction : uint8_t { kUnknown, kAlongRows, kAlongColumns };

  bool IsWidening(const ir::Node& node) const;
  ir::NodeId BelowView(ir::NodeId id) const;
  bool HasWindows(ir::NodeId operand) const;
  // Which of a matrix's last two indices steps through the nearest memory.
  Direction DirectionOf(ir::NodeId operand) const;
  Direction DirectionAt(ir::NodeId id, const ir::Dims& at, const ir::Expr& row,
                        const ir::Expr& column) const;

  const ir::Graph& graph_;
  std::vector<Facts> facts_;
};

}  // namespace tenuto::codegen
