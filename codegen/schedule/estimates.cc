#include "codegen/schedule/estimates.h"

#include <algorithm>
#include <cstdint>

namespace tenuto::codegen {

int32_t CostPerElement(const Kernel& kernel, const Target& target) {
  constexpr int32_t kSearchCost = 128;
  int32_t cost = 0;
  for (const Stage& stage : kernel.stages) {
    const int weight =
        stage.is_serial && !kernel.lanes_span_rows ? target.tuning.serial_penalty : 1;
    for (const Value& value : stage.values) {
      if (value.op == Value::Op::kSearch) cost += kSearchCost;
      cost += weight * (value.op == Value::Op::kCompute ? Cost(value.kind) : 2);
    }
    cost += weight * 4 * static_cast<int32_t>(stage.statements.size());
  }
  return cost;
}

int32_t OperationsPerElement(const Kernel& kernel) {
  int64_t count = 0;
  for (const Stage& stage : kernel.stages) {
    if (stage.loops.empty() && !kernel.lanes_span_rows) continue;  // once for a row
    count += std::ranges::count(stage.values, Value::Op::kCompute, &Value::op);
    count += std::ranges::count_if(
        stage.statements, [](const Statement& s) { return s.op != Statement::Op::kStore; });
  }
  return static_cast<int32_t>(count);
}

}  // namespace tenuto::codegen
