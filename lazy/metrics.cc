#include "lazy/metrics.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/base/no_destructor.h"
#include "codegen/driver/specialise.h"
#include "ir/op_kind.h"
#include "lazy/graph_lock.h"
#include "lazy/node.h"

namespace tenuto {

Metrics& lazy::Counters() {
  static absl::NoDestructor<Metrics> counters;
  return *counters;
}

Metrics metrics() {
  const lazy::GraphLock lock;
  Metrics result = lazy::Counters();
  result.specializations = codegen::SpecialisedKernelCount();
  const std::span<const int64_t> nodes = lazy::NodeCounters();
  for (size_t kind = 0; kind < nodes.size(); ++kind) {
    if (nodes[kind] != 0) result.counters.emplace(ir::kPrimitives[kind].name, nodes[kind]);
  }
  return result;
}

void reset_metrics() {
  const lazy::GraphLock lock;
  lazy::Counters() = {};
  codegen::SpecialisedKernelCount() = 0;
  std::ranges::fill(lazy::NodeCounters(), 0);
}

}  // namespace tenuto
