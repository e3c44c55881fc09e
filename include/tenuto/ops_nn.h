#pragma once

// The layers of convolutional networks, and their kin. Tensors are [batch, channels, spatial...].
// An undefined tensor (`{}`) leaves that argument out. A list with one entry for each spatial
// dimension may also be one number for all. Strides, padding, dilation, groups and the size of a
// pooling window are part of the program; the sizes of tensors are not.

#include <cstdint>
#include <optional>
#include <tuple>

#include "tenuto/array_ref.h"
#include "tenuto/tensor.h"

#pragma GCC visibility push(default)
namespace tenuto {

// The weight is [out, in / groups, kernel...], or if transposed [in, out / groups, kernel...].
Tensor convolution(const Tensor& input, const Tensor& weight, const Tensor& bias,
                   IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation, bool transposed,
                   IntArrayRef output_padding, int64_t groups);

// Each of these exists for 1, 2 and 3 spatial dimensions, and the batch dimension may be left out.
// An empty `stride` is the window's size. An index is a position in the flattened spatial
// dimensions. Adaptive pooling chooses its windows to give `output_size`.
#define TENUTO_SPATIAL_OPS(nd)                                                                     \
  Tensor conv##nd(const Tensor& input, const Tensor& weight, const Tensor& bias = {},              \
                  IntArrayRef stride = {1}, IntArrayRef padding = {0}, IntArrayRef dilation = {1}, \
                  int64_t groups = 1);                                                             \
  Tensor conv_transpose##nd(const Tensor& input, const Tensor& weight, const Tensor& bias = {},    \
                            IntArrayRef stride = {1}, IntArrayRef padding = {0},                   \
                            IntArrayRef output_padding = {0}, int64_t groups = 1,                  \
                            IntArrayRef dilation = {1});                                           \
  Tensor max_pool##nd(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride = {},        \
                      IntArrayRef padding = {0}, IntArrayRef dilation = {1},                       \
                      bool ceil_mode = false);                                                     \
  std::tuple<Tensor, Tensor> max_pool##nd##_with_indices(                                          \
      const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride = {},                        \
      IntArrayRef padding = {0}, IntArrayRef dilation = {1}, bool ceil_mode = false);              \
  Tensor avg_pool##nd(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride = {},        \
                      IntArrayRef padding = {0}, bool ceil_mode = false,                           \
                      bool count_include_pad = true,                                               \
                      std::optional<int64_t> divisor_override = {});                               \
  Tensor adaptive_avg_pool##nd(const Tensor& self, SymIntArrayRef output_size);                    \
  std::tuple<Tensor, Tensor> adaptive_max_pool##nd(const Tensor& self, SymIntArrayRef output_size);
TENUTO_SPATIAL_OPS(1d)
TENUTO_SPATIAL_OPS(2d)
TENUTO_SPATIAL_OPS(3d)
#undef TENUTO_SPATIAL_OPS

// The windows of an image as the columns of [batch, channels * window, positions], and the sum of
// such columns put back. Python calls them unfold and fold.
Tensor im2col(const Tensor& self, IntArrayRef kernel_size, IntArrayRef dilation,
              IntArrayRef padding, IntArrayRef stride);
Tensor col2im(const Tensor& self, SymIntArrayRef output_size, IntArrayRef kernel_size,
              IntArrayRef dilation, IntArrayRef padding, IntArrayRef stride);

// In training these use the input's own statistics, and move the running ones towards them.
Tensor batch_norm(const Tensor& input, const Tensor& weight, const Tensor& bias,
                  const Tensor& running_mean, const Tensor& running_var, bool training,
                  double momentum, double eps, bool cudnn_enabled = false);
Tensor instance_norm(const Tensor& input, const Tensor& weight, const Tensor& bias,
                     const Tensor& running_mean, const Tensor& running_var, bool use_input_stats,
                     double momentum, double eps, bool cudnn_enabled = false);
Tensor group_norm(const Tensor& input, int64_t num_groups, const Tensor& weight = {},
                  const Tensor& bias = {}, double eps = 1e-5, bool cudnn_enabled = true);
// input / sqrt(mean(input^2) + eps) * weight, over the last dimensions.
Tensor rms_norm(const Tensor& input, SymIntArrayRef normalized_shape, const Tensor& weight = {},
                std::optional<double> eps = {});

