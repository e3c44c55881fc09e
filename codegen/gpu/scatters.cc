#include "codegen/gpu/scatters.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "codegen/fusion/lowering.h"
#include "codegen/kernel/loop_transforms.h"
#include "ir/passes/graph_builder.h"
#include "symint/rewrite.h"

namespace tenuto::codegen {
namespace {

using ir::Dims;
using symint::Linearize;

class Scatter {
 public:
  Scatter(const ir::Graph& graph, const StoragePlan& storage, ir::NodeId id, StorageId claims)
      : graph_(graph),
        storage_(storage),
        id_(id),
        node_(graph[id]),
        claims_(claims),
        domain_(Domain(graph, id)),
        claim_domain_(domain_),
        claim_dims_(node_.type.dims) {}

  ParallelScatter Build() {
    const ir::Combine combine = node_.attrs.scatter().combine;
    if (combine != ir::Combine::kReplace) {
      return {{Over(domain_, [&](Lowering& lowering, const Target& target) {
        Statement update = Write(lowering, target);
        update.op = Statement::Op::kUpdate;
        update.combine = ir::CombiningOp(combine);
        update.accumulator = update.dtype;
        return update;
      })}};
    }
    ShareClaimsAlongRows();
    return {{Over(claim_domain_, [&](Lowering& l, const Target& t) { return Claim(l, t, -1); }),
             Over(claim_domain_,
                  [&](Lowering& lowering, const Target& target) {
                    Statement claim = Claim(lowering, target, Position());
                    claim.op = Statement::Op::kUpdate;
                    claim.combine = aten::maximum;
                    claim.accumulator = kInt64;
                    return claim;
                  }),
             Over(domain_, [&](Lowering& l, const Target& t) { return WriteIfClaimed(l, t); })},
            symint::Product(claim_dims_)};
  }

 private:
  using Target = Lowering::IndexedAccess;

  Kernel Over(const Dims& domain, auto statement_for) const {
    Kernel kernel = {.rows = LoopsOver(domain, 0), .stages = {{}}};
    Lowering lowering(graph_, storage_, kernel.stages[0], kernel.faults, &Lowering::Load);
    const Target target = lowering.Indexed(id_, ir::Axes(domain));
    kernel.stages[0].statements = {statement_for(lowering, target)};
    Tidy(kernel);
    return kernel;
  }

  // Where whole rows go to one index, as in x[i] = rows, one claim serves a row.
  void ShareClaimsAlongRows() {
    Stage stage;
    std::vector<KernelFault> faults;
    const Dims axes = ir::Axes(domain_);
    const Target target =
        Lowering(graph_, storage_, stage, faults, &Lowering::Load).Indexed(id_, axes);
    const auto through = node_.attrs.scatter().axes;
    for (size_t d = 0; d < through.size(); ++d) {
      if (through[d] == ir::kIndexed || axes[through[d]].is_constant()) continue;
      const auto moves = [&](const Expr& e) { return Contains(e, axes[through[d]]); };
      if (std::ranges::any_of(stage.values, moves, &Value::expr) ||
          std::ranges::count_if(target.index, moves) > 1) {
        continue;
      }
      claim_domain_[through[d]] = claim_dims_[d] = 1;
    }
  }

  Expr Position() const { return Linearize(ir::Axes(claim_domain_), claim_domain_); }

  Expr ClaimAddress(Dims index) const {
    for (size_t d = 0; d < index.size(); ++d) {
      if (claim_dims_[d] == 1) index[d] = 0;
    }
    return Linearize(index, claim_dims_);
  }

  static ValueId Number(Lowering& lowering, const Expr& e) {
    return lowering.Add({.op = Value::Op::kIndex, .dtype = kInt64, .expr = e});
  }

  Statement Claim(Lowering& lowering, const Target& target, const Expr& claim) const {
    return {.value = Number(lowering, claim),
            .dtype = kInt64,
            .buffer = claims_,
            .address = ClaimAddress(target.index),
            .predicate = target.predicate};
  }

  Statement Write(Lowering& lowering, const Target& target) const {
    return {.value = lowering.Read(node_.operands[1], ir::Axes(domain_)),
            .dtype = node_.type.dtype,
            .buffer = id_,
            .address = Linearize(target.index, node_.type.dims),
            .predicate = target.predicate};
  }

  Statement WriteIfClaimed(Lowering& lowering, const Target& target) const {
    const auto both = [&](ir::OpKind kind, ValueId a, ValueId b) {
      return lowering.Add(
          {.op = Value::Op::kCompute, .dtype = kBool, .kind = kind, .operands = {a, b}});
    };
    const ValueId claim = lowering.Add({.op = Value::Op::kLoad,
                                        .dtype = kInt64,
                                        .expr = ClaimAddress(target.index),
                                        .source = claims_,
                                        .predicate = target.predicate});
    const ValueId stands = both(aten::eq, claim, Number(lowering, Position()));
    Statement write = Write(lowering, target);
    write.predicate =
        target.predicate == kNone ? stands : both(aten::bitwise_and, target.predicate, stands);
    return write;
  }

  const ir::Graph& graph_;
  const StoragePlan& storage_;
  ir::NodeId id_;
  const ir::Node& node_;
  StorageId claims_;
  const Dims& domain_;
  Dims claim_domain_, claim_dims_;
};

}  // namespace

ParallelScatter ScatterInParallel(const ir::Graph& graph, const StoragePlan& storage, ir::NodeId id,
                                  StorageId claims) {
  return Scatter(graph, storage, id, claims).Build();
}

}  // namespace tenuto::codegen
