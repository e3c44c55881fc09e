// Convolution, pooling and resizing.

#include "python/bindings/binder.h"

namespace tenuto::python {
namespace {

void BindWindows(Binder& bind) {
  const nb::arg_v bias = Optional("bias"), stride = "stride"_a = 1, padding = "padding"_a = 0;
  const nb::arg_v dilation = "dilation"_a = 1, groups = "groups"_a = 1;
  const nb::arg_v output_padding = "output_padding"_a = 0, ceil_mode = "ceil_mode"_a = false;
  const nb::arg_v window_stride = Optional("stride");
  const nb::arg weight("weight"), window("kernel_size"), output_size("output_size");
#define TENUTO_ROWS(nd)                                                                          \
  bind.Function("conv" #nd, conv##nd, kInput, weight, bias, stride, padding, dilation, groups);  \
  bind.Function("conv_transpose" #nd, conv_transpose##nd, kInput, weight, bias, stride, padding, \
                output_padding, groups, dilation);                                               \
  bind.Function("max_pool" #nd, max_pool##nd, kInput, window, window_stride, padding, dilation,  \
                ceil_mode);                                                                      \
  bind.Function("max_pool" #nd "_with_indices", max_pool##nd##_with_indices, kInput, window,     \
                window_stride, padding, dilation, ceil_mode);                                    \
  bind.Function("avg_pool" #nd, avg_pool##nd, kInput, window, window_stride, padding, ceil_mode, \
                "count_include_pad"_a = true, Optional("divisor_override"));                     \
  bind.Function("adaptive_avg_pool" #nd, adaptive_avg_pool##nd, kInput, output_size);            \
  bind.Function("adaptive_max_pool" #nd, adaptive_max_pool##nd, kInput, output_size)
  TENUTO_ROWS(1d);
  TENUTO_ROWS(2d);
  TENUTO_ROWS(3d);
#undef TENUTO_ROWS
  bind.Function("convolution", convolution, kInput, weight, bias, stride, padding, dilation,
                "transposed"_a = false, output_padding, groups);
  bind.Function("im2col", im2col, kInput, window, dilation, padding, stride);
  bind.Function("col2im", col2im, kInput, output_size, window, dilation, padding, stride);
}

void BindResizing(Binder& bind) {
  const nb::arg size("output_size"), corners("align_corners");
  const nb::arg_v scale = Optional("scales"), depth = Optional("scales_d");
  const nb::arg_v height = Optional("scales_h"), width = Optional("scales_w");
#define TENUTO_ROW(name, ...) bind.Function(#name, name, kInput, size, __VA_ARGS__)
  TENUTO_ROW(upsample_nearest1d, scale);
  TENUTO_ROW(upsample_nearest2d, height, width);
  TENUTO_ROW(upsample_nearest3d, depth, height, width);
  TENUTO_ROW(upsample_nearest_exact1d, scale);
  TENUTO_ROW(upsample_nearest_exact2d, height, width);
  TENUTO_ROW(upsample_nearest_exact3d, depth, height, width);
  TENUTO_ROW(upsample_linear1d, corners, scale);
  TENUTO_ROW(upsample_bilinear2d, corners, height, width);
  TENUTO_ROW(upsample_bicubic2d, corners, height, width);
  TENUTO_ROW(upsample_trilinear3d, corners, depth, height, width);
#undef TENUTO_ROW
  bind.Function("grid_sampler_2d", grid_sampler_2d, kInput, "grid"_a, "interpolation_mode"_a,
                "padding_mode"_a, corners);
  bind.Function("grid_sampler_3d", grid_sampler_3d, kInput, "grid"_a, "interpolation_mode"_a,
                "padding_mode"_a, corners);
}

}  // namespace

void BindSpatial(Binder& bind) {
  BindWindows(bind);
  BindResizing(bind);
  bind.Function("pixel_shuffle", pixel_shuffle, kInput, "upscale_factor"_a);
  bind.Function("pixel_unshuffle", pixel_unshuffle, kInput, "downscale_factor"_a);
  bind.Function("max_unpool2d", max_unpool2d, kInput, "indices"_a, kKeywordsOnly, "output_size"_a);
  bind.Function("max_unpool3d", max_unpool3d, kInput, "indices"_a, kKeywordsOnly, "output_size"_a);
}

}  // namespace tenuto::python
