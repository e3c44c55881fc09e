#pragma once

// The variants of the recorded graphs that were used last, by key. Safe across threads.

#include <cstdint>
#include <memory>
#include <vector>

#include "lazy/compile/recorded_call.h"
#include "lazy/compile/variant.h"

namespace tenuto::lazy {

// The variant that suits the call on that device, with `symbols` bound. The first gives null if
// there is none, and the second then makes one.
std::shared_ptr<const Variant> FindVariant(const RecordedCall& call, runtime::Device& device,
                                           std::vector<int64_t>& symbols);
std::shared_ptr<const Variant> AddVariant(const RecordedCall& call, runtime::Device& device,
                                          std::vector<int64_t>& symbols);

void ForgetCompiledGraphs();

}  // namespace tenuto::lazy
