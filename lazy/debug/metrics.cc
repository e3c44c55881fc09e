#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "lazy/debug/counters.h"
#include "lazy/tensor/graph_lock.h"
#include "lazy/tensor/node.h"
#include "tenuto/execution.h"

namespace tenuto {
namespace {

using lazy::counters;

constexpr std::pair<int64_t Metrics::*, std::atomic<int64_t>*> kCounts[] = {
    {&Metrics::compiles, &counters.compiles},
    {&Metrics::cache_loads, &counters.cache_loads},
    {&Metrics::specializations, &counters.specializations},
    {&Metrics::executions, &counters.executions},
    {&Metrics::fallbacks, &counters.fallbacks},
    {&Metrics::kernels_compiled, &counters.kernels_compiled},
    {&Metrics::kernel_launches, &counters.kernel_launches},
    {&Metrics::cuts, &counters.cuts},
    {&Metrics::memory_cuts, &counters.memory_cuts},
};

}  // namespace

Metrics metrics() {
  Metrics result = {.compile_seconds = counters.compile_seconds};
  for (const auto& [field, count] : kCounts) result.*field = *count;
  const lazy::GraphLock lock;
  const std::span<const int64_t> nodes = lazy::NodeCounters();
  for (size_t kind = 0; kind < nodes.size(); ++kind) {
    if (nodes[kind] != 0) result.counters.emplace(ir::kPrimitives[kind].name, nodes[kind]);
  }
  return result;
}

void reset_metrics() {
  for (const auto& [field, count] : kCounts) *count = 0;
  counters.compile_seconds = 0;
  const lazy::GraphLock lock;
  std::ranges::fill(lazy::NodeCounters(), 0);
}

}  // namespace tenuto
