#pragma once

// The kernel that computes a block of a matmul's operand. For weights in blocks of 32 it comes out
// as this, with no division left:
//
//   for i0 < rows:
//     for i32 < s1:
//       for i33 < 32 (lanes):   block[i0*stride + 32*i32 + i33] = scale[.. i32] * byte[.. i33]

#include <optional>

#include "codegen/fusion/storage_plan.h"
#include "codegen/fusion/strided_access.h"
#include "codegen/kernel/kernel.h"
#include "ir/graph.h"

namespace tenuto::codegen {

class Prologue {
 public:
  // It writes `dtype`, which must hold the operand's values exactly. With `is_transposed`, the rows
  // of its blocks are the operand's columns.
  Prologue(const ir::Graph& graph, const StoragePlan& storage, ir::NodeId operand, DType dtype,
           bool is_transposed);

  // Where the elements already lie, if the kernel would only copy contiguous rows.
  std::optional<StridedAccess> InPlace() const;

  Kernel ForWholeRows() &&;
  Kernel ForAnyBlock() &&;
  // An ordinary kernel that writes it all. A matrix that the whole batch shares is written once.
  Kernel ToBuffer(StorageId buffer) &&;

  // In terms of the axes of [batches, rows, columns].
  const Stage& stage() const { return kernel_.stages[0]; }

 private:
  void MoveToBlock(const Expr& column, const Expr& first_column);

  ir::Dims dims_;  // batches, rows and columns
  Kernel kernel_;
};

// A prologue for whole rows as a row product, if its blocks are of a size that allows that.
std::optional<Kernel> AsRowProduct(const Kernel& prologue);

}  // namespace tenuto::codegen
