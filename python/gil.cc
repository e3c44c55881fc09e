#include "python/gil.h"

#include <atomic>
#include <memory>

namespace tenuto::python {
namespace {

struct Release {
  void* object;
  void (*release)(void*);
  Release* next = nullptr;
};

constinit std::atomic<Release*> waiting = nullptr;
constinit std::atomic<bool> is_scheduled = false;

void ReleaseWaiting() {
  Release* next = waiting.exchange(nullptr);
  while (next != nullptr) {
    const std::unique_ptr<Release> entry(next);
    next = entry->next;
    entry->release(entry->object);
  }
}

int OnPendingCall(void* /*unused*/) {
  is_scheduled = false;
  ReleaseWaiting();
  return 0;
}

void Defer(Release* entry) {
  entry->next = waiting.load();
  while (!waiting.compare_exchange_weak(entry->next, entry)) {
  }
  if (!Py_IsInitialized() || is_scheduled.exchange(true)) return;
  if (Py_AddPendingCall(OnPendingCall, nullptr) != 0) is_scheduled = false;
}

}  // namespace

ReleaseGil::~ReleaseGil() noexcept(false) {
  PyEval_RestoreThread(thread_);
  // Only the main thread makes pending calls, and it may be asleep.
  if (waiting.load(std::memory_order_relaxed) != nullptr) ReleaseWaiting();
}

std::shared_ptr<void> DeferredOwner(void* object, void (*release)(void*)) {
  return std::shared_ptr<Release>(new Release{object, release}, Defer);
}

}  // namespace tenuto::python
