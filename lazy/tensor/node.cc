#include "lazy/tensor/node.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "ir/shapes/shape_inference.h"
#include "lazy/debug/call_site.h"
#include "lazy/tensor/op_scope.h"
#include "lazy/tensor/placement.h"
#include "lazy/tensor/prefetch.h"

namespace tenuto::lazy {
namespace {

// Dead nodes stay constructed and are never freed, so Node::measured can always be followed.
// They are linked through that field.
Node* pool = nullptr;
uint64_t last_serial = 0;
uint64_t last_walk = 0;
int64_t recorded_by_kind[std::size(ir::kPrimitives)];
thread_local std::vector<WeakNode> readers_of_borrowed;

// Nodes outlive their thread, so its load passes to a later thread.
struct ThreadLoad : GraphLoad {
  std::atomic<bool> is_taken = true;
  ThreadLoad* next = nullptr;
};
ThreadLoad* loads = nullptr;
constinit thread_local ThreadLoad* own_load = nullptr;

void TakeLoad() {
  own_load = loads;
  while (own_load != nullptr && own_load->is_taken.exchange(true)) own_load = own_load->next;
  if (own_load == nullptr) own_load = loads = new ThreadLoad{.next = loads};
  thread_local const absl::Cleanup kGiveBack = [] { own_load->is_taken = false; };
}

GraphLoad* OwnLoad() {
  if (own_load == nullptr) TakeLoad();
  return own_load;
}

NodeRef Allocate(ir::OpKind kind, ir::OpKind origin, ir::DType dtype) {
  Node* node = pool != nullptr ? std::exchange(pool, pool->measured) : new Node;
  Prefetch(pool);
  node->kind = kind;
  node->origin = origin;
  node->depth = 0;
  node->counts_seen = 0;
  node->is_state = node->is_traced = node->had_unknown_shape = false;
  node->reads_borrowed = node->may_be_overwritten = node->is_unplaced = false;
  node->is_padded_gradient = node->was_left_by_cut = false;
  node->device = nullptr;
  node->serial = ++last_serial;
  node->type.is_size = kind.is(ir::OpClass::kSize);
  node->type.dtype = dtype;
  node->measured = node->replaced = nullptr;
  node->memory_failures = 0;
  ++recorded_by_kind[kind.index()];
  if (node->is_pending()) ++(node->load = OwnLoad())->pending_nodes;
  return NodeRef(node);
}

void SetOrphan(Node& node, bool is_orphan) {
  if (node.is_orphan == is_orphan || node.buffer == nullptr) return;
  node.is_orphan = is_orphan;
  if (is_orphan) node.load = OwnLoad();
  node.load->orphaned_bytes += is_orphan ? node.buffer->size() : -node.buffer->size();
}

void DropOperands(Node& node) {
  for (Node* operand : node.operands) {
    if (--operand->references == 0) Destroy(operand);
  }
  node.operands.clear();
}

void Infer(Node& node) {
  absl::InlinedVector<const ir::Type*, 8> types;
  for (const Node* operand : node.operands) types.push_back(&operand->type);
  ir::ShapeContext context(node.origin);
  ir::InferShape(node.kind, types, node.attrs, context, node.type);
}

}  // namespace

bool Node::has_known_shape() const {
  return type.size.is_constant() && std::ranges::all_of(type.dims, &ir::Expr::is_constant);
}

Node* Node::Measured() const {
  if (!operands.empty()) return operands[0];
  return measured->serial == measured_serial ? measured : nullptr;
}

// The worklist is linked through the nodes, so a long chain needs neither stack nor memory.
void Destroy(Node* node) noexcept {
  node->measured = nullptr;
  while (node != nullptr) {
    Node* next = node->measured;
    for (Node* operand : node->operands) {
      if (--operand->references == 0) operand->measured = std::exchange(next, operand);
    }
    if (node->is_pending()) {
      --node->load->pending_nodes;
      node->site.reset();
    } else {
      SetOrphan(*node, false);
      node->buffer.reset();
    }
    if (node->error) node->error = nullptr;
    node->serial = 0;
    node->operands.clear();
    node->attrs.clear();
    node->type.dims.clear();
    node->type.size = 0;
    node->measured = std::exchange(pool, node);
    node = next;
  }
}

NodeRef NewNode(ir::OpKind kind, ir::OpKind origin, ir::DType dtype,
                std::span<Node* const> operands, const ir::Attrs& attrs) {
  NodeRef node = Allocate(kind, origin, dtype);
  bool waits_for_count = false, reads_borrowed = false;
  for (Node* operand : operands) {
    node->operands.push_back(operand);
    ++operand->references;
    node->is_traced |= operand->is_traced;
    waits_for_count |= operand->had_unknown_shape;
    reads_borrowed |= operand->reads_borrowed;
  }
  if (!attrs.words().empty()) node->attrs = attrs;
  if (has_several_devices) PlaceByOperands(*node.get());
  Infer(*node.get());
  if (waits_for_count || kind.has(ir::kCounts)) node->had_unknown_shape = !node->has_known_shape();
  if ((waits_for_count && operands.size() > 1) || ir::CanFail(kind, dtype)) {
    node->site = CurrentCallSite(OpScope::Frame());
  }
  if (reads_borrowed && !node->type.is_size) NoteReaderOfBorrowed(*node.get());
  return node;
}

NodeRef NewInteger(ir::OpKind kind, int64_t value) {
  NodeRef node = Allocate(kind, kind, kInt64);
  node->type.size = value;
  return node;
}

NodeRef NewSizeOf(Node* tensor, int32_t dim) {
  if (has_several_devices) NoteDeviceOf(*tensor);
  const ir::Expr& size = tensor->type.dims[dim];
  if (!size.is_constant())
    return NewNode(aten::size, aten::size, kInt64, {&tensor, 1}, ir::Attrs::Dim(dim));
  NodeRef node = Allocate(aten::size, aten::size, kInt64);
  node->attrs = ir::Attrs::Dim(dim);
  node->type.size = size;
  node->measured = tensor;
  node->measured_serial = tensor->serial;
  return node;
}

NodeRef NewInput(runtime::BufferPtr buffer, ir::DType dtype, ir::Dims dims) {
  NodeRef node = Allocate(prim::input, {}, dtype);
  node->type.dims = std::move(dims);
  node->buffer = std::move(buffer);
  if (has_several_devices) PlaceByOperands(*node.get());
  return node;
}

void Reinfer(Node& node) {
  const ir::Type before = node.type;
  try {
    Infer(node);
  } catch (...) {
    node.type = before;
    throw;
  }
  if (node.kind != aten::size || !node.type.size.is_constant()) return;
  node.measured = node.operands[0];
  node.measured_serial = node.measured->serial;
  DropOperands(node);
}

void Settle(Node& node) {
  --node.load->pending_nodes;
  node.kind = prim::input;
  node.origin = {};
  node.site.reset();
  node.depth = 0;
  node.had_unknown_shape = false;
  node.attrs.clear();
  DropOperands(node);
}

void AddOwner(Node& node) {
  ++node.owners;
  SetOrphan(node, false);
}

void RemoveOwner(Node& node) {
  if (--node.owners == 0) SetOrphan(node, true);
}

void NoteReaderOfBorrowed(Node& node) {
  readers_of_borrowed.emplace_back(&node);
  node.reads_borrowed = true;
}

std::vector<NodeRef> TakeReadersOfBorrowed() {
  const uint64_t walk = NewWalk();
  std::vector<NodeRef> nodes;
  for (const WeakNode& reader : std::exchange(readers_of_borrowed, {})) {
    Node* node = reader.get();
    if (node != nullptr && std::exchange(node->walk, walk) != walk) nodes.emplace_back(node);
  }
  return nodes;
}

uint64_t NewWalk() { return ++last_walk; }

const GraphLoad& CurrentLoad() { return *OwnLoad(); }

std::span<int64_t> NodeCounters() { return recorded_by_kind; }

}  // namespace tenuto::lazy
