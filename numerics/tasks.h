#pragma once

// Shares the work on one large matrix among threads. The sizes alone decide how it is cut, so the
// number of threads changes no bit.

#include <cstdint>

#include "absl/functional/function_ref.h"

namespace tenuto::numerics {

using Task = absl::FunctionRef<void(int64_t number)>;
// Calls the task for each number below `count`, on any threads, and waits for them all.
using TaskRunner = absl::FunctionRef<void(int64_t count, Task task)>;

// While this lives, the runner takes this thread's tasks. Without one they run in turn.
class SharedTasks {
 public:
  explicit SharedTasks(const TaskRunner* runner);
  SharedTasks(const SharedTasks&) = delete;
  SharedTasks& operator=(const SharedTasks&) = delete;
  ~SharedTasks();

 private:
  const TaskRunner* outer_;
};

// Cuts `extent` into parts of at most `longest`, and calls `body(first, size)` for each. `work`
// counts the multiplications of them all.
void ForEachPart(int64_t extent, int64_t longest, int64_t work,
                 absl::FunctionRef<void(int64_t first, int64_t size)> body);

}  // namespace tenuto::numerics
