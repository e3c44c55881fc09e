#include "codegen/schedule/schedule.h"

#include <span>
#include <string>

#include "codegen/schedule/scheduler.h"
#include "symint/memo.h"

namespace tenuto::codegen {

Schedule MakeSchedule(const ir::Graph& graph, std::span<const ir::OpKind> origins,
                      const Target& target, std::string* listing) {
  const symint::Memo memo;
  return (target.is_gpu() ? ScheduleForGpu : ScheduleForCpu)(graph, origins, target, listing);
}

}  // namespace tenuto::codegen
