#pragma once

// The locks that the whole process shares. `fork` takes them all, so that a child inherits none
// from a thread that it does not have.

#include <cstdint>
#include <mutex>

namespace tenuto::base {

// A thread may take a lock only while it holds none that comes later.
enum class Lock : uint8_t {
  kActivities,
  kSelfCheck,
  kSpecialising,
  kLlvm,
  kGraph,
  kGraphCache,
  kGenerator,
  kKernelCache,
  kProfiler,
  kCuda,
  kAllocator,
  kOpNames,
  kExpressions,
};

std::mutex& MutexOf(Lock lock);

// For a lock that is more than its mutex: what `fork` calls instead.
void ReplaceAtFork(Lock lock, void (*acquire)(), void (*release)());

}  // namespace tenuto::base
