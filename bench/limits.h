#pragma once

// What the machine can do on the threads that Tenuto uses, measured in the same run.

#include <cstdint>

namespace tenuto::bench {

// Bytes read plus bytes written a second, by memcpy, when they come to `bytes` in all.
double MemcpySpeed(int64_t bytes);

// Float32 operations a second, from independent multiply-adds on the active instruction set:
// one thread's best, times the threads.
double PeakFlops();

}  // namespace tenuto::bench
