#pragma once

// Sliding windows over the last dimensions of a tensor, for convolution and pooling.

#include <cstdint>
#include <optional>
#include <string_view>

#include "lazy/ops/support/common.h"

namespace tenuto {
inline namespace ops {

// A size as part of the program, if it is known. Arithmetic on constants needs this too.
SymInt Fixed(const SymInt& size);

// How windows move along one dimension.
struct WindowAxis {
  SymInt kernel;  // the elements in a window
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t dilation = 1;
  int64_t overhang = 0;  // more padding, at the end only

  // From a window's first element to just past its last.
  SymInt Span() const;
};
using WindowAxes = absl::InlinedVector<WindowAxis, 3>;

// The entry of a list that has one for each of `count` dimensions, or one for all.
int64_t EntryFor(IntArrayRef list, int64_t axis, int64_t count, int64_t lowest,
                 std::string_view what);
// Leaves the kernels unset.
WindowAxes ParseAxes(int64_t count, IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation);
WindowAxes ParseAxes(int64_t count, IntArrayRef kernel, IntArrayRef stride, IntArrayRef padding,
                     IntArrayRef dilation);

// The rank must be that of `count` spatial dimensions, with channels and perhaps a batch.
void RequireSpatialRank(const Tensor& input, int64_t count);

// [leading..., spatial...] as [leading..., kernel..., positions...], with `fill` in the padding.
Tensor Windows(const Tensor& x, const WindowAxes& axes, const Tensor& fill);
// The reverse: adds every window into its place in [leading..., sizes...]. If `factor` is given,
// the windows are first multiplied by it. It has their rank and their kernel.
Tensor Overlapped(const Tensor& windows, const WindowAxes& axes, const Sizes& sizes,
                  const Tensor& factor = {});
// A [kernel, positions] table for one of `count` axes, shaped to broadcast against windows.
Tensor AlongAxis(const Tensor& table, int64_t axis, int64_t count);

// The elements in a window, if they are few enough for a loop over them to be unrolled.
std::optional<int64_t> UnrolledTaps(const WindowAxes& axes);
// One element of every window, counted in row-major order. The kernel starts at `first_dim`.
Tensor Tap(Tensor windows, int64_t first_dim, const WindowAxes& axes, int64_t tap);

}  // namespace ops
}  // namespace tenuto
