#include "codegen/schedule/schedule.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/fusion/chains.h"
#include "codegen/fusion/groups.h"
#include "codegen/fusion/storage_plan.h"
#include "codegen/kernel/kernel_builder.h"
#include "codegen/kernel/loop_transforms.h"
#include "codegen/kernel/narrow_loops.h"
#include "codegen/kernel/prologue.h"
#include "codegen/schedule/donation.h"
#include "codegen/schedule/estimates.h"
#include "codegen/schedule/labels.h"
#include "codegen/schedule/program_builder.h"
#include "symint/memo.h"
#include "symint/rewrite.h"

namespace tenuto::codegen {
namespace {

using ir::Node;
using ir::NodeId;

class Scheduler {
 public:
  Scheduler(const ir::Graph& graph, std::span<const ir::OpKind> origins, const Target& target,
            std::string* listing)
      : graph_(graph),
        origins_(origins),
        target_(target),
        listing_(listing),
        storage_(graph),
        groups_(FormChains(graph, storage_, Fuse(graph, storage_))),
        kernels_(graph, storage_, groups_),
        program_(graph),
        last_readers_(graph.size()),
        next_temporary_(graph.size()) {
    for (const Group& group : groups_) {
      for (const Member& member : group.members) {
        for (const NodeId read : member.reads) last_readers_[read] = &group;
      }
      if (graph[group.members[0].node].kind.has(ir::kCounts)) ++counts_to_come_;
    }
    for (const NodeId output : graph.outputs) {
      outputs_.push_back(storage_.StorageOf(output));
      last_readers_[outputs_.back()] = nullptr;
    }
  }

  Schedule Run() {
    for (std::span<const Group> rest = groups_; !rest.empty();) {
      const std::span<const Group> next = rest.first(rest[0].starts_chain ? 3 : 1);
      label_ = LabelOf(graph_, origins_, next);
      next.size() > 1 ? AddChain(next) : Add(next[0]);
      rest = rest.subspan(next.size());
    }
    return program_.Finish(outputs_);
  }

 private:
  template <typename... Parts>
  void List(const Parts&... parts) {
    if (listing_ != nullptr) absl::StrAppend(listing_, parts...);
  }

  runtime::StepLabel Labelled(const char* name) const { return {name, label_.ops}; }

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

  runtime::LoopStep Loops(Kernel kernel, const Expr& elements) {
    List("kernel ", kernel_count_++, ":\n");
    const runtime::Register rows = program_.Size(TripCount(kernel.rows));
    const int32_t cost = CostPerElement(kernel, target_);
    return {Call(std::move(kernel)), rows, program_.Size(elements), cost};
  }

  void AddLoops(Kernel kernel, const Expr& elements) {
    const std::optional<Expr> extent = LaneExtent(kernel);
    if (extent && extent->is_constant()) {
      if (std::optional<Kernel> unrolled = UnrollNarrowLoops(kernel, target_)) {
        const Expr rows = TripCount(unrolled->rows);
        return program_.AddStep(Loops(std::move(*unrolled), rows), label_);
      }
    }
    runtime::LoopStep step = Loops(std::move(kernel), elements);
    if (extent && !extent->is_constant()) step.lane_extent = program_.Size(*extent);
    program_.AddStep(std::move(step), label_);
  }

  static Expr Elements(const Kernel& kernel) {
    return TripCount(kernel.rows) * TripCount(kernel.stages[0].loops);
  }

  void Add(const Group& group) {
    const NodeId id = group.members[0].node;
    const Node& node = graph_[id];
    switch (node.kind) {
      case aten::matmul:
        return program_.AddStep(Matmul(group, /*runs_alone=*/true), label_);
      case prim::attention:
      case prim::attention_backward:
        return AddAttention(id);
      case prim::assign:
        return AddUpdate(group, kernels_.Assign(id));
      case prim::scatter:
        return AddUpdate(group, kernels_.Scatter(id));
      case prim::argsort:
        return AddSort(id);
      case prim::call:
        return AddCall(id);
      case aten::nonzero:
      case prim::count:
        return AddCount(id);
      case aten::cat:
        return AddCat(group);
      default:
        break;
    }
    Kernel kernel = kernels_.Loops(group);
    const Expr elements = Elements(kernel);
    OfferDeadInputs(group, kernel);
    if (!IsFullReduction(node) || kernel.stages[0].loops.empty() ||
        kernel.stages[0].statements.empty()) {
      return AddLoops(std::move(kernel), elements);
    }
    const StorageId partials = next_temporary_++;
    Kernel finish = SplitFullReduction(kernel, partials);
    program_.Declare(partials, kernel.stages[0].statements[0].dtype, TripCount(kernel.rows),
                     /*is_per_thread=*/false);
    AddLoops(std::move(kernel), elements);
    AddLoops(std::move(finish), 1);
  }

