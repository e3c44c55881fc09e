#pragma once

// A thread that holds the GIL may wait for Tenuto's graph lock, as any tensor's destructor does.
// So code that may run under one of Tenuto's locks must never wait for the GIL.

#include <nanobind/nanobind.h>

#include <memory>

namespace tenuto::python {

// Lets other Python threads run. Any op needs this, as any op may cut the graph and run it.
class ReleaseGil {
 public:
  ReleaseGil() : thread_(PyEval_SaveThread()) {}
  ReleaseGil(const ReleaseGil&) = delete;
  ReleaseGil& operator=(const ReleaseGil&) = delete;
  // At exit, Python ends a daemon thread by unwinding it from here.
  ~ReleaseGil() noexcept(false);

 private:
  PyThreadState* thread_;
};

template <typename Work>
auto WithoutGil(const Work& work) {
  const ReleaseGil released;
  return work();
}

// `namer` tells which line of the user's is running, for an op that may fail later.
void SetCallSiteNamer(nanobind::object namer);

// An owner of `object` that may be dropped on any thread, under any lock. `release` runs soon
// after, with the GIL and outside Tenuto.
std::shared_ptr<void> DeferredOwner(void* object, void (*release)(void*));

}  // namespace tenuto::python
