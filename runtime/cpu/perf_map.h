#pragma once

#include <cstddef>

#include "runtime/machine_code.h"

namespace tenuto::runtime {

// If TENUTO_PERF_MAP is set, lists the functions of an image at `start` in /tmp/perf-PID.map, where
// `perf` looks for the names of generated code.
void AddToPerfMap(const CodeImage& image, const std::byte* start);

}  // namespace tenuto::runtime
