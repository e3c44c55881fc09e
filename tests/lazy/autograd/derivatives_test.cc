// Every derivative against central differences, in float64.

#include <cmath>
#include <cstdint>
#include <functional>
#include <string>
#include <tuple>
#include <vector>

#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/support/tensors.h"

namespace tenuto::test {
namespace {

using Shape = std::vector<int64_t>;
using Inputs = const std::vector<Tensor>&;

struct Case {
  std::string text;
  std::vector<Shape> shapes;
  std::function<Tensor(Inputs)> function;
};

// Distinct, and between 0.1 and 0.9, where every function here is smooth.
std::vector<double> Values(const Shape& shape, int64_t seed) {
  int64_t count = 1;
  for (const int64_t size : shape) count *= size;
  std::vector<double> values(count);
  for (int64_t i = 0; i < count; ++i) {
    values[i] = 0.1 + (0.8 * std::fmod(static_cast<double>(i + (seed * 211)) * 0.6180339887, 1));
  }
  return values;
}

Tensor Written(const Tensor& x, const std::function<void(const Tensor&)>& write) {
  const Tensor copy = x.clone();
  write(copy);
  return copy;
}

Tensor SecondDerivative(const Tensor& x) {
  const Tensor leaf = x.requires_grad() ? x : x.clone().requires_grad_();
  return autograd::grad({(leaf.sin() * leaf).softmax(1).square().sum()}, {leaf}, {}, {}, true)[0];
}

// `a`, `b` and `c` are the inputs. Those that have no shape do not exist.
#define SHAPED(shapes, ...)                                                            \
  {#__VA_ARGS__, std::vector<Shape> shapes, [](Inputs in) -> Tensor {                  \
     [[maybe_unused]] const Tensor &a = in[0], &b = in[1 % in.size()], &c = in.back(); \
     return __VA_ARGS__;                                                               \
   }}
#define UNARY(...) SHAPED(({Shape{3, 4}}), __VA_ARGS__)
#define BINARY(...) SHAPED(({{3, 4}, {1, 4}}), __VA_ARGS__)
#define IMAGE(...) SHAPED(({Shape{1, 2, 5, 4}}), __VA_ARGS__)

std::vector<Case> Elementwise() {
  return {
      UNARY(-a),
      UNARY(abs(a - 0.5)),
      UNARY(sign(a) + floor(a) + ceil(a) + trunc(a) + round(a) + a),
      UNARY(reciprocal(a)),
      UNARY(sqrt(a)),
      UNARY(rsqrt(a)),
      UNARY(frac(a * 3)),
      UNARY(exp(a)),
      UNARY(exp2(a)),
      UNARY(expm1(a)),
      UNARY(log(a)),
      UNARY(log2(a)),
      UNARY(log10(a)),
      UNARY(log1p(a)),
      UNARY(sin(a)),
      UNARY(cos(a)),
      UNARY(tan(a)),
      UNARY(asin(a)),
      UNARY(acos(a)),
      UNARY(atan(a)),
      UNARY(sinh(a)),
      UNARY(cosh(a)),
      UNARY(tanh(a)),
      UNARY(asinh(a)),
      UNARY(acosh(a + 1)),
      UNARY(atanh(a)),
      UNARY(erf(a)),
      UNARY(erfc(a)),
      UNARY(lgamma(a * 9 - 2)),
      UNARY(sigmoid(a)),
      UNARY(relu(a - 0.5)),
      UNARY(gelu(a)),
      UNARY(gelu(a, "tanh")),
      UNARY(silu(a)),
      UNARY(mish(a)),
      UNARY(softplus(a)),
      UNARY(elu(a - 0.5)),
      UNARY(selu(a - 0.5)),
      UNARY(leaky_relu(a - 0.5)),
      UNARY(hardtanh(a * 4 - 2)),
      UNARY(hardswish(a * 9 - 4)),
      UNARY(hardsigmoid(a * 9 - 4)),
      UNARY(log_sigmoid(a - 0.5)),
      UNARY(clamp(a, 0.3, 0.7)),
      UNARY(pow(a, 2) + pow(a, 0.5) + pow(a, -1.5) + pow(2, a)),
      UNARY(nan_to_num(a)),
      UNARY(SecondDerivative(a)),
      BINARY(a + b),
      BINARY(sub(a, b, 3)),
      BINARY(rsub(a, b)),
      BINARY(a * b),
      BINARY(a / b),
      BINARY(pow(a, b)),
      BINARY(atan2(a, b)),
      BINARY(hypot(a, b)),
      BINARY(remainder(a, b)),
      BINARY(fmod(a, b)),
      BINARY(copysign(a, b - 0.5)),
      BINARY(maximum(a, b)),
      BINARY(minimum(a, b)),
      BINARY(fmax(a, b) * fmin(a, b)),
      BINARY(where(a > 0.5, a, b)),
      BINARY(masked_fill(a, b > 0.5, 2)),
      BINARY(lerp(a, b, a)),
      BINARY(addcmul(a, a, b, 2) + addcdiv(a, a, b, 3)),
      BINARY(clamp(a, b, b + 0.2)),
  };
}

std::vector<Case> Movement() {
  return {
      UNARY(a.t().reshape({2, 6})),
      UNARY(a.unsqueeze(1).expand({2, 3, 2, 4})),
      UNARY(a.narrow(1, -3, 2)),
      UNARY(a.slice(1, 1, {}, 2)),
      UNARY(a.select(0, -1)),
      UNARY(a.unsqueeze(0).squeeze(0)),
      UNARY(flip(a, {1})),
      UNARY(a.unfold(1, 2, 1)),
      UNARY(as_strided(a, {3, 3}, {2, 1}, 1)),
      UNARY(diagonal(a)),
      UNARY(roll(a, {1}, {1})),
      UNARY(tril(a) + (2 * triu(a, 1))),
      UNARY(constant_pad_nd(a, {2, -1, 0, 1}, 5)),
      UNARY(pad(a, {2, 1}, "reflect")),
      UNARY(a.repeat({2, 1})),
      BINARY(cat({a, b, a})),
      UNARY(index_select(a, 1, "i64[3, 0, 3]"_t)),
      UNARY(gather(a, 0, "i64[[2, 0, 0, 1]]"_t)),
      UNARY(embedding(a, "i64[[1, 1], [0, 2]]"_t)),
      UNARY(masked_select(a, a > 0.5)),
      UNARY(a.index({a > 0.5}).square().sum() * a),
      UNARY(std::get<0>(sort(a, 1))),
      UNARY(std::get<0>(topk(a, 2))),
      BINARY(scatter(a, 0, "i64[[2, 0, 0, 1]]"_t, b)),
      BINARY(scatter_add(a, 1, "i64[[2, 0, 0, 1]]"_t, b)),
      BINARY(scatter_reduce(a, 1, "i64[[2, 0, 0, 1]]"_t, b, "prod")),
      BINARY(scatter_reduce(a, 1, "i64[[2, 0, 0, 1]]"_t, b, "amax")),
      BINARY(scatter_reduce(a, 1, "i64[[2, 0, 0, 1]]"_t, b, "mean")),
      BINARY(index_add(a, 0, "i64[1]"_t, b)),
      BINARY(masked_scatter(a, a > 0.7, b)),
      BINARY(Written(a, [&](const Tensor& x) { x.mul_(b).sin_(); })),
      BINARY(Written(a, [&](const Tensor& x) { x.narrow(0, 1, 2).mul_(b); })),
      BINARY(Written(a, [&](const Tensor& x) { x.t()[1].copy_(b[0].narrow(0, 0, 3).exp()); })),
      BINARY(Written(a, [&](const Tensor& x) { x.index_put_({a > 0.5}, b.sum()); })),
      BINARY(Written(zeros({3, 4}, kFloat64), [&](const Tensor& x) { x[2].add_(a[0] * b[0]); })),
  };
}

std::vector<Case> Reductions() {
  return {
      UNARY(a.sum()),
      UNARY(a.sum({0}, true)),
      UNARY(a.mean({1})),
      UNARY(prod(a, 1)),
      UNARY(prod(a - a[1][2].detach() * 0, 0)),
      UNARY(amax(a, {1})),
      UNARY(amin(a, {0})),
      UNARY(std::get<0>(max(a, 1))),
      UNARY(var(a, {1})),
      UNARY(tenuto::std(a, {0})),
      UNARY(cumsum(a, 1)),
      UNARY(cumprod(a, 1)),
      UNARY(cumprod(a * "f64[1, 0, 1, 1]"_t, 1)),
      UNARY(logsumexp(a, {1})),
      UNARY(softmax(a, 0)),
      UNARY(log_softmax(a, 1)),
      UNARY(cross_entropy_loss(a, "i64[3, -100, 0]"_t)),
      UNARY(
          cross_entropy_loss(a, "i64[3, 1, 0]"_t, "f64[1, 2, 3, 4]"_t, Reduction::Sum, -100, 0.2)),
      UNARY(nll_loss(a, "i64[3, 1, 0]"_t)),
      UNARY(mse_loss(a, a.sin())),
      BINARY(cdist(a, b)),
  };
}

std::vector<Case> Layers() {
  return {
      SHAPED(({{2, 3, 4}, {4, 2}}), matmul(a, b)),
      SHAPED(({{2, 1, 3, 2}, {2, 2, 3}}), matmul(a, b)),
      SHAPED(({Shape{4}, {4, 2}}), matmul(a, b)),
      SHAPED(({{2, 3, 4}, {2, 4}, {2}}), linear(a, b, c)),
      SHAPED(({{3, 4}, {4}, {4}}), layer_norm(a, {4}, b, c)),
      SHAPED(({{3, 4}, {4}}), rms_norm(a, {4}, b)),
      SHAPED(({{2, 4, 3}, {4}, {4}}), group_norm(a, 2, b, c)),
      SHAPED(({{2, 4, 3}, {4}, {4}}), batch_norm(a, b, c, {}, {}, true, 0.1, 1e-5)),
      SHAPED(({{2, 3, 2}, {2, 4, 2}, {2, 4, 3}}), scaled_dot_product_attention(a, b, c)),
      SHAPED(({{2, 3, 2}, {1, 3, 2}, {1, 3, 2}}),
             scaled_dot_product_attention(a, b, c, {}, 0, true, {}, true)),
      SHAPED(({{1, 2, 4, 4}, {3, 2, 3, 2}, {3}}), conv2d(a, b, c, {1}, {1})),
      SHAPED(({{1, 2, 6, 5}, {2, 1, 3, 2}}), conv2d(a, b, {}, {2}, {1}, {1, 2}, 2)),
      SHAPED(({{2, 2, 3}, {2, 2, 3}}), conv_transpose1d(a, b, {}, {2}, {1}, {1})),
      IMAGE(max_pool2d(a, {3}, {2}, {1})),
      IMAGE(avg_pool2d(a, {2}, {1}, {1})),
      IMAGE(adaptive_avg_pool2d(a, {2, 3})),
      IMAGE(std::get<0>(adaptive_max_pool2d(a, {2, 3}))),
      IMAGE(upsample_nearest2d(a, {7, 3})),
      IMAGE(upsample_bilinear2d(a, {7, 3}, false)),
      IMAGE(upsample_bicubic2d(a, {3, 5}, true)),
      SHAPED(({{1, 1, 3, 3}, {1, 2, 2, 2}}), grid_sampler_2d(a, b, 0, 0, false)),
  };
}

void Check(const Case& test) {
  SCOPED_TRACE(test.text);
  std::vector<std::vector<double>> values;
  values.reserve(test.shapes.size());
  for (const Shape& shape : test.shapes) values.push_back(Values(shape, std::ssize(values)));
  const auto inputs = [&] {
    std::vector<Tensor> tensors;
    tensors.reserve(values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      tensors.push_back(MakeTensor(kFloat64, test.shapes[i], values[i]));
    }
    return tensors;
  };
  const auto loss = [&](Inputs tensors) {
    const Tensor result = test.function(tensors).flatten();
    return (result * (arange(result.size(0), kFloat64) + 1).cos()).sum();
  };

  const std::vector<Tensor> leaves = inputs();
  for (const Tensor& leaf : leaves) leaf.requires_grad_();
  loss(leaves).backward();
  constexpr double kStep = 1e-6;
  for (size_t i = 0; i < values.size(); ++i) {
    const Tensor gradient = leaves[i].grad().defined() ? leaves[i].grad() : zeros_like(leaves[i]);
    ASSERT_EQ(gradient.sizes().vec(), test.shapes[i]);
    const Tensor flat = gradient.flatten();
    for (int64_t j = 0; double& value : values[i]) {
      const double original = value;
      value = original + kStep;
      const auto above = loss(inputs()).item<double>();
      value = original - kStep;
      const double expected = (above - loss(inputs()).item<double>()) / (2 * kStep);
      value = original;
      ASSERT_NEAR(flat[j].item<double>(), expected, 1e-6 * (1 + std::abs(expected)))
          << "input " << i << ", element " << j;
      ++j;
    }
  }
}

TEST(DerivativesTest, Elementwise) {
  for (const Case& test : Elementwise()) Check(test);
}
TEST(DerivativesTest, ViewsIndexingAndWrites) {
  for (const Case& test : Movement()) Check(test);
}
TEST(DerivativesTest, ReductionsAndLosses) {
  for (const Case& test : Reductions()) Check(test);
}
TEST(DerivativesTest, Layers) {
  for (const Case& test : Layers()) Check(test);
}

}  // namespace
}  // namespace tenuto::test
