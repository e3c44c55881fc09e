// On a CPU each kernel is a step, and a product goes to the drivers of runtime/cpu/matmul.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "codegen/kernel/long_rows.h"
#include "codegen/kernel/loop_order.h"
#include "codegen/kernel/loop_transforms.h"
#include "codegen/kernel/narrow_loops.h"
#include "codegen/kernel/prologue.h"
#include "codegen/kernel/shared_scatter.h"
#include "codegen/schedule/estimates.h"
#include "codegen/schedule/scheduler.h"

namespace tenuto::codegen {
namespace {

using ir::Node;
using ir::NodeId;

class CpuScheduler final : public Scheduler {
 public:
  using Scheduler::Scheduler;

 private:
  void AddProducts(std::span<const Group> groups) override {
    if (groups.size() > 1) return AddChain(groups);
    program_.AddStep(Matmul(groups[0], /*runs_alone=*/true), label_);
  }

  void AddKernels(const Group& group, std::vector<Kernel> kernels) override {
    for (Kernel& kernel : kernels) {
      OrderLoops(kernel);
      std::vector<Transposition> transpositions = StoreAlongLoads(kernel, next_temporary_);
      for (const Transposition& each : transpositions)
        program_.Declare(each.temporary, each.dtype, each.elements, /*is_per_thread=*/false);
      AddKernel(group, std::move(kernel));
      for (Transposition& each : transpositions) AddLoops(std::move(each.copy), each.elements);
    }
  }

  void AddKernel(const Group& group, Kernel kernel) {
    if (group.kind != Group::Kind::kAlone) AddTables(kernel);
    if (group.kind == Group::Kind::kPointwise) KeepColumnsInRegisters(kernel);
    const Stage& first = kernel.stages[0];
    const Expr elements = TripCount(kernel.rows) * TripCount(first.loops);
    const Node& node = graph_[group.members[0].node];
    if (node.kind == prim::scatter) return AddScatter(std::move(kernel), elements);
    if (group.kind == Group::Kind::kRows) return AddRows(group, std::move(kernel), elements);
    if (!IsFullReduction(node) || first.loops.empty() || first.statements.empty())
      return AddLoops(std::move(kernel), elements);
    const StorageId partials = next_temporary_++;
    Kernel finish = SplitFullReduction(kernel, partials);
    program_.Declare(partials, first.statements[0].dtype, TripCount(kernel.rows),
                     /*is_per_thread=*/false);
    AddLoops(std::move(kernel), elements);
    AddLoops(std::move(finish), 1);
  }

  void AddTables(Kernel& kernel) {
    const auto elements_of = [&](StorageId id) {
      const bool is_plain = id < graph_.size() && !storage_.layouts().HasChannelsLast(id);
      return is_plain ? graph_[id].type.numel() : 0;
    };
    while (std::optional<Table> table = Tabulate(kernel, next_temporary_, elements_of)) {
      program_.Declare(next_temporary_++, table->dtype, table->elements, /*is_per_thread=*/false);
      const Expr is_read = Min(TripCount(kernel.rows), 1);
      program_.AddStep(Loops(std::move(table->fill), table->elements, is_read), label_);
    }
  }

  void AddScatter(Kernel kernel, const Expr& elements) {
    const Expr rows = TripCount(kernel.rows);
    if (!ShareDestinations(kernel)) return AddLoops(std::move(kernel), elements);
    List("kernel ", kernel_count_++, ":\n");
    constexpr int64_t kSharesPerRow = 16;  // so that the rows do not limit the shares
    const int32_t cost = CostPerElement(kernel, target_);
    program_.AddStep(runtime::LoopStep{Call(std::move(kernel)), program_.Size(rows * kSharesPerRow),
                                       program_.Size(elements), cost},
                     label_);
  }

  // The sizes choose between the kernel and its passes over chunks.
  void AddRows(const Group& group, Kernel kernel, const Expr& elements) {
    std::optional<ChunkedRows> chunked =
        RunsAlongProduct(kernel, group) ? std::nullopt : ChunkLongRows(kernel, next_temporary_);
    if (!chunked) return AddLoops(std::move(kernel), elements);
    for (const ir::Definition& size : chunked->definitions) program_.Define(size);
    const size_t row_loops = kernel.rows.size();
    AddLoops(std::move(kernel), elements, 1 - chunked->is_wanted);
    for (const auto& [id, dtype, size] : chunked->temporaries) {
      program_.Declare(id, dtype, size, /*is_per_thread=*/false);
    }
    for (Kernel& pass : chunked->passes) {
      List(" or, for a few long rows:\n");
      const runtime::Register rows = program_.Size(chunked->is_wanted * TripCount(pass.rows));
      const bool only_combines = pass.rows.size() == row_loops;
      const int32_t cost = CostPerElement(pass, target_);
      program_.AddStep(runtime::LoopStep{Call(std::move(pass)), rows,
                                         program_.Size(only_combines ? 1 : elements), cost},
                       label_);
    }
  }

