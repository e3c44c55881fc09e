#pragma once

// Convolution as sums of elementwise products, for groups of few channels. Its neighbours fuse with
// it as with any elementwise op or reduction.

#include <cstdint>

#include "lazy/ops/nn/windows.h"

namespace tenuto {
inline namespace ops {

// Whether each of several groups has one channel, both in and out.
bool IsOneToOne(const Tensor& weight, int64_t groups);
bool ConvolvesDirectly(const Tensor& weight, int64_t groups);

// `windows` is [batch, channels, kernel..., positions...].
Tensor DirectConvolution(const Tensor& windows, const Tensor& weight, const WindowAxes& axes,
                         int64_t groups);
Tensor DirectWeightGradient(const Tensor& gradient, const Tensor& windows, const Tensor& weight,
                            int64_t groups);

}  // namespace ops
}  // namespace tenuto
