// Resizing and sampling images. Source positions are computed as eager computes them, rounding
// included, since a rounding there chooses another element.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

#include "lazy/ops/indexing.h"
#include "lazy/ops/support/common.h"

namespace tenuto {
namespace {

// The numbers are those of grid_sampler_2d's arguments.
enum class Filter : uint8_t { kLinear, kNearest, kCubic, kNearestExact };
enum class Outside : uint8_t { kZeros, kBorder, kReflection };

// Eager's nearest resizing to at most this height plus width has rules of its own.
constexpr int64_t kSmallImage = 128;

Tensor Plus(const Tensor& x, double number) { return x + Constant(number, x); }
Tensor Times(const Tensor& x, double number) { return x * Constant(number, x); }

// The weights of the neighbours of a point that lies `t` past one of them, and the offset of the
// first.
struct Stencil {
  Tensors weights;
  int64_t first;
};

Stencil StencilAt(Filter filter, const Tensor& t) {
  const Tensor rest = Constant(1, t) - t;
  if (filter == Filter::kLinear) return {{rest, t}, 0};
  // Keys' cubic convolution.
  constexpr double kA = -0.75;
  const auto near = [](const Tensor& x) {
    return Plus(Plus(Times(x, kA + 2), -kA - 3) * x * x, 1);
  };
  const auto far = [](const Tensor& x) {
    return Plus(Plus(Plus(Times(x, kA), -5 * kA) * x, 8 * kA) * x, -4 * kA);
  };
  return {{far(Plus(t, 1)), near(t), near(rest), far(Plus(rest, 1))}, -1};
}

// The sum of each weight times what `read` gives for its offset.
template <typename Read>
Tensor Blend(const Stencil& stencil, const Read& read) {
  Tensor total;
  for (int64_t i = 0; i < std::ssize(stencil.weights); ++i) {
    const Tensor term = read(stencil.first + i) * stencil.weights[i];
    total = i == 0 ? term : total + term;
  }
  return total;
}

// The resizing of one dimension.
struct Stretch {
  SymInt from, to;
  std::optional<double> scale;

  Tensor Ratio(DType dtype) const {
    Tensor of_sizes = ScalarTensor(from, dtype) / ScalarTensor(to, dtype);
    if (!scale) return of_sizes;
    return where(ScalarTensor(*scale > 0, kBool), ScalarTensor(1 / *scale, dtype), of_sizes);
  }

  Tensor RatioOfCorners(DType dtype) const {
    const SymInt one = ConstantSize(1);
    return ScalarTensor(from - one, dtype) / ScalarTensor((to - one).max(one), dtype);
  }

  Tensor IsBy(int64_t factor) const {
    return ScalarTensor(from * ConstantSize(factor), kInt64) == to;
  }

