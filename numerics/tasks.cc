#include "numerics/tasks.h"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace tenuto::numerics {
namespace {

// Less would not repay moving the numbers to another core's cache.
constexpr int64_t kLeastSharedWork = 1 << 20;

constinit thread_local const TaskRunner* own_runner = nullptr;

}  // namespace

SharedTasks::SharedTasks(const TaskRunner* runner) : outer_(std::exchange(own_runner, runner)) {}

SharedTasks::~SharedTasks() { own_runner = outer_; }

void ForEachPart(int64_t extent, int64_t longest, int64_t work,
                 absl::FunctionRef<void(int64_t first, int64_t size)> body) {
  if (extent <= longest) return body(0, extent);
  const int64_t count = (extent + longest - 1) / longest;
  const auto task = [&](int64_t part) {
    body(part * longest, std::min(longest, extent - (part * longest)));
  };
  if (own_runner != nullptr && work >= kLeastSharedWork) return (*own_runner)(count, task);
  for (int64_t part = 0; part < count; ++part) task(part);
}

}  // namespace tenuto::numerics
