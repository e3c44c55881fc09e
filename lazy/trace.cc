#include "lazy/trace.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "ir/shape_inference.h"

namespace tenuto::lazy {
namespace {

// A live tensor that stands on this many earlier reads is stored. Otherwise a loop that reads only
// a summary of its state would make a longer graph each time.
constexpr int kMaxUnstoredDepth = 3;

// In the key, a node is kind | origin << 16, then dtype | rank << 8 | attributes << 16, then the
// number of operands, the operands, the attributes and, for a constant, two words of value. After
// the nodes come the outputs and their number.
constexpr uint32_t kByte = 0xff;

bool HasValueInKey(ir::OpKind kind) { return kind == prim::constant || kind == prim::size_value; }

// Numbers counts from 0, so that dumps repeat.
class DumpContext : public ir::ShapeContext {
 public:
  DumpContext() : ShapeContext({}) {}
  void set_origin(ir::OpKind origin) { origin_ = origin; }
  ir::Expr NewCount() override { return ir::Expr::Count(counts_++); }

 private:
  int64_t counts_ = 0;
};

}  // namespace

void Trace::Build(std::span<const NodeRef> roots, Purpose purpose) {
  in_graph_since_ = purpose == Purpose::kInspect ? 0 : NewWalk();
  Walk(roots);
  // A size came before its tensor. Now that the tensor is known to be in the graph, link them.
  if (std::ranges::any_of(unseen_measured_, [&](Node* tensor) { return tensor->walk == walk_; })) {
    Walk(roots);
  }
  outputs.clear();
  for (const NodeRef& root : roots) {
    Entry& entry = entries_[root->position];
    entry.is_root = true;
    if (purpose == Purpose::kInspect) outputs.push_back(entry.node);
  }
  if (purpose == Purpose::kRun) ChooseOutputs();
  WriteCall(purpose);
}

void Trace::Walk(std::span<const NodeRef> roots) {
  walk_ = NewWalk();
  entries_.clear();
  stack_.clear();
  unseen_measured_.clear();
  for (const NodeRef& root : roots) {
    Enter(root.get());
    while (!stack_.empty()) {
      Node* node = stack_.back().node;
      const uint32_t next = stack_.back().next_operand++;
      if (next < node->operands.size()) {
        Enter(node->operands[next]);
      } else if (next == 0 && node->kind == aten::size) {
        Enter(node->measured);
      } else {
        stack_.pop_back();
        Leave(node, /*is_slot=*/false);
      }
    }
  }
}

void Trace::Enter(Node* node) {
  if (node->walk == walk_) return;
  if (node->error) std::rethrow_exception(node->error);
  if (node->kind == prim::integer ||
      (node->type.is_size && node->kind != prim::size_value && !DependsOnGraph(*node))) {
    Leave(node, /*is_slot=*/true);
  } else if (node->operands.empty() && node->kind != aten::size) {
    Leave(node, /*is_slot=*/false);
  } else {
    stack_.push_back({node, 0});
  }
}

void Trace::Leave(Node* node, bool is_slot) {
  node->walk = walk_;
  node->position = static_cast<int32_t>(entries_.size());
  entries_.push_back({.node = node, .is_slot = is_slot});
  if (is_slot) return;
  for (const Node* operand : node->operands) ++entries_[operand->position].uses;
}

// Arithmetic on the sizes of tensors outside the graph tells the compiler nothing, and a running
// total of them would make a new key each time. The recursion is shallow: see sym_int.cc.
bool Trace::DependsOnGraph(const Node& size) {
  if (!size.type.size.is_constant()) return true;
  if (size.kind != aten::size) {
    return std::ranges::any_of(size.operands, [&](Node* part) { return DependsOnGraph(*part); });
  }
  Node* tensor = size.Measured();
  if (tensor == nullptr || tensor->error) return false;
  if (tensor->walk < in_graph_since_) unseen_measured_.push_back(tensor);
  return tensor->walk >= in_graph_since_;
}

void Trace::ChooseOutputs() {
  for (Entry& entry : entries_ | std::views::reverse) {
    entry.is_live |= entry.node->references > entry.uses;
    // A size cannot be stored, so what it measures is.
    if (!entry.is_live || !entry.node->type.is_size || entry.is_slot) continue;
    for (const Node* operand : entry.node->operands) entries_[operand->position].is_live = true;
  }
  for (Entry& entry : entries_) {
    const Node& node = *entry.node;
    if (node.type.is_size || !node.is_pending()) continue;
    entry.is_costly = node.kind.has(ir::kKept);
    int below = 0;
    for (const Node* operand : node.operands) {
      const Entry& used = entries_[operand->position];
      if (used.is_stored || operand->type.is_size) continue;
      entry.is_costly |= used.is_costly;
      below = std::max<int>(below, operand->depth > 0 ? operand->depth : used.depth - 1);
    }
    entry.depth = static_cast<int16_t>(node.depth > 0 ? node.depth : below + 1);
    entry.is_stored =
        entry.is_root ||
        (entry.is_live && (entry.is_costly || node.is_state || entry.depth >= kMaxUnstoredDepth));
    if (entry.is_stored) outputs.push_back(entry.node);
  }
  for (Entry& entry : entries_ | std::views::reverse) {
    entry.survives = !entry.is_stored && (entry.survives || entry.is_live);
    if (!entry.survives || entry.is_slot) continue;
    for (const Node* operand : entry.node->operands) entries_[operand->position].survives = true;
  }
}

ir::OpKind Trace::LargestOp() const {
  const auto bytes = [](const Entry& entry) -> int64_t {
    const Node& node = *entry.node;
    const bool may_own_memory = entry.is_stored || node.kind.has(ir::kKept);
    if (!may_own_memory) return -1;
    return node.has_known_shape() ? node.type.numel().constant() * ir::ByteSize(node.type.dtype)
                                  : 0;
  };
  return std::ranges::max(entries_, {}, bytes).node->origin;
}

std::vector<SitedNode> Trace::Sites() const {
  std::vector<SitedNode> sites;
  for (int32_t position = 0; const Entry& entry : entries_) {
    if (entry.node->site != nullptr)
      sites.push_back({position, entry.node->origin, entry.node->site});
    ++position;
  }
  return sites;
}

void Trace::AgeSurvivors() {
  for (const Entry& entry : entries_) {
    if (entry.survives && !entry.node->type.is_size) entry.node->depth = entry.depth;
  }
}

void Trace::WriteCall(Purpose purpose) {
  std::vector<uint32_t>& key = call.key;
  key.clear();
  call.slots.clear();
  call.scalars.clear();
  inputs.clear();
  is_dead_after.clear();
  const auto add_slot = [&](const ir::Expr& value) {
    call.slots.push_back(value.constant());
    if (purpose == Purpose::kInspect) slot_values.push_back(value);
  };
  for (const Entry& entry : entries_) {
    const Node& node = *entry.node;
    if (entry.is_slot) {
      key.insert(key.end(), {prim::integer.index() | uint32_t{prim::integer.index()} << 16,
                             static_cast<uint32_t>(kInt64), 0});
      add_slot(node.type.size);
      continue;
    }
    key.push_back(node.kind.index() | uint32_t{node.origin.index()} << 16);
    key.push_back(static_cast<uint32_t>(node.type.dtype) | node.type.rank() << 8 |
                  node.attrs.size() << 16);
    if (node.kind == aten::size) {
      key.push_back(1);
      key.push_back(node.Measured()->position);
    } else {
      key.push_back(node.operands.size());
      for (const Node* operand : node.operands) key.push_back(operand->position);
    }
    for (const int32_t attr : node.attrs) key.push_back(attr);

    if (node.kind == prim::input) {
      inputs.push_back(entry.node);
      is_dead_after.push_back(
          node.may_be_overwritten ||
          (!entry.survives && node.buffer.use_count() == 1 && !node.buffer->is_borrowed()));
      for (const ir::Expr& size : node.type.dims) add_slot(size);
    } else if (node.kind == prim::scalar) {
      call.scalars.push_back(node.bits);
    } else if (HasValueInKey(node.kind)) {
      const uint64_t value = node.type.is_size ? node.type.size.constant() : node.bits;
      key.push_back(static_cast<uint32_t>(value));
      key.push_back(static_cast<uint32_t>(value >> 32));
    }
  }
  for (const Node* output : outputs) key.push_back(output->position);
  key.push_back(outputs.size());
}

ir::Graph Call::ToGraph() const {
  ir::Graph graph;
  const auto nodes_end = key.end() - 1 - key.back();
  graph.outputs.assign(nodes_end, key.end() - 1);
  auto word = key.begin();
  auto slot = slots.begin();
  int32_t input_count = 0, scalar_count = 0;
  DumpContext context;
  while (word != nodes_end) {
    const uint32_t names = *word++, shape = *word++, operand_count = *word++;
    ir::Node node = {.kind = static_cast<ir::OpKind::Id>(names),
                     .origin = static_cast<ir::OpKind::Id>(names >> 16)};
    node.type.is_size = node.kind.is(ir::OpClass::kSize);
    node.type.dtype = static_cast<ir::DType>(shape & kByte);
    for (uint32_t i = 0; i < operand_count; ++i) node.operands.push_back(static_cast<int>(*word++));
    for (uint32_t i = 0; i < shape >> 16; ++i) node.attrs.push_back(static_cast<int>(*word++));

    if (node.kind == prim::input) {
      node.attrs = {input_count++};
      for (uint32_t d = 0; d < (shape >> 8 & kByte); ++d) node.type.dims.emplace_back(*slot++);
    } else if (node.kind == prim::integer) {
      node.type.size = *slot++;
    } else if (node.kind == prim::scalar) {
      node.attrs = {scalar_count};
      node.bits = scalars[scalar_count++];
    } else if (HasValueInKey(node.kind)) {
      node.bits = word[0] | uint64_t{word[1]} << 32;
      word += 2;
      if (node.type.is_size) node.type.size = static_cast<int64_t>(std::exchange(node.bits, 0));
    } else {
      std::vector<const ir::Type*> operands;
      for (const ir::NodeId operand : node.operands) operands.push_back(&graph[operand].type);
      context.set_origin(node.origin);
      ir::InferShape(node.kind, operands, node.attrs, context, node.type);
    }
    graph.Add(std::move(node));
  }
  return graph;
}

}  // namespace tenuto::lazy
