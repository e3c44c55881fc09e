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
// same core's cache. While the pool is in use, a nested or concurrent call runs on its caller.
void ParallelFor(int64_t tasks, int threads,
                 absl::FunctionRef<void(int64_t task, int thread)> body);

}  // namespace tenuto::runtime
