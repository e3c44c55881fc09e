#pragma once

// What becomes of the errors of a run.

#include <exception>
#include <span>
#include <vector>
#include "ir/graph.h"
#include "lazy/compile/variant.h"
#include "lazy/debug/call_site.h"
#include "runtime/executor.h"

namespace tenuto::lazy {

// Adds to each message where its op was recorded. Needs the GraphLock.
void AddCallSites(const Variant& variant, std::span<const SitedNode> sites,
                  runtime::Results& results);

// For each output of the canonical graph, its error or null. A failed op spoils what depends on it,
// and nothing else.
std::vector<std::exception_ptr> OutputErrors(const ir::Graph& graph,
                                             const runtime::Results& results);

}  // namespace tenuto::lazy
