// Python only notes a signal, and telling that it has needs the GIL, which a run must not wait for.
// So a handler of ours stands before Python's, and sets a flag as well.

#include "python/bindings/interrupts.h"

#include <nanobind/nanobind.h>
#include <pthread.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <exception>
#include <utility>

#include "aten/device/interrupted.h"
#include "runtime/interrupts.h"

namespace tenuto::python {
namespace {

namespace nb = nanobind;

constexpr int64_t kNanosecondsBetweenLooks = 100'000'000;

constinit std::atomic<bool> is_signalled = false;
constinit void (*pythons_handler)(int) = nullptr;
constinit pthread_t main_thread = {};
constinit int64_t next_look = 0;
constinit PyObject* raised = nullptr;  // by Python's handler

void OnSignal(int number) {
  is_signalled = true;
  pythons_handler(number);
}

// `signal.signal` puts Python's handler back, as a notebook does for each cell. A signal may have
// come meanwhile.
void StandBeforePython() {
  struct sigaction action = {};
  sigaction(SIGINT, nullptr, &action);
  if (action.sa_handler != pythons_handler) return;
  action.sa_handler = OnSignal;
  sigaction(SIGINT, &action, nullptr);
  is_signalled = true;
}

bool IsPending() {
  if (pthread_self() != main_thread) return false;
  timespec now = {};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  if (const int64_t time = (now.tv_sec * 1'000'000'000) + now.tv_nsec; time >= next_look) {
    next_look = time + kNanosecondsBetweenLooks;
    StandBeforePython();
  }
  return is_signalled.load(std::memory_order_relaxed);
}

void Handle() {
  is_signalled = false;
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() == 0) return;
  const nb::python_error error;
  raised = error.value().inc_ref().ptr();
  throw aten_device::Interrupted();
}

void SetRaised() {
  const nb::object error = nb::steal(std::exchange(raised, nullptr));
  PyErr_SetObject(error.type().ptr(), error.ptr());
}

void Translate(const std::exception_ptr& thrown, void* /*payload*/) try {
  std::rethrow_exception(thrown);
} catch (const aten_device::Interrupted&) {
  SetRaised();
}

}  // namespace

void PauseRunsOnCtrlC(nb::module_ module) {
  module.def("raise_interrupt", [] {
    if (raised != nullptr) throw aten_device::Interrupted();
  });
  const nb::object in_python = nb::module_::import_("signal").attr("getsignal")(SIGINT);
  struct sigaction action = {};
  sigaction(SIGINT, nullptr, &action);
  // Otherwise the signal is ignored, ends the process, or is some other library's business.
  if (PyCallable_Check(in_python.ptr()) == 0 || (action.sa_flags & SA_SIGINFO) != 0 ||
      action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
    return;
  }
  pythons_handler = action.sa_handler;
  main_thread =
      nb::cast<pthread_t>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  nb::register_exception_translator(Translate);
  static constexpr runtime::Interrupts kInterrupts = {IsPending, Handle};
  runtime::interrupts = &kInterrupts;
}

}  // namespace tenuto::python
