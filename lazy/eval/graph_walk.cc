#include "lazy/eval/graph_walk.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <utility>
#include <vector>
#include "lazy/tensor/prefetch.h"

namespace tenuto::lazy {

void GraphWalk::Build(std::span<Node* const> roots, Purpose purpose) {
  in_graph_since_ = purpose == Purpose::kInspect ? 0 : NewWalk();
  Walk(roots);
  if (purpose != Purpose::kPiece && PutInRecordedOrder(roots)) {
    Walk(ordered_);
  } else if (std::ranges::any_of(unseen_measured_, [&](Node* x) { return x->walk == walk_; })) {
    // A size came before its tensor. Now that the tensor is known to be in the graph, link them.
    Walk(roots);
  }
  outputs.clear();
  for (Node* root : roots) {
    entries_[root->position].is_root = true;
    if (purpose == Purpose::kInspect) outputs.push_back(root);
  }
  if (purpose == Purpose::kRun) ChooseOutputs();
  if (purpose == Purpose::kPiece) ChooseOutputsOfPiece();
  WriteCall(purpose);
}

// The order of recording is known to fit in memory, so the compiler is told it. It only matters
// around milestones. Returns whether the walk has to be made again, from `ordered_`.
bool GraphWalk::PutInRecordedOrder(std::span<Node* const> roots) {
  const auto is_milestone = [](const Entry& e) { return e.node->kind.has(ir::kMilestone); };
  if (std::ranges::none_of(entries_, is_milestone)) return false;
  by_serial_.clear();
  for (const Entry& entry : entries_) {
    // What an earlier read has left pending is cheap, and is best computed again where it is
    // needed.
    if (IsComputation(*entry.node) && entry.node->depth == 0)
      by_serial_.emplace_back(entry.serial, entry.node);
  }
  if (std::ranges::is_sorted(by_serial_)) return false;
  std::ranges::sort(by_serial_);
  ordered_.clear();
  for (const auto& [serial, node] : by_serial_) ordered_.push_back(node);
  ordered_.insert(ordered_.end(), roots.begin(), roots.end());
  return true;
}

void GraphWalk::Walk(std::span<Node* const> roots) {
  walk_ = NewWalk();
  entries_.clear();
  stack_.clear();
  unseen_measured_.clear();
  blocker = nullptr;
  for (Node* root : roots) {
    Enter(root);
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

void GraphWalk::Enter(Node* node) {
  if (node->walk == walk_) return;
  if (node->error) std::rethrow_exception(node->error);
  if (node->run != nullptr) blocker = node->run;
  if (node->kind == prim::integer ||
      (node->type.is_size && node->kind != prim::size_value && !DependsOnGraph(*node))) {
    Leave(node, /*is_slot=*/true);
  } else if (node->operands.empty() && node->kind != aten::size) {
    Leave(node, /*is_slot=*/false);
  } else {
    for (const Node* operand : node->operands) Prefetch(operand);
    stack_.push_back({node, 0});
  }
}

void GraphWalk::Leave(Node* node, bool is_slot) {
  node->walk = walk_;
  node->position = static_cast<int32_t>(entries_.size());
  entries_.push_back({.node = node, .serial = node->serial, .is_slot = is_slot});
  if (is_slot) return;
  for (const Node* operand : node->operands) ++entries_[operand->position].uses;
}

// Arithmetic on the sizes of tensors outside the graph tells the compiler nothing, and a running
// total of them would make a new key each time. The recursion is shallow: see sym_int.cc.
bool GraphWalk::DependsOnGraph(const Node& size) {
  if (!size.type.size.is_constant()) return true;
  if (size.kind != aten::size) {
    return std::ranges::any_of(size.operands, [&](Node* part) { return DependsOnGraph(*part); });
  }
  Node* tensor = size.Measured();
  if (tensor == nullptr || tensor->error) return false;
  if (tensor->walk < in_graph_since_) unseen_measured_.push_back(tensor);
  return tensor->walk >= in_graph_since_;
}

ir::OpKind GraphWalk::BlameLargest(int64_t device_bytes) const {
  const auto bytes = [](const Entry& entry) -> int64_t {
    const Node& node = *entry.node;
    const bool may_own_memory = entry.is_output || node.kind.has(ir::kCostly);
    if (!may_own_memory || node.serial != entry.serial) return -1;
    return node.has_known_shape() ? node.type.numel().constant() * ir::ByteSize(node.type.dtype)
                                  : 0;
  };
  const Entry largest = std::ranges::max(entries_, {}, bytes);
  int8_t& failures = largest.node->memory_failures;
  failures = failures > 0 || bytes(largest) > device_bytes ? Node::kHopelessFailures : int8_t{1};
  return largest.node->origin;
}

std::vector<SitedNode> GraphWalk::Sites() const {
  std::vector<SitedNode> sites;
  for (int32_t position = 0; const Entry& entry : entries_) {
    if (entry.node->site != nullptr && entry.node->serial == entry.serial)
      sites.push_back({position, entry.node->origin, entry.node->site});
    ++position;
  }
  return sites;
}

bool GraphWalk::IsAnyOutputHeld() const {
  return std::ranges::any_of(entries_, [](const Entry& entry) {
    return entry.is_output && entry.node->references > entry.uses + 1;
  });
}

void GraphWalk::WriteCall(Purpose purpose) {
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
      key.insert(key.end(), {NamesWord(prim::integer, prim::integer), TypeWord(kInt64, 0, 0), 0});
      add_slot(node.type.size);
      continue;
    }
    key.push_back(NamesWord(node.kind, node.origin));
    key.push_back(TypeWord(node.type.dtype, node.type.rank(), node.attrs.words().size()));
    if (node.kind == aten::size) {
      key.push_back(1);
      key.push_back(node.Measured()->position);
    } else {
      key.push_back(node.operands.size());
      for (const Node* operand : node.operands) key.push_back(operand->position);
    }
    for (const int32_t attr : node.attrs.words()) key.push_back(attr);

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

}  // namespace tenuto::lazy
