#include "lazy/tensor/graph_lock.h"

#include <atomic>
#include <thread>
#include <utility>

#include "base/locks.h"

namespace tenuto::lazy {

const bool GraphLock::kIsTakenAtFork =
    (base::ReplaceAtFork(base::Lock::kGraph, Acquire, Release), true);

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
