#pragma once

#include <cstdint>

namespace tenuto::runtime {

// Until the first manual_seed. It is libtorch's.
constexpr uint64_t kDefaultSeed = 67280421310721;

// The key for the next random op: see tenuto/random.h.
int64_t NextKey();

}  // namespace tenuto::runtime
