// The optimisers on the loss w^2 / 2, whose gradient is w, against the same arithmetic in doubles.

#include <cmath>
#include <cstdint>

#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

void Step(optim::Optimizer& optimizer) {
  optimizer.zero_grad();
  (optimizer.parameters()[0].square().sum() / 2).backward();
  optimizer.step();
}

TEST(OptimTest, SgdWithNesterovMomentumAndDecay) {
  const Tensor weight = "f64[2]"_t.requires_grad_();
  optim::SGD sgd({weight}, optim::SGDOptions(0.1).momentum(0.9).weight_decay(0.5).nesterov(true));
  double w = 2, velocity = 0;
  for (int step = 0; step < 5; ++step) {
    Step(sgd);
    velocity = (0.9 * velocity) + (1.5 * w);
    w -= 0.1 * ((1.5 * w) + (0.9 * velocity));
    EXPECT_NEAR(weight.item<double>(), w, 1e-14);
  }
}

TEST(OptimTest, AdamWIsOneGraphWhateverTheRate) {
  const Tensor weight = "f64[2]"_t.requires_grad_();
  optim::AdamW adam({weight});
  reset_metrics();
  double w = 2, mean = 0, square = 0;
  for (int step = 1; step <= 5; ++step) {
    const double rate = 0.1 / step;
    adam.defaults().lr(rate);
    Step(adam);
    mean = (0.9 * mean) + (0.1 * w);
    square = (0.999 * square) + (0.001 * w * w);
    const double spread = std::sqrt(square / (1 - std::pow(0.999, step))) + 1e-8;
    w = (w * (1 - (rate * 0.01))) - (rate * mean / (1 - std::pow(0.9, step)) / spread);
    EXPECT_NEAR(weight.item<double>(), w, 1e-13);
  }
  EXPECT_EQ(metrics().compiles, 1);
  EXPECT_EQ(metrics().executions, 5);
}

TEST(OptimTest, RefusesBadOptions) {
  const Tensor weight = "f32[1]"_t.requires_grad_();
  EXPECT_FAILS(optim::SGD({weight}, -1), "SGD", "lr");
  EXPECT_FAILS(optim::AdamW({weight}, optim::AdamWOptions().betas({1, 0.5})), "AdamW", "beta");
  EXPECT_FAILS(optim::SGD({weight * 2}, 1), "Optimizer", "not a leaf");
}

}  // namespace
}  // namespace tenuto::test
