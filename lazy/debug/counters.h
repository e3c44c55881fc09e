#pragma once

#include <atomic>
#include <cstdint>

namespace tenuto::lazy {

// The running counts behind tenuto::Metrics, apart from those of nodes. They need no lock.
struct Counters {
  std::atomic<int64_t> compiles = 0;
  std::atomic<int64_t> cache_loads = 0;
  std::atomic<int64_t> specializations = 0;
  std::atomic<int64_t> executions = 0;
  std::atomic<int64_t> fallbacks = 0;
  std::atomic<int64_t> kernels_compiled = 0;
  std::atomic<int64_t> kernel_launches = 0;
  std::atomic<int64_t> cuts = 0;
  std::atomic<int64_t> memory_cuts = 0;
  std::atomic<double> compile_seconds = 0;
};

constinit inline Counters counters;

}  // namespace tenuto::lazy
