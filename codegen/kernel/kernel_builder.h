#pragma once

// Writes out the loops of a group. A node's buffer has the node's id.

#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "codegen/fusion/groups.h"
#include "codegen/fusion/storage_plan.h"
#include "codegen/kernel/kernel.h"
#include "ir/graph.h"

namespace tenuto::codegen {

// Rounded up, so that the parts of different threads share no cache line.
Expr PerThread(const Expr& elements);

class KernelBuilder {
 public:
  KernelBuilder(const ir::Graph& graph, const StoragePlan& storage,
                const std::vector<Group>& groups);

  // For a pointwise group, a group of rows, or a full reduction.
  Kernel Loops(const Group& group);
  Kernel Epilogue(const Group& group) const;
  // The pieces must have the same sizes.
  Kernel CatPieces(ir::NodeId cat, std::span<const Piece> pieces) const;
  // A pad that is a frame, in parts: its operand, and both ends of one of its dimensions.
  Kernel Interior(ir::NodeId id) const;
  Kernel Border(ir::NodeId id, size_t number) const;
  // Writes into the node's buffer, which starts as a copy of its first operand.
  Kernel Assign(ir::NodeId id) const;
  Kernel Scatter(ir::NodeId id) const;

  // Whether a member is an output, or is read by another group.
  bool Escapes(ir::NodeId id) const { return escapes_[id]; }
  // The buffers that hold just one row for each thread, with the elements that each thread gets.
  const absl::flat_hash_map<StorageId, Expr>& row_buffers() const { return row_buffers_; }

 private:
  class RowKernel;

  Lowering PlainLowering(Kernel& kernel) const;

  const ir::Graph& graph_;
  const StoragePlan& storage_;
  std::vector<bool> escapes_;
  absl::flat_hash_map<StorageId, Expr> row_buffers_;
};

}  // namespace tenuto::codegen
