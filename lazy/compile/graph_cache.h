#pragma once

// The variants of the recorded graphs that were used last, by key. The caller holds the execution
// lock.

#include <cstdint>
#include <vector>

#include "lazy/compile/recorded_call.h"
#include "lazy/compile/variant.h"

namespace tenuto::lazy {

// The variant that suits the call on that device, compiled if need be, with `symbols` bound.
const Variant& FindOrCompile(const RecordedCall& call, runtime::Device& device,
                             std::vector<int64_t>& symbols);

void ForgetCompiledGraphs();

}  // namespace tenuto::lazy
