#pragma once

#include "runtime/device.h"

namespace tenuto::runtime {

// Runs x86-64 code on the host's threads and memory. A launch is done when it returns.
Device& CpuDevice();

}  // namespace tenuto::runtime
