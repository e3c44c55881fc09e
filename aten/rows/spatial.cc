// Convolution, pooling, padding and resizing, with their backward ops.

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "aten/forms/antialiasing.h"
#include "aten/forms/layers.h"
#include "aten/forms/pull_back.h"
#include "aten/table/rows.h"
#include "lazy/ops/support/common.h"

namespace tenuto::aten_ops {
namespace {

Tensor Convolution(In x, In weight, In bias, IntArrayRef stride, IntArrayRef padding,
                   IntArrayRef dilation, bool transposed, IntArrayRef output_padding,
                   int64_t groups) {
  const bool is_plain = !transposed && std::ranges::count(dilation, 1) == std::ssize(dilation);
  RequireEagerTakes(x.is_floating_point() || x.dtype() == kInt64 || is_plain);
  return convolution(x, weight, bias, stride, padding, dilation, transposed, output_padding,
                     groups);
}

std::vector<Tensor> ConvolutionBackward(In gradient, In x, In weight, Unused, IntArrayRef stride,
                                        IntArrayRef padding, IntArrayRef dilation, bool transposed,
                                        IntArrayRef output_padding, int64_t groups,
                                        IntArrayRef is_wanted) {
  std::vector<Tensor> gradients = PullBack(gradient, {x, weight}, [&](const auto& leaves) {
    return convolution(leaves[0], leaves[1], {}, stride, padding, dilation, transposed,
                       output_padding, groups);
  });
  std::vector<int64_t> all_but_channels(gradient.dim() - 1);
  std::iota(all_but_channels.begin() + 1, all_but_channels.end(), 2);
  gradients.push_back(sum(gradient, all_but_channels));
  RequireEagerTakes(is_wanted.size() == gradients.size());
  for (size_t i = 0; i < gradients.size(); ++i) {
    if (is_wanted[i] == 0) gradients[i] = Tensor();
  }
  return gradients;
}

void AddWindows(Rows& rows) {
  rows.Add("convolution", Convolution);
  rows.Add("_convolution", [](In x, In weight, In bias, IntArrayRef stride, IntArrayRef padding,
                              IntArrayRef dilation, bool transposed, IntArrayRef output_padding,
                              int64_t groups, Unused, Unused, Unused, Unused) {
    return Convolution(x, weight, bias, stride, padding, dilation, transposed, output_padding,
                       groups);
  });
  rows.Add("convolution_backward", ConvolutionBackward);
  rows.Add("im2col", [](In x, IntArrayRef window, IntArrayRef dilation, IntArrayRef padding,
                        IntArrayRef stride) {
    RequireEagerTakes(x.is_floating_point() || x.dtype() == kBool);
    return im2col(x, window, dilation, padding, stride);
  });
  rows.Add("col2im", [](In x, SymIntArrayRef sizes, IntArrayRef window, IntArrayRef dilation,
                        IntArrayRef padding, IntArrayRef stride) {
    RequireEagerTakes(x.is_floating_point() || x.dtype() == kBool);
    return col2im(x, sizes, window, dilation, padding, stride);
  });
}

template <int kRank, auto kMax, auto kAverage, auto kAdaptiveMax, auto kAdaptiveAverage>
void AddPools(Rows& rows) {
  const std::string pool = "_pool" + std::to_string(kRank) + "d";
  rows.Add("max" + pool + "_with_indices", kMax);
  rows.Add("avg" + pool, kAverage);
  rows.Add("adaptive_max" + pool, kAdaptiveMax);
  rows.Add("_adaptive_avg" + pool, kAdaptiveAverage);

  rows.Add("max" + pool + "_with_indices_backward",
           [](In gradient, In x, Unused, Unused, Unused, Unused, Unused, In winners) {
             RequireEagerTakes(gradient.is_floating_point());
             return max_pool_backward(gradient, x, winners, kRank);
           });
  rows.Add("adaptive_max" + pool + "_backward", [](In gradient, In x, In winners) {
    return max_pool_backward(gradient, x, winners, kRank);
  });
  rows.Add("avg" + pool + "_backward",
           [](In gradient, In x, IntArrayRef window, IntArrayRef stride, IntArrayRef padding,
              bool ceil_mode, bool counts_padding, std::optional<int64_t> divisor) {
             return PullBackThrough(kAverage, gradient, x, window, stride, padding, ceil_mode,
                                    counts_padding, divisor);
           });
  rows.Add("_adaptive_avg" + pool + "_backward", [](In gradient, In x) {
    RequireMinRank(gradient, kRank, "the gradient");
    const Sizes sizes = SizesOf(gradient, gradient.dim() - kRank, gradient.dim());
    return PullBackThrough(kAdaptiveAverage, gradient, x, SymIntArrayRef(sizes));
  });
}

template <auto kResize, typename... Options>
void AddResizing(Rows& rows, const std::string& name, Tensor (*)(In, SymIntArrayRef, Options...)) {
  rows.Add(name, kResize);
  rows.Add(name + "_backward", [](In gradient, SymIntArrayRef output_sizes,
                                  SymIntArrayRef input_sizes, Options... options) {
    return PullBackThrough(kResize, gradient, zeros(input_sizes, gradient.dtype()), output_sizes,
                           options...);
  });
}

template <bool kReflects>
Tensor Pad(In x, SymIntArrayRef amounts) {
  RequireEagerTakes(x.dtype() != kBool);
  return pad(x, amounts, kReflects ? "reflect" : "replicate");
}

template <bool kReflects>
Tensor PadBackward(In gradient, In x, SymIntArrayRef amounts) {
  return PullBackThrough(Pad<kReflects>, gradient, x, amounts);
}

}  // namespace

void AddSpatial(Rows& rows) {
  AddWindows(rows);
  AddPools<2, max_pool2d_with_indices, avg_pool2d, adaptive_max_pool2d, adaptive_avg_pool2d>(rows);
  AddPools<3, max_pool3d_with_indices, avg_pool3d, adaptive_max_pool3d, adaptive_avg_pool3d>(rows);
  for (const std::string rank : {"1d", "2d", "3d"}) {
    rows.Add("reflection_pad" + rank, Pad<true>);
    rows.Add("replication_pad" + rank, Pad<false>);
    rows.Add("reflection_pad" + rank + "_backward", PadBackward<true>);
    rows.Add("replication_pad" + rank + "_backward", PadBackward<false>);
  }
#define TENUTO_ROWS(prefix, name) AddResizing<name>(rows, prefix #name, name)
  TENUTO_ROWS("", upsample_nearest1d);
  TENUTO_ROWS("", upsample_nearest2d);
  TENUTO_ROWS("", upsample_nearest3d);
  TENUTO_ROWS("_", upsample_nearest_exact1d);
  TENUTO_ROWS("_", upsample_nearest_exact2d);
  TENUTO_ROWS("_", upsample_nearest_exact3d);
  TENUTO_ROWS("", upsample_linear1d);
  TENUTO_ROWS("", upsample_bilinear2d);
  TENUTO_ROWS("", upsample_bicubic2d);
  TENUTO_ROWS("", upsample_trilinear3d);
  TENUTO_ROWS("_", upsample_bilinear2d_aa);
  TENUTO_ROWS("_", upsample_bicubic2d_aa);
#undef TENUTO_ROWS
  rows.Add("grid_sampler_2d", grid_sampler_2d);
  rows.Add("grid_sampler_3d", grid_sampler_3d);
  rows.Add("grid_sampler_2d_backward grid_sampler_3d_backward",
           [](In gradient, In x, In grid, int64_t mode, int64_t padding, bool aligns_corners,
              IntArrayRef is_wanted) {
             const auto sample = x.dim() == 4 ? grid_sampler_2d : grid_sampler_3d;
             const bool wants_image = is_wanted[0] != 0;
             std::vector<Tensor> gradients = PullBack(gradient, {x, grid}, [&](const auto& leaves) {
               return sample(wants_image ? leaves[0] : x, leaves[1], mode, padding, aligns_corners);
             });
             // The nearest neighbour does not depend on the grid, but ATen gives zeros.
             if (!gradients[1].defined()) gradients[1] = zeros_like(grid);
             return gradients;
           });
  rows.Add("pixel_shuffle", pixel_shuffle);
  rows.Add("pixel_unshuffle", pixel_unshuffle);
  rows.Add("max_unpool2d", max_unpool2d);
  rows.Add("max_unpool3d", [](In x, In indices, SymIntArrayRef sizes, IntArrayRef stride, Unused) {
    RequireEagerTakes(stride.size() == 3 && std::ranges::min(stride) > 0);
    return max_unpool3d(x, indices, sizes);
  });
}

}  // namespace tenuto::aten_ops
