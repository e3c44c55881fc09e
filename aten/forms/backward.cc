#include "aten/forms/backward.h"

#include <cstdint>
#include <numbers>
#include <string_view>
#include <tuple>

#include "lazy/ops/indexing.h"
#include "lazy/ops/support/promotion.h"

namespace tenuto::aten_ops {
namespace {

// `formula` takes the gradient and the other operand, both widened.
Tensor Elementwise(const Tensor& gradient, const Tensor& other, const auto& formula) {
  const DType dtype = ResultType(gradient, other);
  RequireDtype(dtype, ir::kFloats);
  return Cast(formula(Widen(Cast(gradient, dtype)), Widen(Cast(other, dtype))), dtype);
}

void RequireSoftmaxOperands(const Tensor& gradient, const Tensor& result, ScalarType input_dtype) {
  RequireSameDtype(gradient, result);
  RequireRank(gradient, result.dim(), "the gradient");
  if (input_dtype != result.dtype()) Fail("the input and the result differ in dtype");
}

Tensor GeluSlope(const Tensor& x) {
  constexpr double kDensity = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  const Tensor distribution = (erf(x * (std::numbers::sqrt2 / 2)) + 1) * 0.5;
  return distribution + x * (exp(x * x * -0.5) * kDensity);
}

Tensor ApproximateGeluSlope(const Tensor& x) {
  constexpr double kScale = std::numbers::inv_sqrtpi * std::numbers::sqrt2, kCubic = 0.044715;
  const Tensor squared = x * x;
  const Tensor t = tanh((x + squared * x * kCubic) * kScale);
  return (t + 1) * 0.5 + x * 0.5 * (1 - t * t) * ((squared * (3 * kCubic) + 1) * kScale);
}

// The row of `of_bags` for each index. The padding, and an index that is in no bag, get zeros.
Tensor ForEachIndex(const Tensor& of_bags, const Bags& bags) {
  const SymInt zero = ConstantSize(0);
  const Tensor with_spare = constant_pad_nd(of_bags, {zero, zero, zero, ConstantSize(1)});
  const Tensor is_padding = bags.indices == bags.padding_index;
  // The forward op's list of each index's bag is empty when PyTorch takes its fast path.
  const Tensor bag_of_index =
      MarksPassed(AsIndex(bags.offsets), bags.indices.size(0)) - ConstantSize(1);
  return index_select(with_spare, 0, where(is_padding, of_bags.size(0), bag_of_index));
}

}  // namespace

Tensor embedding_bag_backward(const Tensor& gradient, const Bags& bags, const Tensor& bag_sizes,
                              const Tensor& winners, const SymInt& height, int64_t mode,
                              const Tensor& per_sample_weights) {
  TENUTO_OP("embedding_bag_backward");
  constexpr int64_t kMean = 1, kMax = 2;
  Tensor g = Widen(gradient);
  const Tensor nothing = zeros({height, g.size(1)}, g.dtype()), counts = Unsqueezed(bag_sizes, 1);
  if (mode == kMax) {
    const Tensor rows = Cast(winners, kInt64);
    return Cast(scatter_add(nothing, 0, rows, masked_fill(g, counts == 0, 0)), gradient.dtype());
  }
  g = ForEachIndex(mode == kMean ? g / clamp_min(counts, 1) : g, bags);
  if (per_sample_weights.defined()) g = g * Unsqueezed(per_sample_weights, 1);
  g = masked_fill(g, Unsqueezed(bags.indices == bags.padding_index, 1), 0);
  return Cast(index_add(nothing, 0, bags.indices, g), gradient.dtype());
}

Tensor per_sample_weights_backward(const Tensor& gradient, const Bags& bags, const Tensor& table) {
  TENUTO_OP("embedding_bag_backward");
  const Tensor terms = ForEachIndex(Widen(gradient), bags) * embedding(table, bags.indices);
  return Cast(masked_fill(sum(terms, 1), bags.indices == bags.padding_index, 0), gradient.dtype());
}

Tensor sigmoid_backward(const Tensor& gradient, const Tensor& result) {
  TENUTO_OP("sigmoid_backward");
  return Elementwise(gradient, result,
                     [](const Tensor& g, const Tensor& y) { return g * (1 - y) * y; });
}

Tensor tanh_backward(const Tensor& gradient, const Tensor& result) {
  TENUTO_OP("tanh_backward");
  return Elementwise(gradient, result,
                     [](const Tensor& g, const Tensor& y) { return g * (1 - y * y); });
}

Tensor softmax_backward(const Tensor& gradient, const Tensor& result, int64_t dim,
                        ScalarType input_dtype) {
  TENUTO_OP("softmax_backward");
  RequireSoftmaxOperands(gradient, result, input_dtype);
  return Elementwise(gradient, result, [dim](const Tensor& g, const Tensor& y) {
    return y * (g - sum(g * y, dim, /*keepdim=*/true));
  });
}

Tensor log_softmax_backward(const Tensor& gradient, const Tensor& result, int64_t dim,
                            ScalarType input_dtype) {
  TENUTO_OP("log_softmax_backward");
  RequireSoftmaxOperands(gradient, result, input_dtype);
  return Elementwise(gradient, result, [dim](const Tensor& g, const Tensor& y) {
    return g - exp(y) * sum(g, dim, /*keepdim=*/true);
  });
}

Tensor silu_backward(const Tensor& gradient, const Tensor& self) {
  TENUTO_OP("silu_backward");
  return Elementwise(gradient, self, [](const Tensor& g, const Tensor& x) {
    const Tensor s = sigmoid(x);
    return g * s * (x * (1 - s) + 1);
  });
}

Tensor gelu_backward(const Tensor& gradient, const Tensor& self, std::string_view approximate) {
  TENUTO_OP("gelu_backward");
  if (approximate != "none" && approximate != "tanh") Fail("approximate must be none or tanh");
  return Elementwise(gradient, self, [approximate](const Tensor& g, const Tensor& x) {
    return g * (approximate == "none" ? GeluSlope(x) : ApproximateGeluSlope(x));
  });
}

Tensor dropout_backward(const Tensor& gradient, const Tensor& mask, const Scalar& scale) {
  TENUTO_OP("dropout_backward");
  return gradient * mask * scale;
}

std::tuple<Tensor, Tensor, Tensor> layer_norm_backward(const Tensor& gradient, const Tensor& self,
                                                       SymIntArrayRef shape, const Tensor& mean,
                                                       const Tensor& inverse_deviation,
                                                       const Tensor& weight, const Tensor& bias,
                                                       IntArrayRef wanted) {
  TENUTO_OP("layer_norm_backward");
  RequireDtype(self.dtype(), ir::kFloats);
  RequireMinRank(self, std::ssize(shape), "the input");
  const int64_t split = self.dim() - std::ssize(shape);
  const DimList rows = DimRange(0, split), row = DimRange(split, self.dim());
  const DType wide = ir::ComputeType(self.dtype());
  const auto per_row = [&](const Tensor& statistic) {
    return WithTrailingDims(Cast(statistic, wide), self.dim() - statistic.dim());
  };
  const Tensor g = Cast(gradient, wide), scale = per_row(inverse_deviation);
  const Tensor normalized = (Widen(self) - per_row(mean)) * scale;
  const auto for_parameter = [&](const Tensor& terms, const Tensor& parameter) {
    return Cast(Reduce(aten::sum, terms, rows, Reduced::kDropped), parameter.dtype());
  };
  Tensor of_input, of_weight, of_bias;
  if (wanted[0] != 0) {
    const Tensor h = weight.defined() ? g * Cast(weight, wide) : g;
    const Tensor along_mean = Mean(h, row, Reduced::kKept);
    // Zero, but for the rounding of the saved mean, which an outlier in the row would magnify.
    const Tensor drift = Mean(normalized, row, Reduced::kKept);
    const Tensor along_deviation =
        normalized * (Mean(h * normalized, row, Reduced::kKept) - along_mean * drift);
    of_input = Cast((h - along_mean - along_deviation) * scale, self.dtype());
  }
  if (wanted[1] != 0 && weight.defined()) of_weight = for_parameter(g * normalized, weight);
  if (wanted[2] != 0 && bias.defined()) of_bias = for_parameter(g, bias);
  return {of_input, of_weight, of_bias};
}

}  // namespace tenuto::aten_ops