// These also give the mean and the reciprocal of the standard deviation. Outside training, batch
// norm leaves those two empty.
std::tuple<Tensor, Tensor, Tensor> native_batch_norm(const Tensor& input, const Tensor& weight,
                                                     const Tensor& bias, const Tensor& running_mean,
                                                     const Tensor& running_var, bool training,
                                                     double momentum, double eps);
std::tuple<Tensor, Tensor, Tensor> native_group_norm(const Tensor& input, const Tensor& weight,
                                                     const Tensor& bias, const SymInt& N,
                                                     const SymInt& C, const SymInt& HxW,
                                                     int64_t group, double eps);
std::tuple<Tensor, Tensor, Tensor> native_layer_norm(const Tensor& input,
                                                     SymIntArrayRef normalized_shape,
                                                     const Tensor& weight, const Tensor& bias,
                                                     double eps);

// Resizing. A scale, where given, stands in for the ratio of the output's size to the input's when
// source positions are computed. The `exact` forms take the element nearest to each centre.
Tensor upsample_nearest1d(const Tensor& self, SymIntArrayRef output_size,
                          std::optional<double> scales = {});
Tensor upsample_nearest2d(const Tensor& self, SymIntArrayRef output_size,
                          std::optional<double> scales_h = {}, std::optional<double> scales_w = {});
Tensor upsample_nearest3d(const Tensor& self, SymIntArrayRef output_size,
                          std::optional<double> scales_d = {}, std::optional<double> scales_h = {},
                          std::optional<double> scales_w = {});
Tensor upsample_nearest_exact1d(const Tensor& self, SymIntArrayRef output_size,
                                std::optional<double> scales = {});
Tensor upsample_nearest_exact2d(const Tensor& self, SymIntArrayRef output_size,
                                std::optional<double> scales_h = {},
                                std::optional<double> scales_w = {});
Tensor upsample_nearest_exact3d(const Tensor& self, SymIntArrayRef output_size,
                                std::optional<double> scales_d = {},
                                std::optional<double> scales_h = {},
                                std::optional<double> scales_w = {});
Tensor upsample_linear1d(const Tensor& self, SymIntArrayRef output_size, bool align_corners,
                         std::optional<double> scales = {});
Tensor upsample_bilinear2d(const Tensor& self, SymIntArrayRef output_size, bool align_corners,
                           std::optional<double> scales_h = {},
                           std::optional<double> scales_w = {});
Tensor upsample_bicubic2d(const Tensor& self, SymIntArrayRef output_size, bool align_corners,
                          std::optional<double> scales_h = {}, std::optional<double> scales_w = {});
Tensor upsample_trilinear3d(const Tensor& self, SymIntArrayRef output_size, bool align_corners,
                            std::optional<double> scales_d = {},
                            std::optional<double> scales_h = {},
                            std::optional<double> scales_w = {});

// Reads an image at the points (x, y) of `grid`, where -1 and 1 are its edges. Interpolation is
// bilinear (0), nearest (1) or bicubic (2), and outside lie zeros (0), the border (1) or a
// reflection (2).
Tensor grid_sampler_2d(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                       int64_t padding_mode, bool align_corners);
// The same for a volume and points (x, y, z). It has no bicubic mode.
Tensor grid_sampler_3d(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                       int64_t padding_mode, bool align_corners);

// The sum (mode 0), mean (1) or maximum (2) of each bag of rows of `weight`. A bag is the run of
// `indices` from one offset to the next. Also gives each index's bag, each bag's size, and for the
// maximum the rows that won.
std::tuple<Tensor, Tensor, Tensor, Tensor> embedding_bag(
    const Tensor& weight, const Tensor& indices, const Tensor& offsets,
    bool scale_grad_by_freq = false, int64_t mode = 0, bool sparse = false,
    const Tensor& per_sample_weights = {}, bool include_last_offset = false,
    std::optional<int64_t> padding_idx = {});
// With -1 classes, their number depends on data: it is the largest value plus 1.
Tensor one_hot(const Tensor& self, const SymInt& num_classes = -1);

