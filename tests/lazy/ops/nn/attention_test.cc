// The primitive, against attention that is spelt out in float64.

#include <cstdint>
#include <limits>
#include <random>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

using AttentionTest = EngineTest;
TENUTO_ON_EVERY_ENGINE(AttentionTest);
using Tensors = std::vector<Tensor>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Tensor Data(const std::vector<int64_t>& sizes, ScalarType dtype = kFloat32) {
  static std::mt19937 random(0);
  std::vector<double> values(1009);
  for (double& value : values) value = std::normal_distribution()(random);
  return MakeTensor(dtype, sizes, values);
}

struct Case {
  int64_t heads, key_heads, queries, keys, width, value_width;

  Tensors Operands(ScalarType dtype) const {
    return {Data({2, heads, queries, width}, dtype).requires_grad_(),
            Data({2, key_heads, keys, width}, dtype).requires_grad_(),
            Data({1, key_heads, keys, value_width}, dtype).requires_grad_()};
  }
};

Tensor Attend(const Tensors& x, const Tensor& mask = {}, bool is_causal = false) {
  return scaled_dot_product_attention(x[0], x[1], x[2], mask, 0, is_causal, 0.3,
                                      /*enable_gqa=*/true);
}

Tensor SpeltOut(const Tensors& x, const Tensor& added) {
  const auto by_head = [&](const Tensor& shared) {
    const SymInt group = x[0].size(1) / shared.size(1);
    return shared.to(kFloat64).unsqueeze(2).expand({-1, -1, group, -1, -1}).flatten(1, 2);
  };
  const Tensor scores = (matmul(x[0].to(kFloat64), by_head(x[1]).transpose(-1, -2)) * 0.3) + added;
  return matmul(softmax(scores, -1), by_head(x[2])).to(x[0].dtype());
}

// The result and its three gradients.
Tensors WithGradients(const Tensor& result, const Tensors& x, const Tensor& gradient) {
  Tensors all = autograd::grad({result}, x, {gradient});
  all.push_back(result);
  return all;
}

void ExpectAlike(const Tensor& result, const Tensor& model, const Tensors& x) {
  const Tensor gradient = Data(result.sizes(), result.dtype());
  const Tensors got = WithGradients(result, x, gradient),
                wanted = WithGradients(model, x, gradient);
  for (size_t i = 0; i < got.size(); ++i) {
    EXPECT_THAT(got[i], IsNear(Interpreted(wanted[i]), result.element_size() == 2 ? 4 : 256)) << i;
  }
}

// Several blocks of queries and of keys, few rows with their smaller blocks, and odd widths.
constexpr Case kCases[] = {
    {4, 2, 5, 7, 3, 9}, {6, 2, 1, 300, 16, 16}, {2, 1, 100, 210, 8, 5}, {2, 2, 18, 600, 4, 2}};

TEST_P(AttentionTest, CausalWithGradients) {
  for (const Case& sizes : kCases) {
    const Tensors x = sizes.Operands(kFloat32);
    const Tensor visible = arange(sizes.keys) <= arange(sizes.queries).unsqueeze(1);
    ExpectAlike(Attend(x, {}, true), SpeltOut(x, visible.to(kFloat64).log()), x);
  }
}

TEST_P(AttentionTest, MasksThatHideWholeBlocks) {
  for (const ScalarType dtype : {kFloat64, kBFloat16}) {
    for (const Case& sizes : kCases) {
      const Tensors x = sizes.Operands(dtype);
      const Tensor key = arange(sizes.keys),
                   last = sizes.keys - 3 - (arange(sizes.queries).unsqueeze(1) % 4);
      const Tensor visible = (key <= last) & (key > last - 40) & (key % 5 != 2);
      const Tensor added = ToTensor(
          Interpreted(visible.to(dtype).log() + Data({sizes.heads, 1, sizes.keys}, dtype)));
      const bool is_added = dtype == kBFloat16;
      ExpectAlike(Attend(x, is_added ? added : visible),
                  SpeltOut(x, is_added ? added : visible.to(kFloat64).log()), x);
    }
  }
}

