#include "codegen/schedule.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/fusion.h"
#include "codegen/inlining.h"
#include "codegen/kernel_builder.h"
#include "codegen/kernel_signature.h"
#include "codegen/loop_transforms.h"
#include "codegen/memory_plan.h"
#include "symint/rewrite.h"

namespace tenuto::codegen {
namespace {

using ir::Node;
using ir::NodeId;
using runtime::Register;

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
bool ReadsOnlyWhereItWrites(const Kernel& update, BufferId buffer) {
  const Stage& stage = update.stages[0];
  return std::ranges::all_of(stage.values, [&](const Value& value) {
    return value.op != Value::Op::kLoad || value.source != buffer ||
           (!stage.is_serial && value.expr == stage.statements[0].address);
  });
}

class Scheduler {
 public:
  Scheduler(const ir::Graph& graph, std::string* listing)
      : graph_(graph),
        listing_(listing),
        inlining_(graph),
        groups_(Fuse(graph, inlining_)),
        builder_(graph, inlining_, groups_),
        last_reader_(graph.size()),
        next_temporary_(graph.size()),
        definitions_(graph.definitions),
        checks_(graph.checks) {
    for (const Group& group : groups_) {
      for (const Member& member : group.members) {
        for (const NodeId read : member.reads) last_reader_[read] = &group;
      }
      if (graph[group.members[0].node].kind.has(ir::kCounts)) ++counts_to_come_;
    }
    for (const NodeId output : graph.outputs) last_reader_[inlining_.StorageOf(output)] = nullptr;
  }

  Schedule Run() {
    DeclareArguments();
    BeginSegment();
    for (const Group& group : groups_) Add(group);
    for (const NodeId output : graph_.outputs) {
      program().outputs.push_back(Use(inlining_.StorageOf(output)));
      for (const Expr& size : graph_[output].type.dims)
        program().output_sizes.push_back(Size(size));
    }
    program().segments.back().tape_end = program().tape.size();
    PlanMemory(lifetimes_, program());
    return std::move(schedule_);
  }

 private:
  runtime::Program& program() { return schedule_.program; }
  Register Size(const Expr& e) { return program().tape.Add(e); }
  std::vector<Register> Sizes(std::span<const Expr> list) {
    std::vector<Register> registers;
    for (const Expr& e : list) registers.push_back(Size(e));
    return registers;
  }

  void DeclareArguments() {
    std::vector<Expr> symbols;
    ForEachExpr(graph_, [&](const Expr& e) {
      ForEachAtom(e, [&](const Expr& atom) {
        if (!atom.is(symint::AtomKind::kSize) && !atom.is(symint::AtomKind::kInteger)) return;
        symbols.resize(std::max<size_t>(symbols.size(), atom.id() + 1));
        symbols[atom.id()] = atom;
      });
    });
    // A number is missing where renaming the symbols let one be simplified away.
    for (int64_t id = 0; const Expr& symbol : symbols) {
      program().symbols.push_back(
          program().tape.Input(symbol.is_constant() ? Expr::Size(id) : symbol));
      ++id;
    }
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (graph_[id].kind != prim::input) continue;
      program().buffers[Use(id)].slot = graph_[id].attrs[0];
      ++program().slot_count;
    }
  }

  // Takes in the definitions and checks that the counts so far allow.
  void BeginSegment() {
    if (!program().segments.empty()) program().segments.back().tape_end = program().tape.size();
    runtime::Segment& segment = program().segments.emplace_back();
    const auto is_known = [&](const Expr& e) {
      bool known = true;
      ForEachAtom(e, [&](const Expr& atom) {
        known &= !atom.is(symint::AtomKind::kCount) || known_counts_.contains(atom);
      });
      return known;
    };
    std::erase_if(definitions_, [&](const ir::Definition& definition) {
      if (!is_known(definition.value)) return false;
      program().tape.Bind(definition.symbol, Size(definition.value));
      return known_counts_.insert(definition.symbol).second;
    });
    std::erase_if(checks_, [&](const ir::Check& check) {
      if (!is_known(check.a) || !is_known(check.b)) return false;
      segment.checks.push_back({check, Size(check.a), Size(check.b)});
      return true;
    });
  }

