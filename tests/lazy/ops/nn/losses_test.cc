// What the losses refuse, and the check on data that other ops refuse values with.
// The expected values and errors are those of PyTorch 2.14.1.

#include <cstdint>

#include "gtest/gtest.h"
#include "lazy/ops/support/value_checks.h"
#include "lazy/tensor/op_scope.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

using LossesTest = EngineTest;
TENUTO_ON_EVERY_ENGINE(LossesTest);

Tensor Positive(const Tensor& x) {
  TENUTO_OP("positive");
  return lazy::RequireAll(x, x > 0, "a value is not in (0, inf): none may be");
}

TEST_P(LossesTest, ACheckNamesItsCauseInEveryLane) {
  for (const int64_t position : {0, 17, 66}) {
    const Tensor x = where(arange(67) == position, -1.0, ones({67}));
    EXPECT_FAILS(Evaluate(Positive(x).sum()), "positive", "not in (0, inf): none may be");
    // As in eager, a bad element fails even if it is not used.
    EXPECT_FAILS(Evaluate(Positive(x).narrow(0, 1, 2) * 2), "positive", "not in");
  }
  // The unused lanes of the tail hold no positive value.
  EXPECT_THAT(Positive(ones({67})).sum(), Is("f32(67)"));
  EXPECT_THAT(Positive(ones({0})), Is("f32[]"));
}

TEST_P(LossesTest, ACheckPassesTheGradientOn) {
  const Tensor x = "f32[1, 3]"_t.requires_grad_();
  square(Positive(x)).sum().backward();
  EXPECT_THAT(x.grad(), Is("f32[2, 6]"));
}

TEST_P(LossesTest, ALabelMustNameAClass) {
  for (const char* labels : {"i64[0, -1]", "i64[3, 0]", "u8[0, 156]"}) {
    const Tensor target = ToTensor(ParseArray(labels));
    const Tensor x = zeros({2, 3}).requires_grad_();
    EXPECT_FAILS(Evaluate(nll_loss(x, target)), "nll_loss", "out of bounds");
    // The gradient fails too, though its loss is never read.
    cross_entropy_loss(x, target).backward();
    EXPECT_THROW(Evaluate(x.grad()), IndexError);
  }
}

TEST_P(LossesTest, Dtypes) {
  const Tensor x = "f32[[1, 2, 3], [4, 5, 6]]"_t;
  EXPECT_THAT(nll_loss(x, "u8[2, 255]"_t, {}, Reduction::Mean, 255), Is("f32(-3)"));
  EXPECT_FAILS(nll_loss(x, "i32[2, 0]"_t), "nll_loss", "must be int64");
  EXPECT_FAILS(nll_loss(x, "i64[2, 0]"_t, "f16[1, 1, 1]"_t), "nll_loss", "dtypes must match");
  EXPECT_FAILS(cross_entropy_loss(x.to(kFloat16), "i64[2, 0]"_t, "f32[1, 1, 1]"_t),
               "cross_entropy_loss", "dtypes must match");
  // Probabilities and their weights promote.
  EXPECT_THAT(cross_entropy_loss("f16[[0, 0]]"_t, "f32[[1, 0]]"_t), IsNear("f32(0.6931472)"));
}

TEST(CheckTest, JoinsTheKernelThatUsesIt) {
  const Tensor x = ones({100});
  sync();
  const auto before = metrics().kernel_launches;
  Evaluate(log(Positive(x)));
  EXPECT_EQ(metrics().kernel_launches - before, 1);
}

}  // namespace
}  // namespace tenuto::test