  runtime::MatrixOperand Operand(NodeId id) { return Operand(storage_.StridesOf(id)); }

  runtime::MatrixOperand Operand(const StridedAccess& access) {
    runtime::MatrixOperand operand = {program_.Use(access.buffer), program_.Size(access.offset)};
    List(", b", access.buffer, " + ", access.offset, " by ");
    for (size_t axis = 0; axis < access.axes.size(); ++axis) {
      List("(");
      for (const auto& [size, stride] : access.axes[axis]) {
        List(operand.axes[axis].empty() ? "" : ", ", stride);
        operand.axes[axis].push_back({program_.Size(size), program_.Size(stride)});
      }
      List(")");
    }
    return operand;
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

  runtime::MatmulStep Matmul(const Group& group, bool runs_alone = false) {
    const Node& node = graph_[group.members[0].node];
    const std::span<const Expr> dims = node.type.dims;
    const Expr& k = graph_[node.operands[0]].type.dims.back();
    List("kernel ", kernel_count_++, ": matmul [", absl::StrJoin(dims, ", "), "] over ", k);
    runtime::MatmulStep step = {
        node.type.dtype, program_.Size(symint::Product(dims.first(dims.size() - 2))),
        program_.Size(dims[dims.size() - 2]), program_.Size(dims.back()), program_.Size(k)};
    AddOperands(group.members[0].node, step);
    Kernel epilogue = kernels_.Epilogue(group);
    if (runs_alone) OfferDeadInputs(group, epilogue);
    step.epilogue = Call(std::move(epilogue));
    return step;
  }

  void AddAttention(NodeId id) {
    const Node& node = graph_[id];
    const auto dims = [&](size_t i) -> std::span<const Expr> {
      return graph_[node.operands[i]].type.dims;
    };
    const std::span<const Expr> query = dims(ir::kQuery), value = dims(ir::kValue);
    const size_t row = query.size() - 2;
    const auto group = [&](size_t i) {
      return program_.Size(node.attrs.attention().is_grouped
                               ? FloorDiv(query[row - 1], Max(dims(i)[row - 1], 1))
                               : 1);
    };
    const auto whole = [&](size_t i) { return program_.Use(storage_.StorageOf(node.operands[i])); };
    List("kernel ", kernel_count_++, ": b", id, " = ", node.kind.short_name(), " [",
         absl::StrJoin(query, ", "), "] over ", value[row]);
    runtime::AttentionStep step = {.dtype = graph_[node.operands[ir::kQuery]].type.dtype,
                                   .heads = program_.Size(symint::Product(query.first(row))),
                                   .key_group = group(ir::kKey),
                                   .value_group = group(ir::kValue),
                                   .queries = program_.Size(query[row]),
                                   .keys = program_.Size(value[row]),
                                   .width = program_.Size(query.back()),
                                   .value_width = program_.Size(value.back()),
                                   .query = Operand(node.operands[ir::kQuery]),
                                   .key = Operand(node.operands[ir::kKey]),
                                   .value = Operand(node.operands[ir::kValue]),
                                   .is_causal = node.attrs.attention().is_causal,
                                   .scale = whole(ir::kScale),
                                   .result = program_.Use(id)};
    if (node.operands.size() > MaskOperand(node.kind)) step.mask = Operand(node.operands.back());
    if (node.kind == prim::attention_backward) {
      step.backward = {whole(ir::kForwardResult), Operand(node.operands[ir::kGradient])};
    }
    List("\n");
    program_.AddStep(std::move(step), label_);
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

  // Whether an input is dead is only known at launch, and it must not be overwritten while a later
  // check could still fail.
  void AddCopy(NodeId old, NodeId id, bool is_dead) {
    const bool may_take = is_dead && counts_to_come_ == 0;
    List("b", id, may_take ? " takes or copies b" : " copies b", old, "\n");
    const runtime::CopyStep copy = {program_.Use(old), program_.Use(id)};
    if (may_take) program_.OfferInput(copy.to, old);
    program_.AddStep(copy, Labelled("copy"));
  }

  void OfferDeadInputs(const Group& group, const Kernel& kernel) {
    if (counts_to_come_ > 0) return;  // see AddCopy
    for (const auto& [output, input] : FindDonations(graph_, group, kernel, last_readers_)) {
      program_.OfferInput(program_.Use(output), input);
    }
  }

  // Updates in place if the old version is dead.
  void AddUpdate(const Group& group, Kernel kernel) {
    const NodeId id = group.members[0].node;
    const NodeId old = storage_.StorageOf(graph_[id].operands[0]);
    const Stage& stage = kernel.stages[0];
    const bool is_dead =
        last_readers_[old] == &group && ReadsOnlyWhereItWrites(stage, old, stage.statements[0]);
    if (is_dead && graph_[old].kind != prim::input) {
      List("b", id, " takes the place of b", old, "\n");
      program_.Rename(old, id);
    } else {
      AddCopy(old, id, is_dead);
    }
    AddLoops(std::move(kernel), symint::Product(Domain(graph_, id)));
  }

  // A cat that only appends to an input, as a KV cache does, may grow that input's buffer.
  void AddCat(const Group& group) {
    const NodeId id = group.members[0].node;
    const Node& cat = graph_[id];
    const bool appends = symint::Product(std::span(cat.type.dims).first(cat.attrs.dim())) == 1;
    bool is_first = true;
    for (const Piece& piece : PiecesOf(graph_, storage_, id)) {
      if (std::exchange(is_first, false) && appends && graph_[piece.node].kind == prim::input &&
          last_readers_[piece.node] == &group) {
        AddCopy(piece.node, id, /*is_dead=*/true);
      } else {
        AddLoops(kernels_.CatPiece(id, piece), graph_[piece.node].type.numel());
      }
    }
  }

  void AddSort(NodeId id) {
    const Node& node = graph_[id];
    const NodeId from = storage_.StorageOf(node.operands[0]);
    const std::span<const Expr> dims = graph_[node.operands[0]].type.dims;
    List("b", id, " = argsort(b", from, ")\n");
    program_.AddStep(
        runtime::SortStep{program_.Use(from), program_.Use(id),
                          program_.Size(symint::Product(dims.first(dims.size() - 1))),
                          program_.Size(dims.back()), program_.Size(node.type.dims.back()),
                          node.attrs.descending()},
        Labelled("sort"));
  }

  void AddCall(NodeId id) {
    const Node& node = graph_[id];
    const std::span<const Expr> dims = node.type.dims;
    runtime::CallStep step = {
        .function = node.attrs.call().function,
        .options = node.attrs.call().options,
        .batches = program_.Size(symint::Product(dims.first(dims.size() - 1))),
        .length = program_.Size(dims.back())};
    List("b", id, " = call ", step.function, "(");
    for (const NodeId operand : node.operands) {
      if (graph_[operand].type.is_size) continue;
      const NodeId from = storage_.StorageOf(operand);
      const auto sizes = std::span(graph_[operand].type.dims).last(ir::kCallMatrixDims);
      List(step.operands.empty() ? "b" : ", b", from);
      step.operands.push_back({program_.Use(from), program_.Size(sizes[0]), program_.Size(sizes[1]),
                               program_.Size(sizes[2])});
    }
    List(")\n");
    step.result = program_.Use(id);
    program_.AddStep(std::move(step), label_);
  }

  void AddCount(NodeId id) {
    const Node& node = graph_[id];
    const NodeId mask = storage_.StorageOf(node.operands[0]);
    const Expr& count = node.type.dims[0];
    List("b", id, " = ", node.kind.short_name(), "(b", mask, "), which gives ", count, "\n");
    program_.AddCount(mask, count, Labelled("count"));
    --counts_to_come_;
    program_.Use(id);
    if (node.kind != aten::nonzero) return;
    program_.AddStep(runtime::NonzeroStep{program_.Use(mask), program_.Use(id),
                                          program_.Sizes(graph_[node.operands[0]].type.dims)},
                     Labelled("nonzero"));
  }

  const ir::Graph& graph_;
  std::span<const ir::OpKind> origins_;
  const Target& target_;
  std::string* listing_;
  StoragePlan storage_;
  std::vector<Group> groups_;
  KernelBuilder kernels_;
  ProgramBuilder program_;
  LastReaders last_readers_;
  std::vector<StorageId> outputs_;
  StorageId next_temporary_;
  runtime::StepLabel label_;  // of the groups being added
  int32_t kernel_count_ = 0, counts_to_come_ = 0;
};

}  // namespace

Schedule MakeSchedule(const ir::Graph& graph, std::span<const ir::OpKind> origins,
                      const Target& target, std::string* listing) {
  const symint::Memo memo;
  return Scheduler(graph, origins, target, listing).Run();
}

}  // namespace tenuto::codegen
