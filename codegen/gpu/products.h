#pragma once

// The two ways in which a GPU runs a group of matmuls with their epilogue. The sizes choose at each
// launch.
//
// With few rows, or little work, one kernel does it all. It is an ordinary reduction, whose
// operands are computed in registers, so a narrow or quantised weight is read once as it is:
//
//   for i2 < n:
//     for i1 < m:
//       for i32 < k (lanes):   r0 = sum(a[i1, i32] * decoded(b[i2, i32]))
//       once:                  c[i1, i2] = epilogue(r0)
//
// Otherwise cuBLAS multiplies. An operand that it cannot read is first written out as a plain
// matrix, and the epilogue is a kernel of its own.

#include <array>
#include <optional>
#include <vector>

#include "codegen/fusion/groups.h"
#include "codegen/fusion/storage_plan.h"
#include "codegen/kernel/kernel.h"
#include "codegen/kernel/kernel_builder.h"

namespace tenuto::codegen {

// See runtime::BlasStep.
struct BlasProduct {
  struct Operand {
    StorageId buffer;
    Expr offset, batch_stride, stride;
    bool is_transposed;
    // If it is set, this first writes the operand to `buffer`, which is a temporary.
    std::optional<Kernel> copy;
    Expr elements;
  };

  ir::NodeId matmul;
  ir::NodeId result;  // the matmul, or the cast that rounds it to its operands' dtype
  DType dtype;
  std::array<Operand, 2> operands;
};

class GpuProducts {
 public:
  GpuProducts(const ir::Graph& graph, const StoragePlan& storage, const KernelBuilder& builder,
              const Group& group, StorageId& next_temporary);

  const Expr& batches() const { return dims_[0]; }
  const Expr& m() const { return dims_[1]; }
  const Expr& n() const { return dims_[2]; }
  const Expr& k() const { return k_; }

  // 1 for the sizes that go to cuBLAS, and else 0.
  const Expr& uses_blas() const { return uses_blas_; }
  const std::vector<BlasProduct>& blas_products() const { return blas_products_; }
  // Nothing if those products are the group's only results.
  std::optional<Kernel> BlasEpilogue() const;

  Kernel Fused() const;

 private:
  using Known = absl::flat_hash_map<ir::NodeId, ValueId>;

  BlasProduct ForBlas(ir::NodeId matmul, StorageId& next_temporary) const;
  BlasProduct::Operand OperandForBlas(ir::NodeId operand, DType dtype,
                                      StorageId& next_temporary) const;
  Expr ChooseBlas() const;
  // Adds a stage for the members that follow the products. `start` gives their results as values.
  void AddEpilogue(Kernel& kernel, bool stores_start,
                   absl::FunctionRef<Known(Lowering&)> start) const;

  const ir::Graph& graph_;
  const StoragePlan& storage_;
  const KernelBuilder& builder_;
  const Group& group_;
  std::vector<ir::NodeId> matmuls_;
  ir::Dims dims_;  // batches, m and n
  Expr k_, uses_blas_;
  std::vector<BlasProduct> blas_products_;
};

}  // namespace tenuto::codegen
