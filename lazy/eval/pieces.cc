#include "lazy/eval/pieces.h"

#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "lazy/eval/materialize.h"
#include "lazy/tensor/placement.h"

namespace tenuto::lazy {
namespace {

// Another thread may have run some of the ops, and the user may have dropped others.
void RunPiece(std::span<const WeakNode> ops, runtime::Device& device, RunOptions options) {
  absl::InlinedVector<Node*, 64> pending;
  while (true) {
    FinishStarted();
    Run::Ptr run = Run::New();
    pending.clear();
    for (const WeakNode& op : ops) {
      if (op.get() != nullptr && op.get()->is_pending()) pending.push_back(op.get());
    }
    if (pending.empty()) return;
    if (!run->Walk(pending, GraphWalk::Purpose::kPiece, options)) continue;
    run->FindCode(device);
    Run::Execute(std::move(run), options);
    if (ops.back().get() == nullptr || !ops.back().get()->is_pending()) return;
  }
}

// Writes the operands into the result one at a time, so that one program serves any number.
void RunCat(const NodeRef& cat, runtime::Device& device, RunOptions options) {
  ResolveShape(cat);
  if (!cat->is_pending()) return;
  const ir::OpKind origin = cat->origin;
  const ir::Attrs dim = cat->attrs;
  const std::vector<NodeRef> operands(cat->operands.begin(), cat->operands.end());
  const auto record = [&](ir::OpKind kind, ir::DType dtype, std::span<Node* const> arguments,
                          const ir::Attrs& attrs = {}) {
    NodeRef node = NewNode(kind, origin, dtype, arguments, attrs);
    if (has_several_devices) Place(*node.get(), device);
    return node;
  };
  const NodeRef zero = record(prim::constant, cat->type.dtype, {});
  zero->bits = 0;
  std::vector<NodeRef> sizes;
  std::vector<Node*> zero_and_sizes = {zero.get()};
  for (const ir::Expr& size : cat->type.dims) {
    zero_and_sizes.push_back(sizes.emplace_back(NewInteger(prim::integer, size.constant())).get());
  }
  const NodeRef all = record(prim::iota, kInt64, std::span(zero_and_sizes).subspan(1));
  NodeRef whole = record(aten::expand, cat->type.dtype, zero_and_sizes);
  int64_t offset = 0;
  for (const NodeRef& operand : operands) {
    ResolveShape(operand);
    const NodeRef start = NewInteger(prim::integer, offset);
    const NodeRef length = NewSizeOf(operand.get(), dim.dim());
    offset += length->type.size.constant();
    const NodeRef places =
        record(aten::narrow, kInt64, {{all.get(), start.get(), length.get()}}, dim);
    whole = record(prim::assign, cat->type.dtype, {{whole.get(), places.get(), operand.get()}});
    RunPiece({{WeakNode(whole.get())}}, device, options);
    if (whole->error) std::rethrow_exception(whole->error);
  }
  // If another thread has begun it meanwhile, that run will finish it.
  if (!cat->is_pending() || cat->run != nullptr) return;
  Settle(*cat.get());
  cat->buffer = whole->buffer;
}

}  // namespace

void RunPieces(const Pieces& pieces, size_t count, runtime::Device& device, RunOptions options) {
  for (const auto& [begin, end, is_cat] : std::span(pieces.pieces).first(count)) {
    if (!is_cat) {
      RunPiece(std::span(pieces.ops).subspan(begin, end - begin), device, options);
    } else if (Node* cat = pieces.ops[begin].get(); cat != nullptr && cat->is_pending()) {
      RunCat(NodeRef(cat), device, options);
    }
  }
}

}  // namespace tenuto::lazy
