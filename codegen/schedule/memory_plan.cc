#include "codegen/schedule/memory_plan.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <queue>
#include <span>
#include <utility>
#include <vector>

namespace tenuto::codegen {

void PlanMemory(std::span<const Lifetime> lifetimes, runtime::Program& program) {
  using runtime::BufferId;
  std::vector<bool> is_output(lifetimes.size());
  for (const BufferId output : program.outputs) is_output[output] = true;

  // Buffers are numbered in the order of their first steps.
  using Ending = std::pair<int32_t, BufferId>;
  std::priority_queue<Ending, std::vector<Ending>, std::greater<>> alive;
  std::vector<BufferId> dead;
  for (BufferId id = 0; id < std::ssize(lifetimes); ++id) {
    runtime::PlannedBuffer& buffer = program.buffers[id];
    if (buffer.allocation >= 0) continue;
    const Lifetime& life = lifetimes[id];
    program.segments[life.first_segment].new_buffers.push_back(id);
    for (; !alive.empty() && alive.top().first < life.first_step; alive.pop()) {
      dead.push_back(alive.top().second);
    }
    // An allocation's size is settled when its segment starts.
    std::erase_if(dead,
                  [&](BufferId old) { return lifetimes[old].first_segment != life.first_segment; });

    const bool shares =
        !is_output[id] && buffer.donor < 0 && life.last_segment == life.first_segment;
    if (shares) alive.emplace(life.last_step, id);
    if (shares && !dead.empty()) {
      auto old =
          std::ranges::find(dead, life.bytes, [&](BufferId b) { return lifetimes[b].bytes; });
      if (old == dead.end()) --old;
      buffer.allocation = program.buffers[*old].allocation;
      dead.erase(old);
      continue;
    }
    buffer.allocation = program.allocation_count++;
    if (!is_output[id])
      program.segments[life.last_segment].dead_allocations.push_back(buffer.allocation);
  }
}

}  // namespace tenuto::codegen
