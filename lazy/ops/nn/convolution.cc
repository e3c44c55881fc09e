// Convolution as a matrix product: the weight times a column for each window. The product is
// already [batch, channels, positions], so a bias and what follows join its epilogue. Groups of
// very few channels would leave its tiles nearly empty, and go to direct_convolution.h instead.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "lazy/ops/nn/direct_convolution.h"
#include "lazy/ops/nn/windows.h"
#include "lazy/ops/support/common.h"

namespace tenuto {
namespace {

SymInt KernelElements(const WindowAxes& axes) {
  SymInt elements = ConstantSize(1);
  for (const WindowAxis& axis : axes) elements *= axis.kernel;
  return Fixed(elements);
}

// [batch, channels, kernel..., positions...] as [batch, groups, rows, positions].
Tensor Columns(const Tensor& windows, const WindowAxes& axes, const SymInt& groups,
               const SymInt& channels_per_group) {
  const SymInt positions = CountOf(windows, DimRange(2 + std::ssize(axes), windows.dim()));
  return Reshaped(windows,
                  {windows.size(0), groups, channels_per_group * KernelElements(axes), positions});
}

// [groups, rows, depth] by [batch, groups, depth, positions].
Tensor ChannelProduct(const Tensor& filters, const Tensor& columns) {
  if (!columns.is_floating_point()) return matmul(filters, columns);
  const Tensor batched = Unsqueezed(filters, 0);
  return Record(aten::matmul, columns.dtype(), {&batched, &columns}, {}, Attrs::Convolves());
}

Tensor Forward(const Tensor& input, const Tensor& weight, const WindowAxes& axes, int64_t groups) {
  const SymInt group_count = ConstantSize(groups);
  const SymInt per_group = weight.size(1);
  const Tensor x = RequireSameSize(input, 1, per_group * group_count, "the input");
  const Tensor windows = Windows(x, axes, Constant(0, x));
  Sizes sizes = SizesOf(windows, x.dim(), windows.dim());
  sizes.insert(sizes.begin(), {x.size(0), weight.size(0)});

  if (ConvolvesDirectly(weight, groups)) return DirectConvolution(windows, weight, axes, groups);
  const Tensor filters = Reshaped(
      weight, {group_count, weight.size(0) / group_count, per_group * KernelElements(axes)});
  return Reshaped(ChannelProduct(filters, Columns(windows, axes, group_count, per_group)), sizes);
}

// Each input position gives a whole window, and those are added into [batch, channels, sizes...].
Tensor SpreadWindows(const Tensor& x, const Tensor& weight, const WindowAxes& axes, int64_t groups,
                     const Sizes& sizes) {
  const int64_t count = std::ssize(axes);
  Sizes kernel;
  for (const WindowAxis& axis : axes) kernel.push_back(axis.kernel);
  if (IsOneToOne(weight, groups)) {
    Sizes all = SizesOf(x), taps = {ConstantSize(1), x.size(1)};
    all.insert(all.begin() + 2, kernel.begin(), kernel.end());
    taps.insert(taps.end(), kernel.begin(), kernel.end());
    Tensor windows = x;
    for (int64_t d = 0; d < count; ++d) windows = Unsqueezed(windows, 2);
    return Overlapped(Expanded(windows, all), axes, sizes,
                      WithTrailingDims(Reshaped(weight, taps), count));
  }
  // The product's rows go tap by tap, so that one tap's channels lie together.
  const SymInt group_count = ConstantSize(groups);
  const SymInt per_group = weight.size(0) / group_count;
  const Tensor by_tap =
      Permuted(Reshaped(weight, {group_count, per_group, weight.size(1), KernelElements(axes)}),
               {0, 3, 2, 1});
  const Tensor product = ChannelProduct(
      Reshaped(by_tap, {group_count, KernelElements(axes) * weight.size(1), per_group}),
      Reshaped(x, {x.size(0), group_count, per_group, CountOf(x, DimRange(2, x.dim()))}));
  Sizes all = SizesOf(x);
  all[1] = weight.size(1) * group_count;
  all.insert(all.begin() + 2, kernel.begin(), kernel.end());
  const Tensor split = Reshaped(
      product, {x.size(0), group_count, KernelElements(axes), weight.size(1), product.size(3)});
  return Overlapped(Reshaped(Transposed(split, 2, 3), all), axes, sizes);
}

// With a stride of 1, the transpose is a convolution with the kernel turned round.
Tensor Spread(const Tensor& x, const Tensor& weight, WindowAxes axes, int64_t groups) {
  for (WindowAxis& axis : axes) axis.padding = axis.Span() - 1 - axis.padding;
  // With the sizes that the program fixes anyway, the views below need no division.
  Sizes sizes = SizesOf(weight);
  for (size_t d = ConvolvesDirectly(weight, groups) ? 0 : 2; d < sizes.size(); ++d)
    sizes[d] = Fixed(sizes[d]);
  const Tensor fixed = Reshaped(weight, sizes);
  const Tensor turned =
      Record(aten::flip, x.dtype(), {&fixed}, {}, Attrs::Dims(DimRange(2, x.dim())));
  const Tensor filters =
      unflatten(turned, 0, {ConstantSize(groups), sizes[0] / ConstantSize(groups)});
  return Forward(x, flatten(Transposed(filters, 1, 2), 0, 1), axes, groups);
}

bool CanSpread(const WindowAxes& axes) {
  return std::ranges::all_of(axes, [](const WindowAxis& axis) {
    return axis.stride == 1 && axis.padding < KnownValue(axis.Span()).value_or(0);
  });
}

// `sizes` are the result's spatial ones.
Tensor Transpose(const Tensor& x, const Tensor& weight, const WindowAxes& axes, int64_t groups,
                 const Sizes& sizes) {
  return CanSpread(axes) ? Spread(x, weight, axes, groups)
                         : SpreadWindows(x, weight, axes, groups, sizes);
}

Tensor InputGradient(const Tensor& g, const Tensor& weight, const Sizes& input_sizes,
                     const WindowAxes& axes, int64_t groups) {
  return Transpose(g, weight, axes, groups, {input_sizes.begin() + 2, input_sizes.end()});
}

// One product, whose depth runs over the batch and the positions.
Tensor WeightGradient(const Tensor& g, const Tensor& x, const Tensor& weight,
                      const WindowAxes& axes, int64_t groups) {
  const SymInt group_count = ConstantSize(groups);
  const Tensor windows = Windows(x, axes, Constant(0, x));
  Sizes places = SizesOf(windows, x.dim(), windows.dim());
  places.insert(places.begin(), {x.size(0), g.size(1)});
  const Tensor checked = RequireShape(g, places, "the gradient");
  // This product is so deep that even a few outputs in a group repay its tiles.
  constexpr int64_t kFewestOutputs = 4;
  if (ConvolvesDirectly(weight, groups) && KnownSize(weight, 0) < kFewestOutputs * groups)
    return DirectWeightGradient(checked, windows, weight, groups);
  const SymInt depth = x.size(0) * CountOf(windows, DimRange(x.dim(), windows.dim()));
  DimList batch_last = DimRange(0, windows.dim());
  std::rotate(batch_last.begin(), batch_last.begin() + 1, batch_last.begin() + x.dim());
  const SymInt per_group = x.size(1) / group_count;
  const Tensor columns = Reshaped(Permuted(windows, batch_last),
                                  {group_count, per_group * KernelElements(axes), depth});
  const Tensor rows =
      Reshaped(Transposed(checked, 0, 1), {group_count, g.size(1) / group_count, depth});
  Sizes sizes = {g.size(1), per_group};
  for (const WindowAxis& axis : axes) sizes.push_back(axis.kernel);
  return Reshaped(matmul(rows, Transposed(columns, 1, 2)), sizes);
}

// By way of the views, the input's gradient would take a scatter for each dimension, and the
// weight's a product for each of the batch.
Tensor DifferentiableForward(const Tensor& x, const Tensor& weight, const WindowAxes& axes,
                             int64_t groups) {
  if (!lazy::NeedsGradient(x) && !lazy::NeedsGradient(weight))
    return Forward(x, weight, axes, groups);
  const auto rule = [=](const lazy::Derivation& op, const Tensor& g) -> lazy::Gradients {
    return {op.Wants(0) ? InputGradient(g, op.Value(1), op.Sizes(0), axes, groups) : Tensor(),
            op.Wants(1) ? WeightGradient(g, op.Value(0), op.Value(1), axes, groups) : Tensor()};
  };
  return lazy::WithRule(Forward(Detached(x), Detached(weight), axes, groups), {&x, &weight}, rule);
}

// The windows are added where they overlap.
Tensor TransposedConvolution(const Tensor& input, const Tensor& weight, const WindowAxes& axes,
                             IntArrayRef output_padding, int64_t groups) {
  Tensor x = RequireSameSize(input, 1, weight.size(0), "the input");
  Sizes sizes;
  bool has_spare_windows = false;
  for (int64_t d = 0; d < std::ssize(axes); ++d) {
    const WindowAxis& axis = axes[d];
    const int64_t extra = EntryFor(output_padding, d, std::ssize(axes), 0, "the output padding");
    if (extra >= axis.stride && extra >= axis.dilation) {
      Fail("the output padding must be less than the stride or the dilation");
    }
    has_spare_windows |= extra >= axis.stride;
    sizes.push_back((x.size(2 + d) * ConstantSize(axis.stride)) + axis.Span() +
                    ConstantSize(extra - axis.stride - (2 * axis.padding)));
    x = RequireAtMost(x, ConstantSize(1), sizes[d], "the padding leaves no output");
  }
  if (has_spare_windows) return SpreadWindows(x, weight, axes, groups, sizes);
  if (!lazy::NeedsGradient(x) && !lazy::NeedsGradient(weight))
    return Transpose(x, weight, axes, groups, sizes);
  // Its gradients are a convolution's, with the input and the output changing places.
  const auto rule = [=](const lazy::Derivation& op, const Tensor& g) -> lazy::Gradients {
    return {op.Wants(0)
                ? RequireShape(Forward(g, op.Value(1), axes, groups), op.Sizes(0), "the gradient")
                : Tensor(),
            op.Wants(1) ? WeightGradient(op.Value(0), g, op.Value(1), axes, groups) : Tensor()};
  };
  return lazy::WithRule(Transpose(Detached(x), Detached(weight), axes, groups, sizes),
                        {&x, &weight}, rule);
}

// For the ops that take an input with or without a batch.
Tensor Convolve(int64_t count, const Tensor& input, const Tensor& weight, const Tensor& bias,
                IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation, bool transposed,
                IntArrayRef output_padding, int64_t groups) {
  RequireSpatialRank(input, count);
  const bool has_batch = input.dim() == count + 2;
  const Tensor result = convolution(has_batch ? input : Unsqueezed(input, 0), weight, bias, stride,
                                    padding, dilation, transposed, output_padding, groups);
  return has_batch ? result : Squeezed(result, 0);
}

}  // namespace

Tensor convolution(const Tensor& input, const Tensor& weight, const Tensor& bias,
                   IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation, bool transposed,
                   IntArrayRef output_padding, int64_t groups) {
  TENUTO_OP("convolution");
  RequireDtype(input.dtype(), ir::kNumbers);
  RequireSameDtype(input, weight);
  if (input.dim() < 3 || input.dim() > 5) {
    Fail("the input must have rank 3, 4 or 5, but its shape is ", ShapeString(input));
  }
  RequireRank(weight, input.dim(), "the weight");
  if (groups < 1) Fail("the number of groups must be positive, but is ", groups);
  Tensor filters = RequireAtMost(weight, weight.size(0) % ConstantSize(groups), ConstantSize(0),
                                 "the groups must divide the weight's first dimension");
  WindowAxes axes = ParseAxes(input.dim() - 2, stride, padding, dilation);
  for (int64_t d = 0; d < std::ssize(axes); ++d) {
    axes[d].kernel = Fixed(weight.size(2 + d));
    filters = RequireAtMost(filters, ConstantSize(1), axes[d].kernel, "the kernel is empty");
  }
  Tensor result =
      transposed ? TransposedConvolution(Widen(input), Widen(filters), axes, output_padding, groups)
                 : DifferentiableForward(Widen(input), Widen(filters), axes, groups);
  if (bias.defined()) {
    RequireSameDtype(input, bias);
    result = result + PerChannel(Widen(bias), result, "the bias");
  }
  return Cast(std::move(result), input.dtype());
}

#define TENUTO_CONVOLUTIONS(n)                                                                     \
  Tensor conv##n##d(const Tensor& input, const Tensor& weight, const Tensor& bias,                 \
                    IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation,                 \
                    int64_t groups) {                                                              \
    TENUTO_OP("conv" #n "d");                                                                      \
    return Convolve(n, input, weight, bias, stride, padding, dilation, false, {}, groups);         \
  }                                                                                                \
  Tensor conv_transpose##n##d(const Tensor& input, const Tensor& weight, const Tensor& bias,       \
                              IntArrayRef stride, IntArrayRef padding, IntArrayRef output_padding, \
                              int64_t groups, IntArrayRef dilation) {                              \
    TENUTO_OP("conv_transpose" #n "d");                                                            \
    return Convolve(n, input, weight, bias, stride, padding, dilation, true, output_padding,       \
                    groups);                                                                       \
  }
TENUTO_CONVOLUTIONS(1)
TENUTO_CONVOLUTIONS(2)
TENUTO_CONVOLUTIONS(3)
#undef TENUTO_CONVOLUTIONS

Tensor im2col(const Tensor& self, IntArrayRef kernel_size, IntArrayRef dilation,
              IntArrayRef padding, IntArrayRef stride) {
  TENUTO_OP("im2col");
  RequireSpatialRank(self, 2);
  const WindowAxes axes = ParseAxes(2, kernel_size, stride, padding, dilation);
  const Tensor windows = Windows(self, axes, Constant(0, self));
  Sizes sizes = SizesOf(self, 0, self.dim() - 3);
  sizes.push_back(self.size(-3) * KernelElements(axes));
  sizes.push_back(windows.size(-2) * windows.size(-1));
  return Reshaped(windows, sizes);
}

Tensor col2im(const Tensor& self, SymIntArrayRef output_size, IntArrayRef kernel_size,
              IntArrayRef dilation, IntArrayRef padding, IntArrayRef stride) {
  TENUTO_OP("col2im");
  RequireSpatialRank(self, 1);
  if (output_size.size() != 2) Fail("the output size must be 2 numbers, not ", output_size.size());
  const WindowAxes axes = ParseAxes(2, kernel_size, stride, padding, dilation);
  const SymInt elements = KernelElements(axes);
  Tensor columns = RequireAtMost(self, self.size(-2) % elements, ConstantSize(0),
                                 "the rows must be a multiple of the kernel's elements");
  Sizes sizes = SizesOf(self, 0, self.dim() - 2);
  sizes.insert(sizes.end(), {self.size(-2) / elements, axes[0].kernel, axes[1].kernel});
  for (int64_t d = 0; d < 2; ++d) {
    const SymInt room = output_size[d] + ConstantSize(2 * axes[d].padding) - axes[d].Span();
    columns = RequireAtMost(columns, ConstantSize(0), room, "the kernel is larger than the output");
    sizes.push_back((room / ConstantSize(axes[d].stride)) + ConstantSize(1));
  }
  columns =
      RequireSize(columns, self.dim() - 1, sizes.back() * sizes[sizes.size() - 2], "the input");
  return Overlapped(Reshaped(columns, sizes), axes, {output_size[0], output_size[1]});
}

}  // namespace tenuto
