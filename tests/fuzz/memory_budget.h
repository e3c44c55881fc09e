#pragma once

// The recorded order is known to fit in memory, so its peak is the budget for the compiler's plan.

#include <cstdint>
#include <optional>

#include "tenuto/tensor.h"

namespace tenuto::fuzz {

// In bytes, beyond the inputs and each thread's scratch rows.
struct Peaks {
  int64_t recorded, planned;

  // A fused kernel holds all its operands and results at once, where eager would have freed some
  // between its ops. So at such a step the plan may hold both sides of what eager held.
  bool is_within_budget() const { return planned <= (2 * recorded) + 1024; }
};

// Runs nothing. It gives nothing if a size depends on data, or an op has failed.
std::optional<Peaks> PeaksOf(TensorList tensors);

}  // namespace tenuto::fuzz