  runtime::BufferId NewBuffer(BufferId id, DType dtype, const Expr& elements, bool is_per_thread) {
    const auto planned = static_cast<runtime::BufferId>(lifetimes_.size());
    const auto segment = std::max(static_cast<int32_t>(program().segments.size()) - 1, 0);
    program().buffers.push_back({dtype, Size(elements), is_per_thread});
    lifetimes_.push_back({steps_, steps_, segment, segment, elements * ir::ByteSize(dtype)});
    return planned_[id] = planned;
  }

  // The program's buffer, which lives at least until the step being added.
  runtime::BufferId Use(BufferId id) {
    if (auto found = planned_.find(id); found != planned_.end()) {
      lifetimes_[found->second].last_step = steps_;
      lifetimes_[found->second].last_segment = static_cast<int32_t>(program().segments.size()) - 1;
      return found->second;
    }
    const ir::Type& type = graph_[id].type;
    const auto row = builder_.row_buffers().find(id);
    const bool is_row = row != builder_.row_buffers().end();
    return NewBuffer(id, type.dtype, is_row ? row->second : type.numel(), is_row);
  }

  template <typename... Parts>
  void List(const Parts&... parts) {
    if (listing_ != nullptr) absl::StrAppend(listing_, parts...);
  }

  void AddStep(runtime::Step step) {
    program().segments.back().steps.push_back(std::move(step));
    ++steps_;
  }

  runtime::KernelCall Call(Kernel kernel) {
    if (listing_ != nullptr) List(ToString(kernel));
    const Signature signature = Abstract(kernel);
    runtime::KernelCall call = {.sizes = Sizes(signature.sizes), .scalars = signature.scalars};
    for (const BufferId buffer : signature.buffers) call.buffers.push_back(Use(buffer));
    for (const KernelFault& fault : kernel.faults) {
      call.faults.push_back(static_cast<int32_t>(program().fault_sites.size()));
      program().fault_sites.push_back(
          {fault.node, graph_[fault.node].origin, fault.dim, Size(fault.size)});
    }
    std::string text = ToString(kernel);
    const auto [entry, is_new] = functions_.try_emplace(text, schedule_.kernels.size());
    if (is_new) {
      schedule_.kernels.push_back(
          {std::move(kernel), std::move(text), static_cast<int>(call.buffers.size()),
           static_cast<int>(call.sizes.size()), static_cast<int>(call.scalars.size())});
    }
    call.function = entry->second;
    return call;
  }

  void AddLoops(Kernel kernel, const Expr& elements) {
    List("kernel ", kernels_++, ":\n");
    const Register rows = Size(TripCount(kernel.rows));
    const int32_t cost = CostPerElement(kernel);
    AddStep(runtime::LoopStep{Call(std::move(kernel)), rows, Size(elements), cost});
  }

  void Add(const Group& group) {
    const NodeId id = group.members[0].node;
    const Node& node = graph_[id];
    switch (node.kind) {
      case aten::matmul:
        return AddMatmul(group);
      case prim::assign:
        return AddUpdate(group, builder_.Assign(id));
      case prim::scatter:
        return AddUpdate(group, builder_.Scatter(id));
      case prim::argsort:
        return AddSort(id);
      case aten::nonzero:
      case prim::count:
        return AddCount(id);
      case aten::cat:
        for (const Piece& piece : PiecesOf(graph_, inlining_, id)) {
          AddLoops(builder_.CatPiece(id, piece), graph_[piece.node].type.numel());
        }
        return;
      default:
        break;
    }
    Kernel kernel = builder_.Loops(group);
    const Expr elements = TripCount(kernel.rows) * TripCount(kernel.stages[0].loops);
    if (!IsTotal(node) || kernel.stages[0].loops.empty() || kernel.stages[0].statements.empty()) {
      return AddLoops(std::move(kernel), elements);
    }
    const BufferId partials = next_temporary_++;
    Kernel finish = SplitTotal(kernel, partials);
    NewBuffer(partials, kernel.stages[0].statements[0].dtype, TripCount(kernel.rows), false);
    AddLoops(std::move(kernel), elements);
    AddLoops(std::move(finish), 1);
  }

