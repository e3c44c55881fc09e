#include "codegen/gpu/products.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "codegen/fusion/lowering.h"
#include "codegen/gpu/lanes.h"
#include "codegen/kernel/loop_transforms.h"
#include "codegen/kernel/prologue.h"
#include "ir/passes/graph_builder.h"
#include "symint/compare.h"
#include "symint/rewrite.h"

namespace tenuto::codegen {
namespace {

using ir::Dims;
using ir::Node;
using ir::NodeId;

// Up to this many rows or columns, reading the other operand is the cost, and no kernel does less.
constexpr int64_t kFewRows = 4;
// That holds for longer if cuBLAS needs the other operand decoded into memory first.
constexpr int64_t kFewRowsOfDecoded = 16;
// Fewer multiplications than this take about as long as the host needs to call cuBLAS.
constexpr int64_t kLeastBlasWork = int64_t{1} << 21;

bool IsAtMost(const Expr& size, int64_t most) {
  return size.is_constant() && size.constant() <= most;
}

// One stride for all of the batch's digits, if they have one.
std::optional<Expr> BatchStride(std::span<const StridedAccess::Digit> digits) {
  for (size_t d = 1; d < digits.size(); ++d) {
    if (digits[d - 1].stride != digits[d].size * digits[d].stride) return std::nullopt;
  }
  return digits.empty() ? 0 : digits.back().stride;
}

// Of the loads that both variables move: how many more are contiguous along the first.
int64_t Preference(const Stage& stage, const Expr& first, const Expr& second) {
  if (first.is_constant() || second.is_constant()) return 0;
  int64_t votes = 0;
  for (const Value& load : stage.values) {
    if (load.op != Value::Op::kLoad || !Contains(load.expr, first) || !Contains(load.expr, second))
      continue;
    votes += int64_t{IsContiguousAlong(load.expr, first)} -
             int64_t{IsContiguousAlong(load.expr, second)};
  }
  return votes;
}

}  // namespace

GpuProducts::GpuProducts(const ir::Graph& graph, const StoragePlan& storage,
                         const KernelBuilder& builder, const Group& group,
                         StorageId& next_temporary)
    : graph_(graph), storage_(storage), builder_(builder), group_(group) {
  for (const Member& member : group.members) {
    if (graph[member.node].kind == aten::matmul) matmuls_.push_back(member.node);
  }
  const Node& first = graph[matmuls_[0]];
  const std::span<const Expr> dims = first.type.dims;
  dims_ = {symint::Product(dims.first(dims.size() - 2)), dims[dims.size() - 2], dims.back()};
  k_ = graph[first.operands[0]].type.dims.back();
  if (!ir::IsFloat(first.type.dtype) || IsAtMost(m(), kFewRows) || IsAtMost(n(), kFewRows) ||
      IsAtMost(k_, 1)) {
    return;
  }
  for (const NodeId matmul : matmuls_) blas_products_.push_back(ForBlas(matmul, next_temporary));
  uses_blas_ = ChooseBlas();
}

BlasProduct GpuProducts::ForBlas(NodeId matmul, StorageId& next_temporary) const {
  const Node& node = graph_[matmul];
  const DType narrow = storage_.NarrowType(node.operands[0]);
  const bool stays_narrow = ir::IsHalf(narrow) && narrow == storage_.NarrowType(node.operands[1]) &&
                            node.type.dtype == kFloat32;
  BlasProduct product = {matmul, matmul, stays_narrow ? narrow : node.type.dtype};
  for (size_t i = 0; i < product.operands.size(); ++i) {
    product.operands[i] = OperandForBlas(node.operands[i], product.dtype, next_temporary);
  }
  const NodeId cast = storage_.RoundingOf(matmul);
  if (cast != kNone && graph_[cast].type.dtype == product.dtype &&
      std::ranges::count(group_.members, cast, &Member::node) > 0) {
    product.result = cast;
  }
  return product;
}

BlasProduct::Operand GpuProducts::OperandForBlas(NodeId operand, DType dtype,
                                                 StorageId& next_temporary) const {
  const std::span<const Expr> sizes = std::span(graph_[operand].type.dims).last(2);
  for (const bool is_transposed : {false, true}) {
    const std::optional<StridedAccess> access =
        Prologue(graph_, storage_, operand, dtype, is_transposed).InPlace();
    if (!access) continue;
    const std::optional<Expr> batch_stride = BatchStride(access->axes[StridedAccess::kBatch]);
    const Expr& stride = access->axes[StridedAccess::kRows][0].stride;
    if (batch_stride && symint::IsNonNegative(*batch_stride) &&
        LessEqual(sizes[is_transposed ? 0 : 1], stride) == symint::Truth::kTrue) {
      return {access->buffer, access->offset, *batch_stride, stride, is_transposed};
    }
  }
  const StorageId buffer = next_temporary++;
  const Prologue plain(graph_, storage_, operand, dtype, /*is_transposed=*/false);
  const Dims axes = ir::Axes(Dims{batches(), sizes[0], sizes[1]});
  const bool is_transposed = Preference(plain.stage(), axes[1], axes[2]) > 0;
  Kernel copy = Prologue(graph_, storage_, operand, dtype, is_transposed).ToBuffer(buffer);
  const Expr elements = TripCount(copy.rows), matrix = sizes[0] * sizes[1];
  return {buffer,
          0,
          elements == matrix ? 0 : matrix,
          sizes[is_transposed ? 0 : 1],
          is_transposed,
          std::move(copy),
          elements};
}

Expr GpuProducts::ChooseBlas() const {
  constexpr int64_t kEnough = 1 << 15;  // of each size, so that the work cannot overflow
  Expr work = 1, largest = 0;
  for (const Expr& size : {batches(), m(), n(), k_}) {
    work = work * Min(size, kEnough);
    largest = Max(largest, size);
  }
  Expr margin = work - kLeastBlasWork + 1;
  for (const BlasProduct& product : blas_products_) {
    for (size_t i = 0; i < product.operands.size(); ++i) {
      const bool is_decoded =
          product.operands[i].copy && storage_.IsComputed(graph_[product.matmul].operands[i]);
      margin = Min(margin, (i == 0 ? n() : m()) - (is_decoded ? kFewRowsOfDecoded : kFewRows));
      largest = Max(largest, product.operands[i].stride);
    }
  }
  return Max(Min(Min(margin, INT32_MAX - largest), 1), 0);
}

void GpuProducts::AddEpilogue(Kernel& kernel, bool stores_start,
                              absl::FunctionRef<Known(Lowering&)> start) const {
  Stage& stage = kernel.stages.emplace_back();
  Known values;
  Lowering lowering(graph_, storage_, stage, kernel.faults, [&](Lowering& self, const Access& a) {
    const auto found = values.find(a.node);
    return found != values.end() ? found->second : self.Load(a);
  });
  values = start(lowering);
  for (const Member& member : group_.members) {
    const Node& node = graph_[member.node];
    const bool is_known = values.contains(member.node);
    if (is_known ? !stores_start : node.kind == aten::matmul) continue;
    const Dims at = EpilogueIndex(graph_, storage_.layouts(), matmuls_[0], member.node);
    if (!is_known) values.emplace(member.node, lowering.Compute(member.node, at));
    if (!builder_.Escapes(member.node)) continue;
    stage.statements.push_back({.value = values.at(member.node),
                                .dtype = node.type.dtype,
                                .buffer = member.node,
                                .address = symint::Linearize(at, node.type.dims)});
  }
}

std::optional<Kernel> GpuProducts::BlasEpilogue() const {
  Kernel kernel = {.rows = LoopsOver(dims_, 0)};
  AddEpilogue(kernel, /*stores_start=*/false, [&](Lowering& lowering) {
    Known results;
    for (const BlasProduct& product : blas_products_) {
      results[product.result] = lowering.Add({.op = Value::Op::kLoad,
                                              .dtype = graph_[product.result].type.dtype,
                                              .expr = symint::Linearize(ir::Axes(dims_), dims_),
                                              .source = product.result});
    }
    return results;
  });
  if (kernel.stages[0].statements.empty() && kernel.faults.empty()) return std::nullopt;
  Tidy(kernel);
  return kernel;
}

Kernel GpuProducts::Fused() const {
  const Dims axes = ir::Axes(dims_);
  const Expr depth = Expr::Index(kFirstInnerId, k_);
  Kernel kernel = {.rows = LoopsOver(dims_, 0),
                   .stages = {{.loops = LoopsOver({&k_, 1}, kFirstInnerId)}}};
  Stage& sums = kernel.stages[0];
  Lowering lowering(graph_, storage_, sums, kernel.faults, &Lowering::Load);
  for (const NodeId matmul : matmuls_) {
    const Node& node = graph_[matmul];
    const std::span<const Expr> batch = std::span(node.type.dims).first(node.type.rank() - 2);
    const auto read = [&](size_t operand, const Expr& row, const Expr& column) {
      const std::vector<Expr> in_batch = symint::Delinearize(axes[0], batch);
      Dims at(in_batch.begin(), in_batch.end());
      at.insert(at.end(), {row, column});
      return lowering.Read(node.operands[operand], at);
    };
    sums.statements.push_back({.op = Statement::Op::kReduce,
                               .value = read(0, axes[1], depth),
                               .combine = aten::add,
                               .accumulator = node.type.dtype,
                               .dtype = node.type.dtype,
                               .row_register = static_cast<int32_t>(sums.statements.size()),
                               .factor = read(1, depth, axes[2])});
  }
  // The lanes run along the depth unless b, or with one column a, lies the other way.
  const Expr& across = axes[2].is_constant() ? axes[1] : axes[2];
  kernel.lanes_span_rows = Preference(sums, across, depth) > 0;
  // Neighbouring teams then read the same part of b, which the cache gives to all but the first.
  if (!kernel.lanes_span_rows && !axes[1].is_constant() && !axes[2].is_constant()) {
    std::swap(kernel.rows.end()[-2], kernel.rows.back());
  }
  AddEpilogue(kernel, /*stores_start=*/true, [&](Lowering& epilogue) {
    Known results;
    for (int32_t i = 0; const NodeId matmul : matmuls_) {
      results[matmul] = epilogue.Add(
          {.op = Value::Op::kRowValue, .dtype = graph_[matmul].type.dtype, .source = i++});
    }
    return results;
  });
  Tidy(kernel);
  return kernel;
}

}  // namespace tenuto::codegen
