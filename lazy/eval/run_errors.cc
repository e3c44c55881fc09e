#include "lazy/eval/run_errors.h"

#include <exception>
#include <span>
#include <vector>
#include "ir/passes/canonicalize.h"

namespace tenuto::lazy {

void AddCallSites(const Variant& variant, std::span<const SitedNode> sites,
                  runtime::Results& results) {
  for (auto& [node, error] : results.faults) {
    const auto found = variant.recorded_nodes.find(node);
    error = WithCallSite(error, sites, found == variant.recorded_nodes.end() ? -1 : found->second);
  }
  if (results.fatal) results.fatal = WithCallSite(results.fatal, sites);
}

std::vector<std::exception_ptr> OutputErrors(const ir::Graph& graph,
                                             const runtime::Results& results) {
  std::vector<std::exception_ptr> errors(graph.size(), results.fatal);
  for (const auto& [node, error] : results.faults) errors[node] = error;
  const ir::CountSources counts(graph);
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    const ir::Node& node = graph[id];
    std::vector<ir::NodeId> sources(node.operands.begin(), node.operands.end());
    counts.AppendTo(sources, node);
    for (const ir::NodeId source : sources) {
      if (errors[source]) errors[id] = errors[source];
    }
  }
  std::vector<std::exception_ptr> output_errors;
  output_errors.reserve(graph.outputs.size());
  for (const ir::NodeId output : graph.outputs) output_errors.push_back(errors[output]);
  return output_errors;
}

}  // namespace tenuto::lazy
