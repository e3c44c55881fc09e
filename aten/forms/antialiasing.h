#pragma once

// Resizing with `antialias=True`, as image libraries do it: when the image shrinks, the filter
// widens to take in every pixel.

#include <optional>

#include "tenuto/tensor.h"

namespace tenuto::aten_ops {

Tensor upsample_bilinear2d_aa(const Tensor& self, SymIntArrayRef output_size, bool align_corners,
                              std::optional<double> scales_h, std::optional<double> scales_w);
Tensor upsample_bicubic2d_aa(const Tensor& self, SymIntArrayRef output_size, bool align_corners,
                             std::optional<double> scales_h, std::optional<double> scales_w);

}  // namespace tenuto::aten_ops
