#include "lazy/ops/nn/windows.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "lazy/ops/indexing.h"

namespace tenuto {
inline namespace ops {
namespace {

constexpr int64_t kMaxUnrolledTaps = 49;
// Keeps sums and products of a window's measures within int64.
constexpr int64_t kMaxEntry = std::numeric_limits<int32_t>::max();

Tensor Padded(const Tensor& x, const WindowAxes& axes, const Tensor& fill) {
  Sizes amounts;
  DimList dims;
  auto dim = static_cast<int32_t>(x.dim() - std::ssize(axes));
  for (const WindowAxis& axis : axes) {
    if (axis.padding + axis.overhang > 0) {
      dims.push_back(dim);
      amounts.push_back(ConstantSize(axis.padding));
      amounts.push_back(ConstantSize(axis.padding + axis.overhang));
    }
    ++dim;
  }
  return dims.empty()
             ? x
             : Record(aten::constant_pad_nd, x.dtype(), {&x, &fill}, amounts, Attrs::Dims(dims));
}

Tensor ZeroPadded(const Tensor& x, const DimList& dims, const Sizes& amounts) {
  const Tensor zero = Constant(0, x);
  return Record(aten::constant_pad_nd, x.dtype(), {&x, &zero}, amounts, Attrs::Dims(dims));
}

// A stride's worth of neighbouring taps never meet in one element. So the taps come in runs of that
// length, and this is a window with one tap for each run.
std::optional<WindowAxes> RunsOfTaps(WindowAxes axes) {
  for (WindowAxis& axis : axes) {
    const std::optional<int64_t> kernel = KnownValue(axis.kernel);
    if (!kernel || (axis.stride > 1 && axis.dilation > 1)) return std::nullopt;
    axis.kernel = ConstantSize((*kernel + axis.stride - 1) / axis.stride);
  }
  return UnrolledTaps(axes) ? std::optional(axes) : std::nullopt;
}

// One run of taps from every window, laid out as the elements that they fall on.
Tensor PlacedRun(Tensor windows, Tensor factor, const WindowAxes& axes, const Sizes& sizes,
                 const DimList& run) {
  const auto count = static_cast<int32_t>(axes.size());
  const auto leading = static_cast<int32_t>(windows.dim()) - (2 * count);
  DimList order = DimRange(0, leading), short_dims;
  Sizes joined = SizesOf(windows, 0, leading), shortfalls, margins;
  for (int32_t d = 0; d < count; ++d) {
    const WindowAxis& axis = axes[d];
    const int64_t first = run[d] * axis.stride;
    const int64_t length = std::min(axis.stride, KnownValue(axis.kernel).value_or(0) - first);
    for (Tensor* part : {&windows, &factor}) {
      if (part->defined())
        *part = narrow(*part, leading + d, ConstantSize(first), ConstantSize(length));
    }
    if (length < axis.stride) {
      short_dims.push_back(leading + d);
      shortfalls.insert(shortfalls.end(), {ConstantSize(0), ConstantSize(axis.stride - length)});
    }
    order.insert(order.end(), {leading + count + d, leading + d});
    joined.push_back(windows.size(leading + count + d) * ConstantSize(axis.stride));
    const SymInt before = ConstantSize((first * axis.dilation) - axis.padding);
    margins.insert(margins.end(), {before, sizes[d] - joined.back() - before});
  }
  if (factor.defined()) windows = windows * factor;
  if (!short_dims.empty()) windows = ZeroPadded(windows, short_dims, shortfalls);
  return ZeroPadded(Reshaped(Permuted(windows, order), joined), DimRange(leading, leading + count),
                    margins);
}

// Each element gathers what falls on it, so threads and lanes share the work.
Tensor GatheredOverlaps(const Tensor& windows, const Tensor& factor, const WindowAxes& axes,
                        const WindowAxes& runs, const Sizes& sizes) {
  Tensor total = Constant(0, windows);
  for (int64_t number = 0; number < UnrolledTaps(runs); ++number) {
    DimList run(axes.size());
    for (int64_t d = std::ssize(axes) - 1, rest = number; d >= 0; --d) {
      const int64_t extent = runs[d].kernel;
      run[d] = static_cast<int32_t>(rest % extent);
      rest /= extent;
    }
    total = total + PlacedRun(windows, factor, axes, sizes, run);
  }
  return total;
}

}  // namespace

SymInt Fixed(const SymInt& size) {
  const std::optional<int64_t> value = KnownValue(size);
  return value ? ConstantSize(*value) : size;
}

SymInt WindowAxis::Span() const {
  return Fixed(((kernel - ConstantSize(1)) * ConstantSize(dilation)) + ConstantSize(1));
}

int64_t EntryFor(IntArrayRef list, int64_t axis, int64_t count, int64_t lowest,
                 std::string_view what) {
  if (list.size() != 1 && std::ssize(list) != count) {
    Fail(what, " must be one number or ", count, ", not ", list.size());
  }
  const int64_t entry = list[list.size() == 1 ? 0 : axis];
  if (entry < lowest) Fail(what, " must be at least ", lowest, ", but is ", entry);
  if (entry > kMaxEntry) Fail(what, " must be at most ", kMaxEntry, ", but is ", entry);
  return entry;
}

WindowAxes ParseAxes(int64_t count, IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation) {
  WindowAxes axes;
  for (int64_t d = 0; d < count; ++d) {
    axes.push_back({.stride = EntryFor(stride, d, count, 1, "the stride"),
                    .padding = EntryFor(padding, d, count, 0, "the padding"),
                    .dilation = EntryFor(dilation, d, count, 1, "the dilation")});
  }
  return axes;
}

WindowAxes ParseAxes(int64_t count, IntArrayRef kernel, IntArrayRef stride, IntArrayRef padding,
                     IntArrayRef dilation) {
  Sizes kernels;
  for (int64_t d = 0; d < count; ++d) {
    kernels.push_back(ConstantSize(EntryFor(kernel, d, count, 1, "the kernel size")));
  }
  WindowAxes axes = ParseAxes(count, stride, padding, dilation);
  for (int64_t d = 0; d < count; ++d) axes[d].kernel = kernels[d];
  return axes;
}

void RequireSpatialRank(const Tensor& input, int64_t count) {
  if (input.dim() == count + 1 || input.dim() == count + 2) return;
  Fail("the input must have rank ", count + 1, " or ", count + 2, ", but its shape is ",
       ShapeString(input));
}

Tensor Windows(const Tensor& x, const WindowAxes& axes, const Tensor& fill) {
  if (lazy::NeedsGradient(x)) {
    // By way of the views, the gradient would take a scatter for each dimension.
    return lazy::WithRule(Windows(Detached(x), axes, fill), {&x},
                          [axes](const lazy::Derivation& op, const Tensor& g) -> lazy::Gradients {
                            const Sizes sizes = op.Sizes(0);
                            return {Overlapped(g, axes, {sizes.end() - axes.size(), sizes.end()})};
                          });
  }
  const int64_t leading = x.dim() - std::ssize(axes);
  Tensor windows = Padded(x, axes, fill);
  auto dim = static_cast<int32_t>(leading);
  for (const WindowAxis& axis : axes) {
    const SymInt span = axis.Span();
    windows = Record(aten::unfold, x.dtype(), {&windows}, {span, ConstantSize(axis.stride)},
                     Attrs::Dim(dim));
    if (axis.dilation > 1) {
      windows = slice(windows, -1, {}, span, ConstantSize(axis.dilation));
    }
    ++dim;
  }
  DimList order = DimRange(0, windows.dim());
  std::rotate(order.begin() + leading, order.begin() + x.dim(), order.end());
  return Permuted(windows, order);
}

Tensor AlongAxis(const Tensor& table, int64_t axis, int64_t count) {
  Tensor spread = WithTrailingDims(table, count - 1 - axis);
  for (int64_t d = 1; d < count; ++d) spread = Unsqueezed(spread, 1);
  return spread;
}

Tensor Overlapped(const Tensor& windows, const WindowAxes& axes, const Sizes& sizes,
                  const Tensor& factor) {
  if (const std::optional<WindowAxes> runs = RunsOfTaps(axes)) {
    const Tensor wide_factor = factor.defined() ? Widen(factor) : factor;
    return Cast(GatheredOverlaps(Widen(windows), wide_factor, axes, *runs, sizes), windows.dtype());
  }
  if (factor.defined()) return Overlapped(windows * factor, axes, sizes);
  const int64_t count = std::ssize(axes);
  const int64_t leading = windows.dim() - (2 * count);
  Sizes padded = SizesOf(windows, 0, leading);
  Places places = {.axes = DimRange(0, leading)};
  for (int64_t d = 0; d < count; ++d) {
    const WindowAxis& axis = axes[d];
    const Tensor offsets = Positions(windows.size(leading + d), 1) * ConstantSize(axis.dilation);
    const Tensor starts = Positions(windows.size(leading + count + d)) * ConstantSize(axis.stride);
    places.indices.push_back(Expanded(AlongAxis(offsets + starts, d, count), SizesOf(windows)));
    places.axes.push_back(ir::kIndexed);
    padded.push_back(sizes[d] + ConstantSize((2 * axis.padding) + axis.overhang));
  }
  Tensor total = Scatter(zeros(padded, windows.dtype()), places, windows, ir::Combine::kSum);
  for (int64_t d = 0; d < count; ++d) {
    total = narrow(total, leading + d, ConstantSize(axes[d].padding), sizes[d]);
  }
  return Copy(total);
}

std::optional<int64_t> UnrolledTaps(const WindowAxes& axes) {
  int64_t taps = 1;
  for (const WindowAxis& axis : axes) {
    const std::optional<int64_t> kernel = KnownValue(axis.kernel);
    if (!kernel || *kernel > kMaxUnrolledTaps / taps) return std::nullopt;
    taps *= *kernel;
  }
  return taps;
}

Tensor Tap(Tensor windows, int64_t first_dim, const WindowAxes& axes, int64_t tap) {
  for (int64_t d = std::ssize(axes) - 1; d >= 0; --d) {
    const int64_t kernel = axes[d].kernel;
    windows = select(windows, first_dim + d, ConstantSize(tap % kernel));
    tap /= kernel;
  }
  return windows;
}

}  // namespace ops
}  // namespace tenuto
