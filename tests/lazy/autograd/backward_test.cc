// Which tensors have gradients, and how the backward pass is recorded.

#include <cstdint>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

TEST(BackwardTest, RunsNothingAndAccumulates) {
  const Tensor x = "f32[1, 2, 3]"_t.requires_grad_();
  EXPECT_FALSE(x.grad().defined());
  reset_metrics();
  (x * x).sum().backward();
  (x * 3).backward("f32[1, 0, -1]"_t);
  EXPECT_EQ(metrics().executions, 0);
  EXPECT_THAT(x.grad(), Is("f32[5, 4, 3]"));
}

TEST(BackwardTest, OutlastsAReadAndAWrite) {
  const Tensor x = "f32[1, 2]"_t.requires_grad_(), factor = "f32[3, 4]"_t;
  const Tensor loss = (x * x * factor).sum();
  EXPECT_EQ(loss.item<float>(), 19);
  factor.zero_();
  loss.backward();
  EXPECT_THAT(x.grad(), Is("f32[6, 16]"));
}

TEST(BackwardTest, StopsAtDetachAndUnderNoGrad) {
  const Tensor x = "f32[2, 3]"_t.requires_grad_();
  Tensor frozen;
  {
    const NoGradGuard no_grad;
    frozen = x * x;
  }
  EXPECT_FALSE(frozen.requires_grad());
  EXPECT_FALSE((x > 0).requires_grad());
  EXPECT_TRUE(x.detach().is_alias_of(x));
  EXPECT_FALSE((x * 1).is_leaf());
  (x * x.detach() * frozen).sum().backward();
  EXPECT_THAT(x.grad(), Is("f32[8, 27]"));
}

TEST(BackwardTest, GivesEachLeafItsOwnDtype) {
  const Tensor half = "f16[1, 2]"_t.requires_grad_(), wide = "f64[3, 4]"_t.requires_grad_();
  (half * wide).sum().backward();
  EXPECT_THAT(half.grad(), Is("f16[3, 4]"));
  EXPECT_THAT(wide.grad(), Is("f64[1, 2]"));
}

// The values are PyTorch's.
TEST(BackwardTest, ChoosesAsPyTorchAtKinks) {
  const auto slope = [](const auto& function, const Tensor& x) {
    return autograd::grad({function(x.requires_grad_()).sum()}, {x})[0];
  };
  EXPECT_THAT(slope([](const Tensor& x) { return relu(x); }, "f32[0, 1]"_t), Is("f32[0, 1]"));
  EXPECT_THAT(slope([](const Tensor& x) { return abs(x); }, "f32[0, -1]"_t), Is("f32[0, -1]"));
  EXPECT_THAT(slope([](const Tensor& x) { return clamp(x, 0, 1); }, "f32[0, 0.5, 1, 2]"_t),
              Is("f32[0, 1, 0, 0]"));
  EXPECT_THAT(slope([](const Tensor& x) { return clamp(x, "f32[0]"_t, "f32[1, 1, 0]"_t); },
                    "f32[0, 1, 0]"_t),
              Is("f32[0.5, 0.5, 1]"));
  EXPECT_THAT(slope([](const Tensor& x) { return fmax(x, "f32[1]"_t); }, "f32[0, 1, 2]"_t),
              Is("f32[0, 0.5, 1]"));
  // In bfloat16, -0.3 rounds to below the bound and 0.7 to within it.
  EXPECT_THAT(slope([](const Tensor& x) { return hardtanh(x, -0.3, 0.7); }, "bf16[-0.3, 0.7]"_t),
              Is("bf16[0, 1]"));
  EXPECT_THAT(slope([](const Tensor& x) { return amax(x, {0}); }, "f32[2, 1, 2]"_t),
              Is("f32[0.5, 0, 0.5]"));
  EXPECT_THAT(slope([](const Tensor& x) { return prod(x); }, "f32[2, 0, 3]"_t), Is("f32[0, 6, 0]"));
}

TEST(BackwardTest, DropoutUsesOneMaskBothWays) {
  const Tensor x = ones({1000}).requires_grad_();
  const Tensor kept = dropout(x, 0.75, /*train=*/true);
  kept.sum().backward();
  EXPECT_TRUE(equal(x.grad(), kept));
  EXPECT_NEAR(kept.mean().item<float>(), 1, 0.2);
}

TEST(BackwardTest, CompilesOnceForEverySize) {
  const Tensor weight = MakeTensor(kFloat32, {3, 4}, {1, -2, 3});
  weight.requires_grad_();
  reset_metrics();
  for (const int64_t rows : {5, 1, 0, 17, 2}) {
    const Tensor x = MakeTensor(kFloat32, {rows, 4}, {1, 2, -3, 4});
    const Tensor y = linear(x, weight);
    const Tensor loss = y.index({y > 0}).sum() + y.reshape({-1}).sum();
    const Tensor gradient = autograd::grad({loss}, {weight})[0];
    // Each row of x adds itself once, and once more where its product is positive.
    EXPECT_EQ(gradient[0][0].item<float>(), rows);
    EXPECT_EQ(gradient[2][3].item<float>(), rows * 8);
  }
  EXPECT_EQ(metrics().compiles, 1);
}

TEST(BackwardTest, SurvivesALongChain) {
  const Tensor x = "f64[1, 2]"_t.requires_grad_();
  Tensor y = x;
  for (int i = 0; i < 50'000; ++i) y = y + x;
  y.sum().backward();
  EXPECT_THAT(x.grad(), Is("f64[50001, 50001]"));
}

TEST(BackwardTest, RefusesADataDependentSizeThatTheForwardOpWouldHave) {
  const Tensor x = "f32[1, -2, 3]"_t;
  const Tensor kept = masked_select(x, x > 0).requires_grad_();
  const Tensor gradient = autograd::grad({matmul(kept, ones({3, 2})).sum()}, {kept})[0];
  EXPECT_THROW(gradient.const_data_ptr(), Error);
}

TEST(BackwardTest, NamesWhatIsWrong) {
  const Tensor x = "f32[1, 2]"_t.requires_grad_();
  EXPECT_FAILS("i64[1]"_t.requires_grad_(), "requires_grad_", "cannot have a gradient");
  EXPECT_FAILS("f32[1]"_t.backward(), "backward", "does not require a gradient");
  EXPECT_FAILS((x * 2).backward(), "backward", "with no gradient given");
  EXPECT_FAILS(x.add_(1), "add_", "leaf");
  EXPECT_FAILS(autograd::grad({x.sum()}, {"f32[1]"_t.requires_grad_()}), "grad", "allow_unused");
  const Tensor loss = (x * x).sum();
  loss.backward();
  EXPECT_FAILS(loss.backward(), "mul_backward", "retain_graph");
}

}  // namespace
}  // namespace tenuto::test