  // Such a kernel takes little time beside the product, so it is not worth compiling twice.
  bool RunsAlongProduct(const Kernel& kernel, const Group& group) {
    // An image's few channels would be one task.
    const auto reads_channels = [&](const Member& member) {
      return std::ranges::any_of(member.reads,
                                 [&](NodeId id) { return storage_.layouts().HasChannelsLast(id); });
    };
    if (kernel.lanes_span_rows && std::ranges::any_of(group.members, reads_channels)) return false;
    if (product_sizes_.empty()) {
      product_sizes_.insert(1);
      for (const Node& node : graph_.nodes) {
        if (node.kind != aten::matmul && !ir::IsAttention(node.kind)) continue;
        for (const NodeId operand : std::span(node.operands).first(2)) {
          product_sizes_.insert(graph_[operand].type.dims.begin(), graph_[operand].type.dims.end());
        }
      }
    }
    return std::ranges::all_of(kernel.stages, [&](const Stage& stage) {
      return product_sizes_.contains(TripCount(stage.loops));
    });
  }

  runtime::KernelCall Call(Kernel kernel) {
    if (listing_ != nullptr) List(ToString(kernel));
    for (const Stage& stage : kernel.stages) {
      for (const Statement& statement : stage.statements) {
        const auto row = kernels_.row_buffers().find(statement.buffer);
        if (row == kernels_.row_buffers().end()) continue;
        program_.Declare(row->first, statement.dtype, row->second, /*is_per_thread=*/true);
      }
    }
    return program_.Call(std::move(kernel), label_.name);
  }

  runtime::LoopStep Loops(Kernel kernel, const Expr& elements, const Expr& is_wanted = 1) {
    List("kernel ", kernel_count_++, ":\n");
    const runtime::Register rows = program_.Size(is_wanted * TripCount(kernel.rows));
    const int32_t cost = CostPerElement(kernel, target_);
    return {Call(std::move(kernel)), rows, program_.Size(elements), cost};
  }

  void AddLoops(Kernel kernel, const Expr& elements, const Expr& is_wanted = 1) {
    const std::optional<Expr> extent = LaneExtent(kernel);
    if (extent && extent->is_constant()) {
      if (std::optional<Kernel> unrolled = UnrollNarrowLoops(kernel, target_)) {
        const Expr rows = TripCount(unrolled->rows);
        return program_.AddStep(Loops(std::move(*unrolled), rows, is_wanted), label_);
      }
    }
    runtime::LoopStep step = Loops(std::move(kernel), elements, is_wanted);
    if (extent && !extent->is_constant()) step.lane_extent = program_.Size(*extent);
    program_.AddStep(std::move(step), label_);
  }

  // What the tiles of dot products multiply.
  DType DotType(const Node& matmul) const {
    const DType narrow = storage_.NarrowType(matmul.operands[0]);
    const bool has_tiles = matmul.type.dtype == kInt32
                               ? narrow == kInt8
                               : narrow == kBFloat16 && target_.features.bfloat16_dots;
    return has_tiles && narrow == storage_.NarrowType(matmul.operands[1]) ? narrow
                                                                          : matmul.type.dtype;
  }

  void AddOperands(NodeId id, runtime::MatmulStep& step) {
    const Node& matmul = graph_[id];
    const bool has_dots = storage_.FormOf(id) == ProductForm::kDots;
    if (has_dots) {
      step.form = runtime::MatmulStep::Form::kDots;
      step.dtype = DotType(matmul);
      List(" as dot products of ", ir::ShortName(step.dtype));
    }
    std::vector<std::pair<runtime::MatrixOperand*, Kernel>> prologues;
    for (size_t i = 0; runtime::MatrixOperand* operand : {&step.a, &step.b}) {
      const NodeId node = matmul.operands[i];
      if (!storage_.HasPrologue(id, i++)) {
        *operand = Operand(node);
        continue;
      }
      Prologue prologue(graph_, storage_, node, step.dtype, has_dots && operand == &step.b);
      if (const std::optional<StridedAccess> access =
              has_dots ? prologue.InPlace() : std::nullopt) {
        *operand = Operand(*access);
      } else {
        List(", computed");
        prologues.emplace_back(operand, has_dots ? std::move(prologue).ForWholeRows()
                                                 : std::move(prologue).ForAnyBlock());
      }
    }
    List("\n");
    const bool has_one_row = matmul.type.dims.end()[-2] == 1;
    const bool may_have_one_row = has_one_row || !matmul.type.dims.end()[-2].is_constant();
    for (auto& [operand, kernel] : prologues) {
      if (has_dots && operand == &step.b && may_have_one_row) {
        if (std::optional<Kernel> product = AsRowProduct(kernel)) {
          step.row_product = Call(*std::move(product));
          if (has_one_row) continue;
        }
      }
      operand->prologue = Call(std::move(kernel));
    }
  }