TEST_P(AttentionTest, RowsThatSeeNothingOrInfinity) {
  const Tensors x = {MakeTensor(kFloat32, {1, 3, 1}, {1, 1, kInfinity}), "f32[[[1], [1]]]"_t,
                     "f32[[[2], [4]]]"_t};
  EXPECT_THAT(Attend(x, "bool[[0, 0], [1, 1], [1, 0]]"_t), Is("f32[[[0], [3], [nan]]]"));
  EXPECT_THAT(Attend({x[0], "f32<1, 0, 1>"_t, "f32<1, 0, 2>"_t}),
              Is("f32[[[0, 0], [0, 0], [0, 0]]]"));
}

// The logarithm of the sum would be lost beside so large a number.
TEST_P(AttentionTest, AHugeMaskKeepsItsGradient) {
  const Tensors x = {"f32[[[0]]]"_t, "f32[[[1], [1]]]"_t, "f32[[[2], [4]]]"_t.requires_grad_()};
  EXPECT_THAT(autograd::grad({Attend(x, "f32[-1e30, -1e30]"_t)}, {x[2]})[0],
              Is("f32[[[0.5], [0.5]]]"));
}

TEST_P(AttentionTest, AQueryThatSeesOneKeyHasNoGradient) {
  const Tensors x = Case{2, 1, 37, 40, 8, 70}.Operands(kFloat32);
  const Tensor result = Attend(x, arange(40) == arange(37).unsqueeze(1));
  const Tensor gradient = autograd::grad({result}, {x[0]}, {Data(result.sizes())})[0];
  EXPECT_THAT(gradient.count_nonzero(), Is("i64(0)"));
}

TEST(AttentionPassTest, HasASecondDerivative) {
  const Tensors x = kCases[0].Operands(kFloat64);
  const auto slopes = [&](const Tensor& result) {
    const Tensors first =
        autograd::grad({(result * result).sum()}, x, {}, {}, /*create_graph=*/true);
    return first[0].sin().sum() + first[1].sin().sum() + first[2].sin().sum();
  };
  const Tensors got = autograd::grad({slopes(Attend(x))}, x),
                wanted = autograd::grad({slopes(SpeltOut(x, zeros({})))}, x);
  for (size_t i = 0; i < x.size(); ++i) EXPECT_THAT(got[i], IsNear(Interpreted(wanted[i]), 4096));
}

TEST(AttentionPassTest, ThreadsChangeNoBit) {
  if (IsOnGpu()) GTEST_SKIP() << "a GPU uses none of the host's threads";
  const int before = get_num_threads();
  for (const Case& sizes : {Case{2, 1, 301, 700, 16, 16}, Case{4, 1, 1, 5000, 32, 32}}) {
    const Tensors x = sizes.Operands(kFloat32);
    const Tensor gradient = Data({2, sizes.heads, sizes.queries, sizes.value_width});
    std::vector<ir::Array> alone;
    for (const int threads : {1, 2, 7}) {
      set_num_threads(threads);
      for (size_t i = 0; const Tensor& part : WithGradients(Attend(x), x, gradient)) {
        if (threads == 1) alone.push_back(Evaluate(part));
        EXPECT_THAT(part, Is(alone[i++]));
      }
    }
  }
  set_num_threads(before);
}

TEST(AttentionPassTest, CopiesNoHeadAndTakesAnyBatchAlike) {
  const NoGradGuard no_grad;
  for (const int64_t batch : {1, 3}) {
    const Tensor query = Data({batch, 9, 4, 8}).transpose(1, 2),
                 shared = Data({batch, 37, 2, 8}).transpose(1, 2);
    reset_metrics();
    Attend({query, shared, shared}).const_data_ptr();
    EXPECT_EQ(metrics().kernel_launches, 3);  // with one for the scale, and one that packs the rows
    EXPECT_EQ(metrics().compiles, batch == 1 ? 1 : 0);
  }
}

}  // namespace
}  // namespace tenuto::test
