#include "lazy/compile/recorded_call.h"

#include <cstdint>
#include <utility>
#include <vector>
#include "ir/shapes/shape_inference.h"

namespace tenuto::lazy {

namespace {

constexpr uint32_t kByte = 0xff;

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

ir::Graph RecordedCall::ToGraph() const {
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
    node.attrs = ir::Attrs::FromWords(std::vector<int32_t>(word, word + (shape >> 16)));
    word += shape >> 16;

    if (node.kind == prim::input) {
      node.attrs = ir::Attrs::Number(input_count++);
      for (uint32_t d = 0; d < (shape >> 8 & kByte); ++d) node.type.dims.emplace_back(*slot++);
    } else if (node.kind == prim::integer) {
      node.type.size = *slot++;
    } else if (node.kind == prim::scalar) {
      node.attrs = ir::Attrs::Number(scalar_count);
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