  void AddMatmul(const Group& group) {
    const Node& node = graph_[group.members[0].node];
    const std::span<const Expr> dims = node.type.dims;
    const Expr& k = graph_[node.operands[0]].type.dims.back();
    List("kernel ", kernels_++, ": matmul [", absl::StrJoin(dims, ", "), "] over ", k);
    const auto operand = [&](int i) -> runtime::MatmulStep::Operand {
      const StridedAccess access = inlining_.StridesOf(node.operands[i]);
      List(", b", access.buffer, " + ", access.offset, " by (", absl::StrJoin(access.strides, ", "),
           ")");
      return {Use(access.buffer), Size(access.offset), Sizes(access.strides)};
    };
    runtime::MatmulStep step = {node.type.dtype,
                                Sizes(dims.first(dims.size() - 2)),
                                Size(dims[dims.size() - 2]),
                                Size(dims.back()),
                                Size(k),
                                operand(0),
                                operand(1)};
    List("\n");
    step.epilogue = Call(builder_.Epilogue(group));
    AddStep(std::move(step));
  }

  // Updates in place if the old version is dead. For an input that is only known at launch, and it
  // must not be overwritten while a later check could still fail.
  void AddUpdate(const Group& group, Kernel kernel) {
    const NodeId id = group.members[0].node;
    const NodeId old = inlining_.StorageOf(graph_[id].operands[0]);
    const bool is_dead = last_reader_[old] == &group && ReadsOnlyWhereItWrites(kernel, old);
    if (is_dead && graph_[old].kind != prim::input) {
      List("b", id, " takes the place of b", old, "\n");
      const runtime::BufferId buffer = Use(old);
      planned_[id] = buffer;
    } else {
      const bool may_take = is_dead && counts_to_come_ == 0;
      List("b", id, may_take ? " takes or copies b" : " copies b", old, "\n");
      const runtime::CopyStep copy = {Use(old), Use(id)};
      if (may_take) program().buffers[copy.to].donor = graph_[old].attrs[0];
      AddStep(copy);
    }
    AddLoops(std::move(kernel), symint::Product(Domain(graph_, id)));
  }

  void AddSort(NodeId id) {
    const Node& node = graph_[id];
    const NodeId from = inlining_.StorageOf(node.operands[0]);
    const std::span<const Expr> dims = graph_[node.operands[0]].type.dims;
    List("b", id, " = argsort(b", from, ")\n");
    AddStep(runtime::SortStep{Use(from), Use(id),
                              Size(symint::Product(dims.first(dims.size() - 1))), Size(dims.back()),
                              Size(node.type.dims.back()), node.attrs[0] != 0});
  }

  void AddCount(NodeId id) {
    const Node& node = graph_[id];
    const NodeId mask = inlining_.StorageOf(node.operands[0]);
    const Expr& count = node.type.dims[0];
    List("b", id, " = ", node.kind.short_name(), "(b", mask, "), which gives ", count, "\n");
    AddStep(runtime::CountStep{Use(mask), program().tape.Input(count)});
    known_counts_.insert(count);
    --counts_to_come_;
    BeginSegment();
    Use(id);
    if (node.kind != aten::nonzero) return;
    AddStep(runtime::NonzeroStep{Use(mask), Use(id), Sizes(graph_[node.operands[0]].type.dims)});
  }

  const ir::Graph& graph_;
  std::string* listing_;
  Inlining inlining_;
  std::vector<Group> groups_;
  KernelBuilder builder_;
  std::vector<const Group*> last_reader_;  // null for an output
  BufferId next_temporary_;

  Schedule schedule_;
  absl::flat_hash_map<BufferId, runtime::BufferId> planned_;
  std::vector<Lifetime> lifetimes_;
  absl::flat_hash_map<std::string, int32_t> functions_;
  int32_t steps_ = 0, kernels_ = 0, counts_to_come_ = 0;

  absl::flat_hash_set<Expr> known_counts_;
  std::vector<ir::Definition> definitions_;  // those still waiting for a count
  std::vector<ir::Check> checks_;
};

}  // namespace

Schedule MakeSchedule(const ir::Graph& graph, std::string* listing) {
  return Scheduler(graph, listing).Run();
}

}  // namespace tenuto::codegen
