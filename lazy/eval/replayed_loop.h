#pragma once

// A loop within one op. Its step is traced once for the process, and then replayed with no
// recording. Needs a TENUTO_OP in scope.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tenuto/tensor.h"

namespace tenuto::lazy {

struct ReplayedLoop {
  // A multiple of one of the sizes that Run is given.
  struct Axis {
    size_t size;
    int64_t factor = 1;
  };

  // It may write to the carried tensors, or replace them.
  using Step = void (*)(const SymInt& time, const SymInt& first_time, std::span<Tensor> tensors);

  Step step;
  std::vector<std::vector<Axis>> shapes;  // the same whenever `step` is
  size_t carried;                         // the first so many tensors

  // Runs a step for each of `sizes[0]` times from `first_time` on, and replaces the carried tensors
  // with their last values. All have one dtype, and none a gradient. One that nothing else holds is
  // updated in place.
  void Run(std::span<const int64_t> sizes, int64_t first_time, bool is_reversed,
           std::span<Tensor> tensors) const;
};

}  // namespace tenuto::lazy
