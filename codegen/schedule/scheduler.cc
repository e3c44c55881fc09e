#include "codegen/schedule/scheduler.h"

#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "codegen/fusion/fusion.h"
#include "codegen/schedule/labels.h"

namespace tenuto::codegen {

using ir::Node;
using ir::NodeId;

Scheduler::Scheduler(const ir::Graph& graph, std::span<const ir::OpKind> origins,
                     const Target& target, std::string* listing)
    : graph_(graph),
      target_(target),
      listing_(listing),
      storage_(graph, target),
      groups_(GroupsFor(graph, storage_)),
      kernels_(graph, storage_, groups_),
      program_(graph),
      next_temporary_(graph.size()),
      origins_(origins),
      last_readers_(graph.size()) {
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

Schedule Scheduler::Run() {
  for (std::span<const Group> rest = groups_; !rest.empty();) {
    const std::span<const Group> next = rest.first(rest[0].starts_chain ? 3 : 1);
    label_ = LabelOf(graph_, origins_, next);
    DeclareFrames(next[0]);
    next[0].kind == Group::Kind::kMatmul ? AddProducts(next) : Add(next[0]);
    rest = rest.subspan(next.size());
  }
  MakeWayFor(nullptr);
  return program_.Finish(outputs_);
}

void Scheduler::DeclareFrames(const Group& group) {
  for (const Member& member : group.members) {
    const NodeId frame = storage_.layouts().FrameOf(member.node);
    if (frame < 0) continue;
    program_.Declare(member.node, graph_[frame].type.dtype,
                     symint::Product(storage_.layouts().RoomOf(frame)), /*is_per_thread=*/false);
  }
}

void Scheduler::AddBorder(const Group& group) {
  const NodeId id = group.members[0].node, inside = graph_[id].operands[0];
  std::vector<Kernel> kernels(graph_[id].attrs.dims().size());
  for (size_t i = 0; i < kernels.size(); ++i) kernels[i] = kernels_.Border(id, i);
  if (storage_.layouts().FrameOf(id) == id) {
    kernels.push_back(kernels_.Interior(id));
  } else {
    List("b", id, " lies around b", inside, "\n");
    program_.Rename(inside, id);
  }
  AddKernels(group, std::move(kernels));
}

void Scheduler::Add(const Group& group) {
  const NodeId id = group.members[0].node;
  if (storage_.layouts().IsFrame(id)) return AddBorder(group);
  switch (graph_[id].kind) {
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
  OfferDeadInputs(group, kernel);
  AddKernels(group, {std::move(kernel)});
}

runtime::MatrixOperand Scheduler::Operand(const StridedAccess& access) {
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

void Scheduler::AddAttention(NodeId id) {
  MakeWayFor(nullptr);
  const Node& node = graph_[id];
  const auto dims = [&](size_t i) -> std::span<const Expr> {
    return graph_[node.operands[i]].type.dims;
  };
  const std::span<const Expr> query = dims(ir::kQuery), value = dims(ir::kValue);
  const size_t row = query.size() - 2;
  const auto group = [&](size_t i) {
    return program_.Size(
        node.attrs.attention().is_grouped ? FloorDiv(query[row - 1], Max(dims(i)[row - 1], 1)) : 1);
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

// Whether an input is dead is only known at launch, and it must not be overwritten while a later
// check could still fail.
void Scheduler::AddCopy(NodeId old, NodeId id, bool is_dead) {
  const bool may_take = is_dead && counts_to_come_ == 0;
  const runtime::CopyStep copy = {program_.Use(old), program_.Use(id)};
  if (may_take) program_.OfferInput(copy.to, old);
  MakeWayFor(&copy);
  List("b", id, may_take ? " takes or copies b" : " copies b", old, "\n");
  program_.AddStep(runtime::CopyStep{program_.Use(old), program_.Use(id)}, Labelled("copy"));
}

void Scheduler::OfferDeadInputs(const Group& group, const Kernel& kernel) {
  if (counts_to_come_ > 0) return;  // see AddCopy
  for (const auto& [output, input] : FindDonations(graph_, group, kernel, last_readers_)) {
    program_.OfferInput(program_.Use(output), input);
  }
}

// Updates in place if the old version is dead.
void Scheduler::AddUpdate(const Group& group, Kernel kernel) {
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
  AddKernels(group, {std::move(kernel)});
}

// A cat that only appends to an input, as a KV cache does, may grow that input's buffer.
void Scheduler::AddCat(const Group& group) {
  const NodeId id = group.members[0].node;
  const Node& cat = graph_[id];
  const bool appends = symint::Product(std::span(cat.type.dims).first(cat.attrs.dim())) == 1 &&
                       !storage_.layouts().HasChannelsLast(id);
  const std::vector<Piece> pieces = PiecesOf(graph_, storage_, id);
  std::span<const Piece> rest = pieces;
  if (appends && graph_[rest[0].node].kind == prim::input &&
      last_readers_[rest[0].node] == &group) {
    AddCopy(rest[0].node, id, /*is_dead=*/true);
    rest = rest.subspan(1);
  }
  // On a CPU, pieces of one size share a kernel, and so their loads. A GPU's share a launch anyway.
  const size_t most = target_.is_gpu() ? 1 : 4;
  std::vector<Kernel> kernels;
  while (!rest.empty()) {
    size_t count = 1;
    while (count < std::min(most, rest.size()) &&
           graph_[rest[count].node].type == graph_[rest[0].node].type)
      ++count;
    kernels.push_back(kernels_.CatPieces(id, rest.first(count)));
    rest = rest.subspan(count);
  }
  AddKernels(group, std::move(kernels));
}

void Scheduler::AddSort(NodeId id) {
  MakeWayFor(nullptr);
  const Node& node = graph_[id];
  const NodeId from = storage_.StorageOf(node.operands[0]);
  const std::span<const Expr> dims = graph_[node.operands[0]].type.dims;
  List("b", id, " = argsort(b", from, ")\n");
  program_.AddStep(runtime::SortStep{program_.Use(from), program_.Use(id),
                                     program_.Size(symint::Product(dims.first(dims.size() - 1))),
                                     program_.Size(dims.back()),
                                     program_.Size(node.type.dims.back()), node.attrs.descending()},
                   Labelled("sort"));
}

void Scheduler::AddCall(NodeId id) {
  MakeWayFor(nullptr);
  const Node& node = graph_[id];
  const std::span<const Expr> dims = node.type.dims;
  runtime::CallStep step = {.function = node.attrs.call().function,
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

void Scheduler::AddCount(NodeId id) {
  MakeWayFor(nullptr);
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

}  // namespace tenuto::codegen
