#pragma once

#include "runtime/device.h"

namespace tenuto::test {

// A device whose memory the host cannot touch, and whose launches only happen when someone waits.
// It runs the CPU's code, but hands out addresses that fault. So any code above the runtime that
// follows one, or that reads a result too early, fails on it as it would on a GPU.
runtime::Device& SealedDevice();

}  // namespace tenuto::test