  // Adds a step that writes all of a's pairs, in the order in which its elements lie.
  StridedAccess StorePairs(NodeId a) {
    const bool is_transposed = storage_.IsTransposed(a);
    Prologue pairs = Prologue::OfPairs(graph_, storage_, a, is_transposed, is_transposed ? 1 : 2);
    const Expr batches = pairs.dims()[0];
    StridedAccess access = {.buffer = next_temporary_++};
    Kernel kernel = pairs.ToBuffer(access.buffer);
    const ir::Dims& dims = pairs.dims();
    program_.Declare(access.buffer, kInt32, symint::Product(dims), /*is_per_thread=*/false);
    OrderLoops(kernel);
    AddLoops(std::move(kernel), symint::Product(dims));
    access.axes[StridedAccess::kBatch] = {{batches, dims[0] == 1 ? 0 : dims[1] * dims[2]}};
    access.axes[is_transposed ? StridedAccess::kColumns : StridedAccess::kRows] = {
        {dims[1], dims[2]}};
    access.axes[is_transposed ? StridedAccess::kRows : StridedAccess::kColumns] = {{dims[2], 1}};
    return access;
  }

  void AddPairs(const StridedAccess& a, NodeId b, runtime::MatmulStep& step) {
    List(" in pairs of bf16");
    Prologue pairs = Prologue::OfPairs(graph_, storage_, b, /*is_transposed=*/false, 1);
    step.dtype = kBFloat16;
    step.k = program_.Size(pairs.dims()[1]);
    step.a = Operand(a);
    List(", computed\n");
    step.b.prologue = Call(std::move(pairs).ForAnyBlock());
  }

  void Transpose(runtime::MatmulStep& step) {
    List("  computed transposed, for its channels to be last\n");
    std::swap(step.m, step.n);
    std::swap(step.a, step.b);
    for (runtime::MatrixOperand* operand : {&step.a, &step.b}) {
      std::swap(operand->axes[StridedAccess::kRows], operand->axes[StridedAccess::kColumns]);
    }
  }

  runtime::MatmulStep Matmul(const Group& group, bool runs_alone = false) {
    const Node& node = graph_[group.members[0].node];
    const std::span<const Expr> dims = node.type.dims;
    const Expr& k = graph_[node.operands[0]].type.dims.back();
    std::optional<StridedAccess> pairs;
    if (storage_.FormOf(group.members[0].node) == ProductForm::kPairs)
      pairs = StorePairs(node.operands[0]);
    List("kernel ", kernel_count_++, ": matmul [", absl::StrJoin(dims, ", "), "] over ", k);
    runtime::MatmulStep step = {
        node.type.dtype, program_.Size(symint::Product(dims.first(dims.size() - 2))),
        program_.Size(dims[dims.size() - 2]), program_.Size(dims.back()), program_.Size(k)};
    pairs ? AddPairs(*pairs, node.operands[1], step) : AddOperands(group.members[0].node, step);
    if (storage_.layouts().HasChannelsLast(group.members[0].node)) Transpose(step);
    Kernel epilogue = kernels_.Epilogue(group);
    if (runs_alone) OfferDeadInputs(group, epilogue);
    step.has_flat_epilogue = epilogue.is_flat;
    step.epilogue = Call(std::move(epilogue));
    return step;
  }

  void AddChain(std::span<const Group> groups) {
    List("the next three kernels take a few rows at a time\n");
    const std::span<const Expr> dims = graph_[groups[0].members[0].node].type.dims;
    const Expr window =
        PerThread(Min(dims[dims.size() - 2], target_.tuning.chain_rows) * dims.back());
    runtime::ChainStep step;
    for (const Group& group : groups.first(2)) {
      for (const Member& member : group.members) {
        if (!kernels_.Escapes(member.node)) continue;
        step.windows.push_back(program_.Declare(member.node, graph_[member.node].type.dtype, window,
                                                /*is_per_thread=*/true));
      }
    }
    step.first = Matmul(groups[0]);
    step.middle = Loops(kernels_.Loops(groups[1]), symint::Product(dims));
    step.second = Matmul(groups[2]);
    program_.AddStep(std::move(step), label_);
  }

  absl::flat_hash_set<Expr> product_sizes_;
};

}  // namespace

Schedule ScheduleForCpu(const ir::Graph& graph, std::span<const ir::OpKind> origins,
                        const Target& target, std::string* listing) {
  return CpuScheduler(graph, origins, target, listing).Run();
}

}  // namespace tenuto::codegen
