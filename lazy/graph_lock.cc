#include "lazy/graph_lock.h"

#include <pthread.h>

#include <atomic>
#include <thread>
#include <utility>

namespace tenuto::lazy {
namespace {

// A spin lock costs one atomic instruction an op, where a mutex costs two.
constinit std::atomic<bool> locked = false;
constinit thread_local int depth = 0;

void Acquire() {
  while (locked.exchange(true, std::memory_order_acquire)) {
    while (locked.load(std::memory_order_relaxed)) std::this_thread::yield();
  }
}

void Release() { locked.store(false, std::memory_order_release); }

// A child must not inherit the lock from a thread that it does not have.
const int kForkHandlers = pthread_atfork(Acquire, Release, Release);

}  // namespace

GraphLock::GraphLock() {
  if (depth++ == 0) Acquire();
}

GraphLock::~GraphLock() {
  if (--depth == 0) Release();
}

GraphUnlock::GraphUnlock() : depth_(std::exchange(depth, 0)) {
  if (depth_ > 0) Release();
}

GraphUnlock::~GraphUnlock() {
  if (depth_ > 0) Acquire();
  depth = depth_;
}

}  // namespace tenuto::lazy
