#pragma once

// The kernel that computes a block of a matmul's operand. For weights in blocks of 32 it comes out
// as this, with no division left:
//
//   for i0 < rows:
//     for i32 < s1:
//       for i33 < 32 (lanes):   block[i0*stride + 32*i32 + i33] = scale[.. i32] * byte[.. i33]

#include <optional>
#include <span>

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
  // It writes an int32 for each two neighbours along the rows (1) or the columns (2) of its blocks.
  // They are bfloat16, and the first has the low bits. An odd one out is paired with 0.
  static Prologue OfPairs(const ir::Graph& graph, const StoragePlan& storage, ir::NodeId operand,
                          bool is_transposed, int paired_dim);

  // Where the elements already lie, if the kernel would only copy contiguous rows.
  std::optional<StridedAccess> InPlace() const;

  Kernel ForWholeRows() &&;
  Kernel ForAnyBlock() &&;
  // An ordinary kernel that writes it all. A matrix that the whole batch shares is written once.
  Kernel ToBuffer(StorageId buffer);

  // In terms of the axes of [batches, rows, columns].
  const Stage& stage() const { return kernel_.stages[0]; }

  // Those three. After ToBuffer they are the buffer's.
  const ir::Dims& dims() const { return dims_; }

 private:
  Prologue(std::span<const Expr> operand_dims, bool is_transposed);

  void MoveToBlock(const Expr& column, const Expr& first_column);

  ir::Dims dims_;  // batches, rows and columns
  Kernel kernel_;
};

// A prologue for whole rows as a row product, if its blocks are of a size that allows that.
std::optional<Kernel> AsRowProduct(const Kernel& prologue);

}  // namespace tenuto::codegen
