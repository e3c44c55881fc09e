#include "codegen/schedule.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/chains.h"
#include "codegen/fusion.h"
#include "codegen/inlining.h"
#include "codegen/kernel_builder.h"
#include "codegen/loop_transforms.h"
#include "codegen/narrow_loops.h"
#include "codegen/program_builder.h"
#include "symint/rewrite.h"

namespace tenuto::codegen {
namespace {

using ir::Node;
using ir::NodeId;

int32_t CostPerElement(const Kernel& kernel) {
  int32_t cost = 0;
  for (const Stage& stage : kernel.stages) {
    // Without lanes, an operation does one element and not a dozen.
    const int weight = stage.is_serial && !kernel.lanes_span_rows ? 12 : 1;
    for (const Value& value : stage.values) {
      cost += weight * (value.op == Value::Op::kCompute ? Cost(value.kind) : 2);
    }
    cost += weight * 4 * static_cast<int32_t>(stage.statements.size());
  }
  return cost;
}

// Whether an update may write into `buffer` while it reads from it.
bool ReadsOnlyWhereItWrites(const Stage& stage, BufferId buffer, const Statement& write) {
  return std::ranges::all_of(stage.values, [&](const Value& value) {
    return value.op != Value::Op::kLoad || value.source != buffer ||
           (!stage.is_serial && value.expr == write.address);
  });
}

class Scheduler {
 public:
  Scheduler(const ir::Graph& graph, std::span<const ir::OpKind> origins, std::string* listing)
      : graph_(graph),
        origins_(origins),
        listing_(listing),
        inlining_(graph),
        groups_(FormChains(graph, inlining_, Fuse(graph, inlining_))),
        kernels_(graph, inlining_, groups_),
        program_(graph),
        last_reader_(graph.size()),
        next_temporary_(graph.size()) {
    for (const Group& group : groups_) {
      for (const Member& member : group.members) {
        for (const NodeId read : member.reads) last_reader_[read] = &group;
      }
      if (graph[group.members[0].node].kind.has(ir::kCounts)) ++counts_to_come_;
    }
    for (const NodeId output : graph.outputs) {
      outputs_.push_back(inlining_.StorageOf(output));
      last_reader_[outputs_.back()] = nullptr;
    }
  }

