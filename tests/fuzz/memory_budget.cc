#include "tests/fuzz/memory_budget.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "codegen/schedule/schedule.h"
#include "codegen/target.h"
#include "lazy/compile/generalise.h"
#include "lazy/debug/inspect.h"
#include "runtime/buffer_lives.h"
#include "runtime/devices.h"
#include "tenuto/error.h"

namespace tenuto::fuzz {
namespace {

using ir::NodeId;
using ir::OpClass;

int64_t BytesOf(const ir::Node& node) {
  return node.type.is_size ? 0 : node.type.numel().constant() * ir::ByteSize(node.type.dtype);
}

// Each op has a result from its turn to its last reader. A view shares its operand's memory, but an
// op that is no loop may copy it for a moment, and so does a read.
int64_t RecordedPeak(const ir::Graph& graph) {
  const auto is_free = [&](NodeId id) {
    return graph[id].kind.is(OpClass::kView) || graph[id].kind.is(OpClass::kLeaf);
  };
  std::vector<NodeId> last_readers(graph.size());
  std::vector<int64_t> changes(graph.size() + 2);
  const auto hold = [&](NodeId id, NodeId from, NodeId to) {
    changes[from] += BytesOf(graph[id]);
    changes[to + 1] -= BytesOf(graph[id]);
  };
  for (const NodeId output : graph.outputs) {
    last_readers[output] = graph.size();
    if (is_free(output)) hold(output, graph.size(), graph.size());
  }
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    if (!is_free(id)) hold(id, id, std::max(id, last_readers[id]));
    for (const NodeId operand : graph[id].operands) {
      last_readers[operand] = std::max(last_readers[operand], is_free(id) ? last_readers[id] : id);
      if (graph[id].kind.is(OpClass::kOther) && is_free(operand)) hold(operand, id, id);
    }
  }
  int64_t held = 0, peak = 0;
  for (const int64_t change : changes) peak = std::max(peak, held += change);
  return peak;
}

int64_t PlannedPeak(const ir::Graph& recorded) {
  std::vector<int64_t> slots, symbols;
  for (const ir::Node& node : recorded.nodes) {
    if (node.kind == prim::integer) slots.push_back(node.type.size.constant());
    if (node.kind != prim::input) continue;
    for (const ir::Expr& size : node.type.dims) slots.push_back(size.constant());
  }
  const lazy::Generalised general = lazy::Generalise(recorded, {});
  general.binding.Bind(slots, symbols);
  const runtime::Program program =
      MakeSchedule(general.canonical.graph, {}, codegen::TargetNamed(runtime::Host().target()))
          .program;
  std::vector<int64_t> registers(program.tape.size());
  for (size_t i = 0; i < program.symbols.size(); ++i) registers[program.symbols[i]] = symbols[i];
  if (!program.tape.Run(registers, 0, program.tape.size())) throw Error("a size overflows");
  const auto bytes = [&](runtime::BufferId id) {
    const runtime::PlannedBuffer& buffer = program.buffers[id];
    const bool is_input = buffer.allocation < std::ssize(general.canonical.inputs);
    return is_input || buffer.is_per_thread
               ? 0
               : registers[buffer.elements] * ir::ByteSize(buffer.dtype);
  };
  int64_t held = 0, peak = 0;
  const runtime::BufferLives lives = LivesOf(program);
  for (const runtime::StepLives& step : lives[0]) {
    for (const runtime::BufferId id : step.born) peak = std::max(peak, held += bytes(id));
    for (const runtime::BufferId id : step.dead) held -= bytes(id);
  }
  return peak;
}

}  // namespace

std::optional<Peaks> PeaksOf(TensorList tensors) try {
  const ir::Graph recorded = lazy::RecordedGraph(tensors);
  const auto counts = [](const ir::Node& node) { return node.kind.has(ir::kCounts); };
  if (std::ranges::any_of(recorded.nodes, counts)) return std::nullopt;
  return Peaks{RecordedPeak(recorded), PlannedPeak(recorded)};
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace tenuto::fuzz
