#pragma once

// How a host that catches Ctrl-C, such as Python, stops a long run.

#include <atomic>

namespace tenuto::runtime {

struct Interrupts {
  // Whether the run on this thread should pause. It is asked between steps and between tasks.
  bool (*is_pending)();
  // Called once the run has paused, with no lock held. The run goes on unless it throws.
  void (*handle)();
};

constinit inline std::atomic<const Interrupts*> interrupts = nullptr;

}  // namespace tenuto::runtime
