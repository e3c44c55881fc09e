#include "base/locks.h"

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <mutex>
#include <ranges>

namespace tenuto::base {
namespace {

struct alignas(64) Entry {
  std::mutex mutex;
  std::atomic<void (*)()> acquire = nullptr;
  void (*release)() = nullptr;
  bool was_replaced = false;  // when the fork in progress took it
};

constinit std::array<Entry, static_cast<size_t>(Lock::kExpressions) + 1> entries;

void AcquireAll() {
  for (Entry& entry : entries) {
    const auto acquire = entry.acquire.load();
    acquire != nullptr ? acquire() : entry.mutex.lock();
    entry.was_replaced = acquire != nullptr;
  }
}

void ReleaseAll() {
  for (Entry& entry : entries | std::views::reverse) {
    entry.was_replaced ? entry.release() : entry.mutex.unlock();
  }
}

[[maybe_unused]] const int kForkHandlers = pthread_atfork(AcquireAll, ReleaseAll, ReleaseAll);

}  // namespace

std::mutex& MutexOf(Lock lock) { return entries[static_cast<size_t>(lock)].mutex; }

void ReplaceAtFork(Lock lock, void (*acquire)(), void (*release)()) {
  Entry& entry = entries[static_cast<size_t>(lock)];
  entry.release = release;
  entry.acquire.store(acquire);
}

}  // namespace tenuto::base
