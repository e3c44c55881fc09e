#include "lazy/eval/activity.h"

#include <atomic>
#include <cstdint>
#include <mutex>

#include "base/locks.h"
#include "lazy/tensor/graph_lock.h"

namespace tenuto::lazy {
namespace {

// The GraphLock guards changes to these.
constinit int under_way = 0, waiting = 0;
constinit bool is_forking = false;
constinit std::atomic<uint32_t> changes = 0;

void Announce() {
  changes.store(changes.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  if (waiting == 0) return;
  std::atomic_thread_fence(std::memory_order_seq_cst);
  changes.notify_all();
}

void BeforeFork() {
  base::MutexOf(base::Lock::kActivities).lock();
  const GraphLock lock;
  is_forking = true;
  while (under_way > 0) Activity::WaitForOneToEnd();
}

void AfterFork() {
  {
    const GraphLock lock;
    is_forking = false;
    Announce();
  }
  base::MutexOf(base::Lock::kActivities).unlock();
}

[[maybe_unused]] const bool kIsAwaitedAtFork =
    (base::ReplaceAtFork(base::Lock::kActivities, BeforeFork, AfterFork), true);

}  // namespace

void Activity::WaitForAnyFork() {
  while (is_forking) WaitForOneToEnd();
}

Activity::Activity() { ++under_way; }

Activity::~Activity() {
  --under_way;
  Announce();
}

void Activity::WaitForOneToEnd() {
  const uint32_t seen = changes.load(std::memory_order_relaxed);
  ++waiting;
  {
    const GraphUnlock unlock;
    changes.wait(seen);
  }
  --waiting;
}

}  // namespace tenuto::lazy
