#include "lazy/ops/nn/direct_convolution.h"

#include <cstdint>
#include <optional>

namespace tenuto {
inline namespace ops {
namespace {

constexpr int64_t kMostChannels = 8;  // of a group, in or out

// The two factors with the same dimensions: [batch, groups, outputs, inputs, kernel...,
// positions...]. If a group has one channel, the outputs and the inputs are left out.
class Factors {
 public:
  Factors(const Tensor& windows, const Tensor& weight, int64_t groups)
      : count_(weight.dim() - 2), channels_({ConstantSize(groups)}) {
    Sizes sizes = SizesOf(windows);
    sizes[1] = channels_[0];
    if (!IsOneToOne(weight, groups)) {
      channels_.insert(channels_.end(),
                       {Fixed(weight.size(0) / channels_[0]), Fixed(weight.size(1))});
      sizes.insert(sizes.begin() + 2, {ConstantSize(1), channels_[2]});
    }
    windows_ = Reshaped(windows, sizes);
    Sizes filters = channels_;
    filters.insert(filters.begin(), ConstantSize(1));
    for (int64_t d = 0; d < count_; ++d) filters.push_back(Fixed(weight.size(2 + d)));
    weight_ = WithTrailingDims(Reshaped(weight, filters), count_);
  }

  // As many of the kernel's last dimensions as are short enough are unrolled.
  Tensor Convolved(WindowAxes axes) const {
    while (!UnrolledTaps(axes)) axes.erase(axes.begin());
    const int64_t first_unrolled = first_position() - std::ssize(axes);
    const int64_t taps = UnrolledTaps(axes).value_or(1);
    const int64_t row = axes.size() > 1 ? static_cast<int64_t>(axes.back().kernel) : taps;
    Tensor total = Constant(0, weight_);
    // Each row of taps has a sum of its own, so that they do not wait for one another.
    for (int64_t first = 0; first < taps; first += row) {
      Tensor sum;
      for (int64_t tap = first; tap < first + row; ++tap) {
        const Tensor x = Tap(windows_, first_unrolled, axes, tap);
        const Tensor w = Tap(weight_, first_unrolled, axes, tap);
        sum = tap == first ? x * w : Record(aten::add, x.dtype(), {&sum, &x, &w});
      }
      total = total + sum;
    }
    return Reduce(aten::sum, total, DimRange(has_channels() ? 3 : 2, first_unrolled),
                  Reduced::kDropped);
  }

  Tensor Correlated(const Tensor& gradient) const {
    Sizes sizes = {gradient.size(0), channels_[0]};
    if (has_channels()) sizes.push_back(channels_[1]);
    sizes.resize(first_position(), ConstantSize(1));
    for (int64_t d = 2; d < gradient.dim(); ++d) sizes.push_back(gradient.size(d));
    DimList dims = DimRange(first_position(), windows_.dim());
    dims.insert(dims.begin(), 0);
    return Reduce(aten::sum, windows_ * Reshaped(gradient, sizes), dims, Reduced::kDropped);
  }

 private:
  bool has_channels() const { return channels_.size() > 1; }
  int64_t first_position() const { return windows_.dim() - count_; }

  int64_t count_;
  Sizes channels_;
  Tensor windows_, weight_;
};

}  // namespace

bool IsOneToOne(const Tensor& weight, int64_t groups) {
  return groups > 1 && KnownSize(weight, 0) == groups && KnownSize(weight, 1) == 1;
}

bool ConvolvesDirectly(const Tensor& weight, int64_t groups) {
  const auto is_at_most = [&](int64_t dim, int64_t most) {
    const int64_t size = KnownSize(weight, dim).value_or(0);
    return size > 0 && size <= most;
  };
  return groups > 1 && is_at_most(0, groups * kMostChannels) && is_at_most(1, kMostChannels);
}

Tensor DirectConvolution(const Tensor& windows, const Tensor& weight, const WindowAxes& axes,
                         int64_t groups) {
  const Tensor result = Factors(windows, weight, groups).Convolved(axes);
  return IsOneToOne(weight, groups) ? result : Copy(flatten(result, 1, 2));
}

Tensor DirectWeightGradient(const Tensor& gradient, const Tensor& windows, const Tensor& weight,
                            int64_t groups) {
  return Reshaped(Factors(windows, weight, groups).Correlated(gradient), SizesOf(weight));
}

}  // namespace ops
}  // namespace tenuto
