#pragma once

// A kernel is compiled for every size. If its lanes keep running along a narrow loop, a second
// variant pins the small sizes that have never changed and unrolls that loop. It is compiled on a
// thread of its own, once the kernel has done a fixed number of elements, and no caller waits.

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>

#include "codegen/kernel.h"
#include "runtime/isa.h"
#include "runtime/program.h"

namespace tenuto::codegen {

// Gives the kernel with a fingerprint, or null. It is first called on that other thread.
using KernelSource = std::function<std::shared_ptr<const AbstractKernel>(uint64_t fingerprint)>;

void WatchSizes(runtime::Program& program, const KernelSource& source, runtime::Isa isa);

// Compiles the second variant at a kernel's next narrow launch instead, and waits for it.
void SpecialiseEagerly(bool enabled);

// The variants compiled so far.
std::atomic<int64_t>& SpecialisedKernelCount();

}  // namespace tenuto::codegen
