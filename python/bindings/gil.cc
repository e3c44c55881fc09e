#include "python/bindings/gil.h"

#include <atomic>
#include <memory>
#include <string>
#include <utility>

#include "aten/device/call_sites.h"
#include "lazy/debug/call_site.h"
#include "lazy/tensor/graph_lock.h"

namespace tenuto::python {
namespace {

struct Release {
  void* object;
  void (*release)(void*);
  Release* next = nullptr;
};

constinit std::atomic<Release*> waiting = nullptr;
constinit std::atomic<bool> is_scheduled = false;

constinit PyObject* call_site_namer = nullptr;

void Name(lazy::CallSite& site) {
  const nanobind::error_scope keeps_any_error;
  const auto name = nanobind::steal(PyObject_CallNoArgs(call_site_namer));
  const char* text = name.is_valid() ? PyUnicode_AsUTF8AndSize(name.ptr(), nullptr) : nullptr;
  const lazy::GraphLock lock;
  if (text != nullptr) site.text = text;
}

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
  if (const std::shared_ptr<lazy::CallSite> site = lazy::TakeCallSite()) Name(*site);
  // Only the main thread makes pending calls, and it may be asleep.
  if (waiting.load(std::memory_order_relaxed) != nullptr) ReleaseWaiting();
}

void SetCallSiteNamer(nanobind::object namer) {
  call_site_namer = namer.release().ptr();
  lazy::host_names_call_sites = true;
  aten_device::name_call_site = [](lazy::CallSite& site) {
    const nanobind::gil_scoped_acquire gil;
    Name(site);
  };
}

std::shared_ptr<void> DeferredOwner(void* object, void (*release)(void*)) {
  return {std::shared_ptr<Release>(new Release{object, release}, Defer), object};
}

}  // namespace tenuto::python
