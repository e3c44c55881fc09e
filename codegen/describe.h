#pragma once

// What becomes of a canonical graph, for people to read. The origins may be left out.

#include <span>
#include <string>
#include <vector>

#include "codegen/llvm/back_end.h"
#include "ir/graph.h"

namespace tenuto::codegen {

using Origins = std::span<const ir::OpKind>;

std::string PrintLoops(const ir::Graph& graph, const Target& target);
std::string PrintCode(const ir::Graph& graph, Origins origins, const Target& target,
                      Language language);
// With symbolic shapes, and a cluster for each kernel.
std::string PrintGraphviz(const ir::Graph& graph, Origins origins, const Target& target);
// A line for each kind of border between two kernels.
std::vector<std::string> ExplainFusion(const ir::Graph& graph, Origins origins,
                                       const Target& target);

}  // namespace tenuto::codegen