  Tensor Clamped(const Tensor& index) const {
    return clamp(index, ConstantSize(0), from - ConstantSize(1));
  }
};

// Eager rounds a position to float32 before it takes the floor.
Tensor IndexBelow(const Tensor& position) { return Cast(floor(Cast(position, kFloat32)), kInt64); }

// `is_small` is undefined where there is no rule for small images.
Tensor Nearest(const Tensor& x, int64_t dim, const Stretch& stretch, Filter filter,
               const Tensor& is_small) {
  const DType dtype = x.dtype() == kFloat64 ? kFloat64 : kFloat32;
  Tensor ratio = stretch.Ratio(dtype);
  if (is_small.defined()) {
    Tensor small_ratio = stretch.Ratio(kFloat32);
    if (filter == Filter::kNearest && stretch.scale) {
      const Tensor ignoring_scale = Stretch{stretch.from, stretch.to}.Ratio(kFloat32);
      small_ratio = where(stretch.IsBy(1) | stretch.IsBy(2), ignoring_scale, small_ratio);
    }
    ratio = where(is_small, small_ratio, ratio);
  }
  Tensor targets = Cast(Positions(stretch.to), dtype);
  if (filter == Filter::kNearestExact) targets = Plus(targets, 0.5);
  return index_select(x, dim, stretch.Clamped(IndexBelow(targets * ratio)));
}

Tensor Interpolated(const Tensor& x, int64_t dim, const Stretch& stretch, Filter filter,
                    bool align_corners) {
  const DType dtype = x.dtype();
  const Tensor targets = Cast(Positions(stretch.to), dtype);
  Tensor sources = align_corners ? targets * stretch.RatioOfCorners(dtype)
                                 : Plus(Plus(targets, 0.5) * stretch.Ratio(dtype), -0.5);
  // Linear resizing to the same size reads no neighbour, whatever the scale.
  const Tensor copies = filter == Filter::kLinear ? stretch.IsBy(1) : ConstantTensor(false, kBool);
  if (filter == Filter::kLinear) sources = where(copies, targets, relu(sources));
  const Tensor below = clamp_max(IndexBelow(sources), stretch.from - ConstantSize(1));
  const Tensor past = clamp(sources - Cast(below, dtype), Constant(0, x), Constant(1, x));
  return Blend(StencilAt(filter, WithTrailingDims(past, x.dim() - 1 - dim)), [&](int64_t offset) {
    const Tensor neighbours = where(copies, below, below + ConstantSize(offset));
    return index_select(x, dim, stretch.Clamped(neighbours));
  });
}

Tensor Resized(const Tensor& self, SymIntArrayRef output_size,
               std::initializer_list<std::optional<double>> scales, Filter filter,
               bool align_corners = false) {
  const int64_t count = std::ssize(scales);
  const bool is_nearest = filter == Filter::kNearest || filter == Filter::kNearestExact;
  RequireRank(self, count + 2, "the input");
  if (!is_nearest || self.dtype() != kUInt8) RequireDtype(self.dtype(), ir::kFloats);
  if (std::ssize(output_size) != count) {
    Fail("the output size must be ", count, " numbers, not ", output_size.size());
  }
  Tensor is_small;
  if (is_nearest && count == 2) {
    is_small = ScalarTensor(output_size[0] + output_size[1], kInt64) <= ConstantSize(kSmallImage);
  }
  const auto resized = [&](bool starts_with_last) {
    Tensor x = is_nearest ? self : Widen(self);
    for (int64_t step = 0; step < count; ++step) {
      const int64_t d = starts_with_last ? count - 1 - step : step;
      const Stretch stretch = {self.size(2 + d), output_size[d], std::data(scales)[d]};
      x = RequireAtMost(x, ConstantSize(1), stretch.from.min(stretch.to),
                        "the spatial sizes of the input and the output must be positive");
      x = is_nearest ? Nearest(x, 2 + d, stretch, filter, is_small)
                     : Interpolated(x, 2 + d, stretch, filter, align_corners);
    }
    return Cast(x, self.dtype());
  };
  // The last dimension alone moves single numbers, so it waits until the others may have shrunk.
  // A gradient goes backwards, and networks mostly enlarge, so there it waits too.
  const Tensor result = resized(false);
  return count > 1 && lazy::NeedsGradient(self) ? lazy::WithGradientOf(result, resized(true))
                                                : result;
}

// One dimension of an image that is read at arbitrary points.
class SampledAxis {
 public:
  SampledAxis(const Tensor& image, int64_t dim, Outside outside, bool align_corners)
      : size_(image.size(dim)),
        last_(ScalarTensor(size_ - ConstantSize(1), image.dtype())),
        extent_(align_corners ? last_ : ScalarTensor(size_, image.dtype())),
        edge_(align_corners ? 0 : -0.5),
        outside_(outside) {}

  // From [-1, 1] to positions.
  Tensor Position(const Tensor& coordinate) const {
    return Plus(Plus(coordinate, 1) * Times(extent_, 0.5), edge_);
  }

  // Brings a position inside, unless zeros lie outside.
  Tensor Folded(Tensor position) const {
    if (outside_ == Outside::kZeros) return position;
    const Tensor zero = Constant(0, position);
    if (outside_ == Outside::kReflection) {
      // A side of 1 may have no extent, and dividing by that would put NaN in the gradient.
      const Tensor period = maximum(Times(extent_, 2), Constant(1, extent_));
      const Tensor distance = abs(Plus(position, -edge_));
      const Tensor phase = distance - (trunc(distance / period) * period);
      position = Plus(minimum(phase, period - phase), edge_);
    }
    return minimum(where(position > zero, position, zero), last_);
  }

  Tensor Holds(const Tensor& position) const {
    return (position >= Constant(0, position)) & (position <= last_);
  }

