#pragma once

// A kernel is compiled for every size. If its lanes keep running along a narrow loop, a second
// variant pins the small sizes that have never changed and unrolls that loop. It is compiled on a
// thread of its own, once the kernel has done a fixed number of elements, and no caller waits.

#include <atomic>
#include <cstdint>
#include <memory>

#include "codegen/kernel.h"
#include "runtime/isa.h"
#include "runtime/program.h"

namespace tenuto::codegen {

std::shared_ptr<runtime::SpecialisedKernel> WatchSizes(std::shared_ptr<const AbstractKernel> kernel,
                                                       runtime::Isa isa);

// The variants compiled so far.
std::atomic<int64_t>& SpecialisedKernelCount();

}  // namespace tenuto::codegen