  Schedule Run() {
    for (std::span<const Group> rest = groups_; !rest.empty();) {
      const std::span<const Group> next = rest.first(rest[0].starts_chain ? 3 : 1);
      label_ = Label(next);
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

  // It is named after the first op that is costly, or else the last.
  runtime::StepLabel Label(std::span<const Group> groups) const {
    std::vector<NodeId> nodes;
    for (const Group& group : groups) {
      for (const Member& member : group.members) {
        nodes.push_back(member.node);
        nodes.insert(nodes.end(), member.inlined.begin(), member.inlined.end());
      }
    }
    std::ranges::sort(nodes);
    runtime::StepLabel label = {"copy"};
    bool is_named = false;
    for (const NodeId id : nodes) {
      const ir::OpKind op = origins_.empty() ? ir::OpKind() : origins_[id];
      if (op == ir::OpKind() || graph_[id].kind.is(ir::OpClass::kLeaf)) continue;
      if (std::ranges::find(label.ops, op) == label.ops.end()) label.ops.push_back(op);
      if (!is_named) label.name = op.short_name();
      is_named |= graph_[id].kind.has(ir::kKept);
    }
    return label;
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
    const int32_t cost = CostPerElement(kernel);
    return {Call(std::move(kernel)), rows, program_.Size(elements), cost};
  }

  void AddLoops(Kernel kernel, const Expr& elements) {
    const std::optional<Expr> extent = LaneExtent(kernel);
    if (extent && extent->is_constant()) {
      if (std::optional<Kernel> unrolled = UnrollNarrowLoops(kernel)) {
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
      case prim::assign:
        return AddUpdate(group, kernels_.Assign(id));
      case prim::scatter:
        return AddUpdate(group, kernels_.Scatter(id));
      case prim::argsort:
        return AddSort(id);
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
    if (!IsTotal(node) || kernel.stages[0].loops.empty() || kernel.stages[0].statements.empty()) {
      return AddLoops(std::move(kernel), elements);
    }
    const BufferId partials = next_temporary_++;
    Kernel finish = SplitTotal(kernel, partials);
    program_.Declare(partials, kernel.stages[0].statements[0].dtype, TripCount(kernel.rows),
                     /*is_per_thread=*/false);
    AddLoops(std::move(kernel), elements);
    AddLoops(std::move(finish), 1);
  }

  runtime::MatmulStep::Operand Operand(NodeId id) {
    const StridedAccess access = inlining_.StridesOf(id);
    runtime::MatmulStep::Operand operand = {program_.Use(access.buffer),
                                            program_.Size(access.offset)};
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

  runtime::MatmulStep Matmul(const Group& group, bool runs_alone = false) {
    const Node& node = graph_[group.members[0].node];
    const std::span<const Expr> dims = node.type.dims;
    const Expr& k = graph_[node.operands[0]].type.dims.back();
    List("kernel ", kernel_count_++, ": matmul [", absl::StrJoin(dims, ", "), "] over ", k);
    runtime::MatmulStep step = {node.type.dtype,
                                program_.Size(symint::Product(dims.first(dims.size() - 2))),
                                program_.Size(dims[dims.size() - 2]),
                                program_.Size(dims.back()),
                                program_.Size(k),
                                Operand(node.operands[0]),
                                Operand(node.operands[1])};
    List("\n");
    Kernel epilogue = kernels_.Epilogue(group);
    if (runs_alone) OfferDeadInputs(group, epilogue);
    step.epilogue = Call(std::move(epilogue));
    return step;
  }

  void AddChain(std::span<const Group> groups) {
    List("the next three kernels take a few rows at a time\n");
    const std::span<const Expr> dims = graph_[groups[0].members[0].node].type.dims;
    const Expr window =
        PerThread(Min(dims[dims.size() - 2], runtime::ChainStep::kMaxRows) * dims.back());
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

  // An output of a pointwise kernel may overwrite an input that is read for the last time, and
  // only where that output is written.
  void OfferDeadInputs(const Group& group, const Kernel& kernel) {
    const Stage& stage = kernel.stages[0];
    if (counts_to_come_ > 0 || kernel.stages.size() > 1 || !stage.loops.empty()) return;
    std::vector<NodeId> taken;
    if (kernel.is_epilogue) taken = group.members[0].reads;
    for (const Statement& store : stage.statements) {
      if (store.buffer == kNone || last_reader_[store.buffer] != nullptr) continue;
      const auto is_dead = [&](const Value& load) {
        if (load.op != Value::Op::kLoad || load.source < 0) return false;
        const Node& input = graph_[load.source];
        return input.kind == prim::input && last_reader_[load.source] == &group &&
               input.type == graph_[store.buffer].type &&
               !absl::c_linear_search(taken, load.source) &&
               ReadsOnlyWhereItWrites(stage, load.source, store);
      };
      const auto donor = std::ranges::find_if(stage.values, is_dead);
      if (donor == stage.values.end()) continue;
      program_.OfferInput(program_.Use(store.buffer), taken.emplace_back(donor->source));
    }
  }

  // Updates in place if the old version is dead.
  void AddUpdate(const Group& group, Kernel kernel) {
    const NodeId id = group.members[0].node;
    const NodeId old = inlining_.StorageOf(graph_[id].operands[0]);
    const Stage& stage = kernel.stages[0];
    const bool is_dead =
        last_reader_[old] == &group && ReadsOnlyWhereItWrites(stage, old, stage.statements[0]);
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
    const bool appends = symint::Product(std::span(cat.type.dims).first(cat.attrs[0])) == 1;
    bool is_first = true;
    for (const Piece& piece : PiecesOf(graph_, inlining_, id)) {
      if (std::exchange(is_first, false) && appends && graph_[piece.node].kind == prim::input &&
          last_reader_[piece.node] == &group) {
        AddCopy(piece.node, id, /*is_dead=*/true);
      } else {
        AddLoops(kernels_.CatPiece(id, piece), graph_[piece.node].type.numel());
      }
    }
  }

  void AddSort(NodeId id) {
    const Node& node = graph_[id];
    const NodeId from = inlining_.StorageOf(node.operands[0]);
    const std::span<const Expr> dims = graph_[node.operands[0]].type.dims;
    List("b", id, " = argsort(b", from, ")\n");
    program_.AddStep(runtime::SortStep{program_.Use(from), program_.Use(id),
                                       program_.Size(symint::Product(dims.first(dims.size() - 1))),
                                       program_.Size(dims.back()),
                                       program_.Size(node.type.dims.back()), node.attrs[0] != 0},
                     Labelled("sort"));
  }

  void AddCount(NodeId id) {
    const Node& node = graph_[id];
    const NodeId mask = inlining_.StorageOf(node.operands[0]);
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
  std::string* listing_;
  Inlining inlining_;
  std::vector<Group> groups_;
  KernelBuilder kernels_;
  ProgramBuilder program_;
  std::vector<const Group*> last_reader_;  // null for an output
  std::vector<BufferId> outputs_;
  BufferId next_temporary_;
  runtime::StepLabel label_;  // of the groups being added
  int32_t kernel_count_ = 0, counts_to_come_ = 0;
};

}  // namespace

Schedule MakeSchedule(const ir::Graph& graph, std::span<const ir::OpKind> origins,
                      std::string* listing) {
  return Scheduler(graph, origins, listing).Run();
}

}  // namespace tenuto::codegen