  Tensor Index(const Tensor& position) const {
    return clamp(Cast(position, kInt64), ConstantSize(0), size_ - ConstantSize(1));
  }

 private:
  SymInt size_;
  Tensor last_, extent_;
  double edge_;
  Outside outside_;
};

// An image or a volume, read at the points of a grid.
class Sampler {
 public:
  // `channels` is the dimension, 1 or the last, that has them in both the image and the result.
  // `grid` is [batch, ..., coordinates], and the coordinate of the last dimension comes first.
  Sampler(const Tensor& image, int32_t channels, const Tensor& grid, Filter filter, Outside outside,
          bool align_corners)
      : image_(image),
        sizes_(SizesOf(grid, 0, grid.dim() - 1)),
        channels_(channels),
        filter_(filter) {
    sizes_.insert(sizes_.begin() + channels, image.size(channels));
    const Tensor points = Unsqueezed(grid, channels);
    for (int64_t dim = 1, coordinate = image.dim() - 2; dim < image.dim(); ++dim) {
      if (dim == channels) continue;
      const SampledAxis& axis = axes_.emplace_back(image, dim, outside, align_corners);
      const Tensor point = axis.Position(select(points, -1, ConstantSize(--coordinate)));
      // The cubic filter folds each neighbour, and the others fold the point.
      points_.push_back(filter == Filter::kCubic ? point : axis.Folded(point));
    }
  }

  // Filters along the axes for which no position is `chosen` yet.
  Tensor Filtered(const Tensors& chosen = {}) const {
    const size_t axis = chosen.size();
    if (axis == axes_.size()) return Read(chosen);
    const auto at = [&](const Tensor& position) {
      Tensors longer = chosen;
      longer.push_back(position);
      return Filtered(longer);
    };
    if (filter_ == Filter::kNearest) return at(round(points_[axis]));
    const Tensor below = floor(points_[axis]);
    return Blend(StencilAt(filter_, points_[axis] - below), [&](int64_t offset) {
      const Tensor position = below + ConstantTensor(offset, below.dtype());
      return at(filter_ == Filter::kCubic ? axes_[axis].Folded(position) : position);
    });
  }

 private:
  Tensor Read(const Tensors& positions) const {
    Places places = {{}, DimList(image_.dim(), ir::kIndexed)};
    for (const int32_t dim : {0, channels_}) places.axes[dim] = dim;
    Tensor is_inside;
    for (size_t axis = 0; axis < axes_.size(); ++axis) {
      places.indices.push_back(Expanded(axes_[axis].Index(positions[axis]), sizes_));
      const Tensor holds = axes_[axis].Holds(positions[axis]);
      is_inside = axis == 0 ? holds : is_inside & holds;
    }
    return where(is_inside, Gather(image_, places), Constant(0, image_));
  }

