#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstdint>

namespace tenuto::runtime {

inline constexpr int kCacheLine = 64;

// The bytes of a core's L2 cache. One that reports none counts as the smallest in use.
inline int64_t L2CacheBytes() {
  static const int64_t kBytes = std::max<int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), 256 << 10);
  return kBytes;
}

}  // namespace tenuto::runtime
