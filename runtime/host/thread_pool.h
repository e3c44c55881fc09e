#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"

namespace tenuto::runtime {

// TENUTO_NUM_THREADS, or else OMP_NUM_THREADS, or else the processors that the process may use. A
// bad count throws Error.
int NumThreads();
void SetNumThreads(int count);

// More tasks than threads even out a thread that falls behind.
inline constexpr int64_t kTasksPerThread = 4;

// Calls body(task, thread) for each task below `tasks`, and returns when all are done. The caller
// takes part as thread 0, and `thread` is below `threads`. The first exception is thrown again
// here, and tasks not yet begun are skipped.
//
// Each thread starts on its own run of consecutive tasks, so equal loops find their data in the
// same core's cache. A nested call runs on its caller.
void ParallelFor(int64_t tasks, int threads,
                 absl::FunctionRef<void(int64_t task, int thread)> body);

// Counts this thread among those that run graphs at once. They share the pool's threads evenly, and
// take only so many that there are no more at work than NumThreads.
class WorkingThread {
 public:
  WorkingThread();
  WorkingThread(const WorkingThread&) = delete;
  WorkingThread& operator=(const WorkingThread&) = delete;
  ~WorkingThread();
};

using StopCheck = bool (*)();
struct TasksStopped {};

// While this lives, this thread's ParallelFor asks `check` between tasks, unless that is null, and
// throws TasksStopped if it says so.
class StoppableTasks {
 public:
  explicit StoppableTasks(StopCheck check) : is_set_(check != nullptr) {
    if (is_set_) Set(check);
  }
  StoppableTasks(const StoppableTasks&) = delete;
  StoppableTasks& operator=(const StoppableTasks&) = delete;
  ~StoppableTasks() {
    if (is_set_) Set(nullptr);
  }

 private:
  static void Set(StopCheck check);

  bool is_set_;
};

// Measures processor time from now on: this thread's, and that of the tasks that it hands out. So
// the figures hold even with more threads than cores.
class TaskTimer {
 public:
  struct Seconds {
    double work = 0, longest_path = 0;
  };

  TaskTimer();
  TaskTimer(const TaskTimer&) = delete;
  TaskTimer& operator=(const TaskTimer&) = delete;
  ~TaskTimer();

  Seconds Read() const;
};

}  // namespace tenuto::runtime