// In training, zeroes each element with probability p and scales up the rest.
Tensor dropout(const Tensor& input, double p, bool train);
// Also gives the mask of the elements kept.
std::tuple<Tensor, Tensor> native_dropout(const Tensor& input, double p, std::optional<bool> train);

// How a loss joins its elements.
namespace Reduction {  // NOLINT(readability-identifier-naming): libtorch's names
inline constexpr int64_t None = 0, Mean = 1, Sum = 2;  // NOLINT(readability-identifier-naming)
}  // namespace Reduction

// The classes are dimension 1 of `self`, or its only one. `target` holds int64 classes, and lacks
// that dimension; for cross-entropy it may also hold probabilities. `weight` has one for each
// class.
Tensor cross_entropy_loss(const Tensor& self, const Tensor& target, const Tensor& weight = {},
                          int64_t reduction = Reduction::Mean, int64_t ignore_index = -100,
                          double label_smoothing = 0);
// The same, given logarithms of probabilities.
Tensor nll_loss(const Tensor& self, const Tensor& target, const Tensor& weight = {},
                int64_t reduction = Reduction::Mean, int64_t ignore_index = -100);
Tensor mse_loss(const Tensor& self, const Tensor& target, int64_t reduction = Reduction::Mean);
// `self` and `target` are probabilities of one shape. `weight` broadcasts to that.
Tensor binary_cross_entropy(const Tensor& self, const Tensor& target, const Tensor& weight = {},
                            int64_t reduction = Reduction::Mean);

// One step of a recurrent layer, on [batch, features], with the weights in PyTorch's layout. For an
// LSTM, `hx` and the result are the hidden state and the cell.
std::tuple<Tensor, Tensor> lstm_cell(const Tensor& input, TensorList hx, const Tensor& w_ih,
                                     const Tensor& w_hh, const Tensor& b_ih = {},
                                     const Tensor& b_hh = {});
Tensor gru_cell(const Tensor& input, const Tensor& hx, const Tensor& w_ih, const Tensor& w_hh,
                const Tensor& b_ih = {}, const Tensor& b_hh = {});

// Attention on [batch, length, embed_dim], with its projections. `qkv_weight` stacks the three that
// come before it. A position is hidden where `mask` is not zero. With a `mask_type` of 1 that is
// [batch, keys], and otherwise it broadcasts to [batch, heads, queries, keys]. With `need_weights`,
// the second result is the weights of the keys.
std::tuple<Tensor, Tensor> native_multi_head_attention(
    const Tensor& query, const Tensor& key, const Tensor& value, int64_t embed_dim,
    int64_t num_head, const Tensor& qkv_weight, const Tensor& qkv_bias, const Tensor& proj_weight,
    const Tensor& proj_bias, const Tensor& mask = {}, bool need_weights = true,
    bool average_attn_weights = true, std::optional<int64_t> mask_type = {});

// The p-norm distances between the rows of two matrices, or batches of them, and between each pair
// of rows of one.
Tensor cdist(const Tensor& x1, const Tensor& x2, double p = 2,
             std::optional<int64_t> compute_mode = {});
Tensor pdist(const Tensor& self, double p = 2);

// A product for each group, as in a mixture of experts. The int32 `offs` says where each group
// ends, and what lies past the last gives zeros.
//
//   [m, k] by [groups, k, n] gives [m, n]: the groups divide m.
//   [groups, m, k] by [k, n] gives [m, n]: they divide n.
//   [m, k] by [k, n] gives [groups, m, n]: they divide k.
//   [groups, m, k] by [groups, k, n] is `bmm`, and takes no `offs`.
Tensor grouped_mm(const Tensor& self, const Tensor& mat2, const Tensor& offs = {});

// Between [..., channels * factor^2, height, width] and
// [..., channels, height * factor, width * factor].
Tensor pixel_shuffle(const Tensor& self, int64_t upscale_factor);
Tensor pixel_unshuffle(const Tensor& self, int64_t downscale_factor);
// Zeros of `output_size`, with each element where a max pool's `indices` say that it came from.
Tensor max_unpool2d(const Tensor& self, const Tensor& indices, SymIntArrayRef output_size);
Tensor max_unpool3d(const Tensor& self, const Tensor& indices, SymIntArrayRef output_size);

}  // namespace tenuto
#pragma GCC visibility pop
