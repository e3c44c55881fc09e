#pragma once

// The first half of fusion: which nodes get memory, and which are computed where they are read.

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "codegen/fusion/layouts.h"
#include "codegen/fusion/narrow_operands.h"
#include "codegen/fusion/strided_access.h"
#include "codegen/target.h"
#include "ir/graph.h"

namespace tenuto::codegen {

// Stored are: outputs; what cannot be computed element by element; what matmul, sorting and
// compaction read; a costly value that would be computed more than once; enough of a long
// run of elementwise ops to keep kernels small; and what held_operands.h adds. A view is only
// stored if its elements have to move.
class StoragePlan {
 public:
  StoragePlan(const ir::Graph& graph, const Target& target);

  const Target& target() const { return target_; }

  const Layouts& layouts() const { return layouts_; }
  Layouts& layouts() { return layouts_; }

  bool IsStored(ir::NodeId id) const { return is_stored_[id]; }
  void Store(ir::NodeId id) { is_stored_[id] = true; }
  // The stored node that holds these elements in this order.
  ir::NodeId StorageOf(ir::NodeId id) const;
  ProductForm FormOf(ir::NodeId matmul) const { return forms_[matmul]; }
  // Whether an operand of a matmul is read through its prologue. If not, it has strides.
  bool HasPrologue(ir::NodeId matmul, size_t operand) const {
    return target_.is_gpu() || forms_[matmul] == ProductForm::kDots ||
           forms_[matmul] == ProductForm::kPairs ||
           (forms_[matmul] == ProductForm::kComputedPanels && operand == 1);
  }
  ir::DType NarrowType(ir::NodeId operand) const { return narrow_.NarrowType(operand); }
  bool IsTransposed(ir::NodeId operand) const { return narrow_.IsTransposed(operand); }
  // Whether that operand of a matmul is a weight that its product computes, with nothing stored.
  bool IsComputed(ir::NodeId operand) const { return is_in_weight_[operand]; }
  // On a GPU: the cast to a half type that is all that reads a matmul, and is stored. Else -1.
  ir::NodeId RoundingOf(ir::NodeId matmul) const {
    const auto found = roundings_.find(matmul);
    return found == roundings_.end() ? -1 : found->second;
  }
  // For an operand of a matmul or of attention.
  StridedAccess StridesOf(ir::NodeId id) const;
  // The same with as little splitting as will do, if any will.
  std::optional<StridedAccess> FollowUpTo(ir::NodeId id, Splitting most) const;

 private:
  void StoreOperandsOfMatmul(ir::NodeId id);
  void StoreOperandsOnGpu(ir::NodeId id);
  void StoreRoundedProducts();
  bool KeepsOrder(const ir::Node& view) const;
  // Returns whether its rows or columns are split.
  bool StoreMatrices(ir::NodeId operand, Splitting most);
  void ChooseByUse();
  void DropNeedlessCopies();
  void DropCopiesOfImages();
  // Looks through views for the first node, stored or no view, in which the address is linear in
  // the axes. So storing another view on the way cannot spoil an answer.
  std::optional<StridedAccess> Follow(ir::NodeId id, Splitting splitting) const;

  const ir::Graph& graph_;
  const Target& target_;
  const NarrowOperands narrow_;
  Layouts layouts_;
  std::vector<bool> is_stored_;
  std::vector<bool> is_in_weight_;  // that a prologue computes, so it is not stored to save work
  std::vector<ProductForm> forms_;
  absl::flat_hash_map<ir::NodeId, ir::NodeId> roundings_;
};

// Whether the step takes its first operand as a contiguous buffer.
inline bool StartsFromBuffer(ir::OpKind kind) {
  return kind == prim::assign || kind == prim::scatter || kind == prim::argsort ||
         kind == prim::search || kind.has(ir::kCounts);
}

// Whether attention takes this operand as a contiguous buffer, and not through strides.
inline bool IsReadWhole(ir::OpKind attention, size_t operand) {
  return operand == ir::kScale || (operand == ir::kForwardResult && attention != prim::attention);
}

}  // namespace tenuto::codegen
