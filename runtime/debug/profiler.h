#pragma once

// Times launches, on any thread, between StartProfiling and StopProfiling.

#include <cstdint>
#include <vector>

#include "runtime/frame.h"
#include "runtime/program.h"
#include "tenuto/profile.h"

namespace tenuto::runtime {

struct Recording {
  static constexpr size_t kMaxEvents = 1'000'000;

  struct Event {
    int32_t kernel, thread;
    double start, seconds, bytes, flops;
  };

  std::vector<KernelProfile> kernels;  // in the order of their first launches
  std::vector<Event> events;
};

// Each throws Error if it is called out of turn.
void StartProfiling();
Recording StopProfiling();

bool IsProfiling();
// Launches the step, and waits for it.
void LaunchProfiled(const Executable& executable, const Step& step, const StepLabel& label,
                    Frame& frame);

}  // namespace tenuto::runtime
