#include "lazy/compile/generalise.h"

#include "ir/passes/resolve.h"
#include "symint/memo.h"

namespace tenuto::lazy {

Generalised Generalise(ir::Graph recorded, const Assumptions& assumptions) {
  const symint::Memo memo;
  for (ir::Node& node : recorded.nodes) {
    if (node.kind != prim::scalar || !assumptions.has_fixed_scalars) continue;
    node.kind = prim::constant;
    node.attrs.clear();
  }
  const ir::Resolved resolved = ir::Resolve(recorded, assumptions.slots);
  Generalised result = {ir::Canonicalize(resolved.graph, resolved.origins)};
  const ir::Canonical& canonical = result.canonical;
  for (ir::NodeId id = 0; id < recorded.size(); ++id) {
    if (!ir::CanFail(recorded[id].kind, recorded[id].type.dtype)) continue;
    result.recorded_nodes.emplace(canonical.nodes[resolved.nodes[id]], id);
  }
  runtime::Binding& binding = result.binding;
  binding = {canonical.inputs, canonical.scalars};
  symint::Tape& tape = binding.tape;
  for (const ir::Expr& slot : resolved.slots) binding.slots.push_back(tape.Input(slot));
  for (const auto& [symbol, value] : resolved.definitions) tape.Bind(symbol, tape.Add(value));
  for (const ir::Check& guard : resolved.guards) {
    binding.guards.push_back({guard, tape.Add(guard.a), tape.Add(guard.b)});
  }
  for (const ir::Expr& symbol : canonical.symbols) binding.symbols.push_back(tape.Add(symbol));
  return result;
}

}  // namespace tenuto::lazy
