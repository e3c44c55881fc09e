#include "lazy/graph_lock.h"

#include <pthread.h>

#include <atomic>
#include <thread>
#include <utility>

namespace tenuto::lazy {

// A child must not inherit the lock from a thread that it does not have.
const int GraphLock::kForkHandlers = pthread_atfork(Acquire, Release, Release);

void GraphLock::WaitUntilFree() {
  while (locked.load(std::memory_order_relaxed)) std::this_thread::yield();
}

GraphUnlock::GraphUnlock() : depth_(std::exchange(GraphLock::depth, 0)) {
  if (depth_ > 0) GraphLock::Release();
}

GraphUnlock::~GraphUnlock() {
  if (depth_ > 0) GraphLock::Acquire();
  GraphLock::depth = depth_;
}

}  // namespace tenuto::lazy
