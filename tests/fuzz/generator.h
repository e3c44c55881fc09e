#pragma once

#include <cstdint>

#include "tests/fuzz/program.h"

namespace tenuto::fuzz {

// A random program with its settings. Every read is exact unless its step says otherwise.
Program Generate(uint64_t seed);

}  // namespace tenuto::fuzz
