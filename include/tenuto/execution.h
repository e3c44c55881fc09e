#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#pragma GCC visibility push(default)
namespace tenuto {

// Computes every pending tensor that is still held, and waits. If one fails, the rest are still
// computed and the first error is thrown.
void sync();

// Counts since the start of the process or the last `reset_metrics`.
struct Metrics {
  int64_t compiles = 0;          // graphs that a caller waited for the compiler on
  int64_t cache_loads = 0;       // graphs whose code came from the disk cache instead
  int64_t specializations = 0;   // extra variants of kernels compiled off the caller's path
  int64_t executions = 0;        // graphs run
  int64_t fallbacks = 0;         // ops run by anything but Tenuto
  int64_t kernels_compiled = 0;  // distinct kernels turned into machine code
  int64_t kernel_launches = 0;
  int64_t cuts = 0;         // graphs run because they had grown long with no read
  int64_t memory_cuts = 0;  // graphs run because they kept too much memory alive
  double compile_seconds = 0;
  // Nodes recorded, by kind: "aten::add", "aten::size_sub" and so on.
  std::map<std::string, int64_t, std::less<>> counters;

  int64_t counter(std::string_view kind) const {
    auto found = counters.find(kind);
    return found == counters.end() ? 0 : found->second;
  }
};

Metrics metrics();
void reset_metrics();

// The threads that share a large kernel. The default is TENUTO_NUM_THREADS, or else
// OMP_NUM_THREADS, or else the number of processors that the process may use. Results do not depend
// on it.
void set_num_threads(int count);
int get_num_threads();

}  // namespace tenuto
#pragma GCC visibility pop