  Tensor image_;
  Sizes sizes_;
  int32_t channels_;
  Filter filter_;
  std::vector<SampledAxis> axes_;
  Tensors points_;
};

// The same values. If they are a permutation, they are put in memory in this order, and so is their
// gradient.
Tensor InThisOrder(const Tensor& x) {
  const Tensor values = Detached(x);
  Tensor copy = Record(prim::reinterpret, x.dtype(), {&values});
  if (!lazy::NeedsGradient(x)) return copy;
  return lazy::WithRule(copy, {&x}, [](const lazy::Derivation&, const Tensor& g) {
    return lazy::Gradients{InThisOrder(g)};
  });
}

Tensor Sampled(int64_t spatial_rank, const Tensor& input, const Tensor& grid,
               int64_t interpolation_mode, int64_t padding_mode, bool align_corners) {
  RequireDtype(input.dtype(), ir::kFloats);
  RequireSameDtype(input, grid);
  RequireRank(input, 2 + spatial_rank, "the input");
  RequireRank(grid, 2 + spatial_rank, "the grid");
  for (const int64_t mode : {interpolation_mode, padding_mode}) {
    if (mode < 0 || mode > 2) Fail("a mode must be 0, 1 or 2, not ", mode);
  }
  SymInt shortest = input.size(2);
  for (int64_t dim = 3; dim < input.dim(); ++dim) shortest = shortest.min(input.size(dim));
  const Tensor image =
      RequireAtMost(input, ConstantSize(1), shortest, "a spatial dimension is empty");
  Sizes sizes = SizesOf(grid);
  sizes.front() = input.size(0);
  sizes.back() = ConstantSize(spatial_rank);
  const Tensor points = Widen(RequireShape(grid, sizes, "the grid"));
  const auto sample = [&](const Tensor& pixels, int32_t channels) {
    return Sampler(pixels, channels, points, static_cast<Filter>(interpolation_mode),
                   static_cast<Outside>(padding_mode), align_corners)
        .Filtered();
  };
  Tensor result = sample(Widen(image), 1);
  if (lazy::NeedsGradient(image)) {
    // That gradient is as large as the image, so it can afford to move the channels last. Then each
    // point scatters a row, and not single numbers.
    const auto last = static_cast<int32_t>(image.dim() - 1);
    DimList to_last = {0}, back = {0, last};
    for (int32_t dim = 1; dim < last; ++dim) {
      to_last.push_back(dim + 1);
      back.push_back(dim);
    }
    to_last.push_back(1);
    const Tensor rows = sample(InThisOrder(Permuted(Widen(image), to_last)), last);
    result = lazy::WithGradientOf(result, Permuted(InThisOrder(rows), back));
  }
  return Cast(result, input.dtype());
}

}  // namespace

#define TENUTO_NEAREST(name, filter)                                                              \
  Tensor name##1d(const Tensor& self, SymIntArrayRef output_size, std::optional<double> scales) { \
    TENUTO_OP(#name "1d");                                                                        \
    return Resized(self, output_size, {scales}, filter);                                          \
  }                                                                                               \
  Tensor name##2d(const Tensor& self, SymIntArrayRef output_size, std::optional<double> scales_h, \
                  std::optional<double> scales_w) {                                               \
    TENUTO_OP(#name "2d");                                                                        \
    return Resized(self, output_size, {scales_h, scales_w}, filter);                              \
  }                                                                                               \
  Tensor name##3d(const Tensor& self, SymIntArrayRef output_size, std::optional<double> scales_d, \
                  std::optional<double> scales_h, std::optional<double> scales_w) {               \
    TENUTO_OP(#name "3d");                                                                        \
    return Resized(self, output_size, {scales_d, scales_h, scales_w}, filter);                    \
  }
TENUTO_NEAREST(upsample_nearest, Filter::kNearest)
TENUTO_NEAREST(upsample_nearest_exact, Filter::kNearestExact)
#undef TENUTO_NEAREST

Tensor upsample_linear1d(const Tensor& self, SymIntArrayRef output_size, bool align_corners,
                         std::optional<double> scales) {
  TENUTO_OP("upsample_linear1d");
  return Resized(self, output_size, {scales}, Filter::kLinear, align_corners);
}

Tensor upsample_bilinear2d(const Tensor& self, SymIntArrayRef output_size, bool align_corners,
                           std::optional<double> scales_h, std::optional<double> scales_w) {
  TENUTO_OP("upsample_bilinear2d");
  return Resized(self, output_size, {scales_h, scales_w}, Filter::kLinear, align_corners);
}

Tensor upsample_bicubic2d(const Tensor& self, SymIntArrayRef output_size, bool align_corners,
                          std::optional<double> scales_h, std::optional<double> scales_w) {
  TENUTO_OP("upsample_bicubic2d");
  return Resized(self, output_size, {scales_h, scales_w}, Filter::kCubic, align_corners);
}

Tensor upsample_trilinear3d(const Tensor& self, SymIntArrayRef output_size, bool align_corners,
                            std::optional<double> scales_d, std::optional<double> scales_h,
                            std::optional<double> scales_w) {
  TENUTO_OP("upsample_trilinear3d");
  return Resized(self, output_size, {scales_d, scales_h, scales_w}, Filter::kLinear, align_corners);
}

Tensor grid_sampler_2d(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                       int64_t padding_mode, bool align_corners) {
  TENUTO_OP("grid_sampler_2d");
  return Sampled(2, input, grid, interpolation_mode, padding_mode, align_corners);
}

Tensor grid_sampler_3d(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                       int64_t padding_mode, bool align_corners) {
  TENUTO_OP("grid_sampler_3d");
  if (static_cast<Filter>(interpolation_mode) == Filter::kCubic) {
    Fail("bicubic interpolation takes images only");
  }
  return Sampled(3, input, grid, interpolation_mode, padding_mode, align_corners);
}

}  // namespace tenuto
