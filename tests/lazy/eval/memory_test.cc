// Each bound is what eager execution would hold, counted by hand.

#include <cstdint>
#include <functional>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "runtime/host/allocator.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

constexpr double kMiB = 1 << 20;

// In MiB, above what is held before.
double PeakOf(const std::function<void()>& work) {
  sync();
  runtime::Allocator& allocator = runtime::Allocator::Global();
  allocator.ResetPeak();
  const int64_t before = allocator.usage().live_bytes;
  work();
  return static_cast<double>(allocator.usage().peak_live_bytes - before) / kMiB;
}

TEST(MemoryTest, WhatIsKeptOfALargeProductDoesNotHoldAllOfIt) {
  const Tensor x = ones({20, 256, 2}), w = ones({2, 4096});  // a product has 4 MiB
  const auto gather = [&] {
    std::vector<Tensor> kept;
    kept.reserve(20);
    for (int64_t i = 0; i < 20; ++i) kept.push_back(matmul(x[i], w).select(1, i) * 2);
    EXPECT_EQ(cat(kept).sum().item<float>(), 20 * 256 * 4);
  };
  EXPECT_LT(PeakOf(gather), 5);
}

TEST(MemoryTest, ACloneOfASliceFreesTheWhole) {
  const Tensor x = ones({20, 256, 2}), w = ones({2, 4096});
  const auto gather = [&] {
    std::vector<Tensor> kept;
    kept.reserve(20);
    for (int64_t i = 0; i < 20; ++i) kept.push_back(matmul(x[i], w).select(0, -1).clone());
    EXPECT_EQ(stack(kept).sum().item<float>(), 20 * 4096 * 2);
  };
  EXPECT_LT(PeakOf(gather), 5);
}

TEST(MemoryTest, ARunningTotalHoldsOneTerm) {
  const Tensor x = ones({20, 256, 2}), w = ones({2, 4096});
  const auto add_up = [&] {
    Tensor total = matmul(x[0], w);
    for (int64_t i = 1; i < 20; ++i) total = total + matmul(x[i], w);
    EXPECT_EQ(total.amin().item<float>(), 40);
  };
  EXPECT_LE(PeakOf(add_up), 3 * 4);
}

TEST(MemoryTest, WhatIsComputedAgainIsNotKeptInstead) {
  const Tensor x = ones({12, 256, 2}), up = ones({2, 4096}), down = ones({4096, 2});
  const std::vector<Tensor> blocks = unbind(x, 0);
  const auto twice = [&] {
    Tensor total = zeros({256, 2});
    for (const Tensor& block : blocks) total = total + matmul(relu(matmul(block, up)), down);
    for (const Tensor& block : blocks)
      total = total - matmul(relu(matmul(block, up)) + total.amin() * 0, down);
    EXPECT_EQ(total.amax().item<float>(), 0);
  };
  EXPECT_LE(PeakOf(twice), (2 * 4) + 1);
}

TEST(MemoryTest, TheGradientsOfSlicesAddUpInPlace) {
  const Tensor x = ones({32, 256, 128}).requires_grad_();  // 4 MiB
  const auto differentiate = [&] {
    Tensor total = x[0];
    for (int64_t t = 1; t < 32; ++t) total = total + (x[t] * t);
    total.sum().backward();
    EXPECT_EQ(x.grad().sum().item<float>(), 256 * 128 * (1 + (31 * 16)));
  };
  EXPECT_LT(PeakOf(differentiate), 2 * 4);
}

TEST(MemoryTest, AWeightsGradientIsNoProductForEachOfTheBatch) {
  const Tensor images = ones({32, 128, 2, 2}), filters = ones({128, 128, 3, 3}).requires_grad_();
  const auto convolve = [&] {
    conv2d(images, filters, {}, 1, 1).sum().backward();
    EXPECT_EQ(filters.grad().amax().item<float>(), 32 * 4);
  };
  EXPECT_LT(PeakOf(convolve), 2);
  const Tensor batch = ones({32, 512, 3}), shared = ones({512, 512}).requires_grad_();
  const auto multiply = [&] {
    matmul(shared, batch).sum().backward();
    EXPECT_EQ(shared.grad().amax().item<float>(), 32 * 3);
  };
  EXPECT_LT(PeakOf(multiply), 3);
}

TEST(MemoryTest, InputsThatNothingHoldsAreFreedAsTheRunGoes) {
  const Tensor w = ones({512, 512});
  std::vector<Tensor> layers;
  layers.reserve(12);
  for (int i = 0; i < 12; ++i) layers.push_back(full({512, 512}, i + 0.0));  // 1 MiB each
  const auto replace = [&] {
    for (Tensor& layer : layers) layer = matmul(layer, w);
    sync();
    EXPECT_EQ(layers[11].amax().item<float>(), 11 * 512);
  };
  EXPECT_LE(PeakOf(replace), 3);
}

TEST(MemoryTest, AnUpdateThatWaitsDoesNotSendLaterWorkAhead) {
  const Tensor w = ones({512, 512}), scale = ones({512});
  std::vector<Tensor> saved;
  saved.reserve(12);
  for (int i = 0; i < 12; ++i) saved.push_back(full({512, 512}, i + 0.0));  // 1 MiB each
  const auto pass = [&] {
    const Tensor old = scale.clone();
    scale.mul_(2);
    Tensor total = matmul(w, scale);
    for (const Tensor& x : saved) total = matmul(x + 1, total / total.amax());
    total = total * old;
    sync();
    EXPECT_EQ(total.amax().item<float>(), 12 * 512);
  };
  EXPECT_LT(PeakOf(pass), 3);
}

TEST(MemoryTest, ReadingALossRunsItsBackwardPassToo) {
  const Tensor x = ones({512, 512}), w = eye(512).requires_grad_();  // 1 MiB each
  sync();
  const int64_t before = runtime::Allocator::Global().usage().live_bytes;
  Tensor loss = x;
  for (int i = 0; i < 8; ++i) loss = matmul(loss, w);
  loss = loss.sum();
  loss.backward();
  EXPECT_EQ(loss.item<float>(), 512 * 512);
  // The gradient and two packed copies of the weight are left, and none of the seven activations.
  EXPECT_LT(runtime::Allocator::Global().usage().live_bytes - before, 4 * kMiB);
  EXPECT_EQ(w.grad().amax().item<float>(), 8 * 512);
}

TEST(MemoryTest, AMaskIsComputedAgainFromWhatIsKeptAnyway) {
  const Tensor x = ones({512, 2}), up = ones({2, 512}), down = ones({512, 2}) / 1024;
  const auto there_and_back = [&] {
    std::vector<Tensor> products, activations;  // 1 MiB each
    Tensor y = x;
    for (int i = 0; i < 12; ++i) {
      products.push_back(matmul(y, up));
      activations.push_back(relu(products.back() - 1));
      y = matmul(activations.back(), down) * 2;
    }
    for (; !products.empty(); products.pop_back(), activations.pop_back())
      y = matmul(where(activations.back() > 0, matmul(y, up), 0) * products.back(), down) / 2;
    EXPECT_EQ(y.amax().item<float>(), 1);
  };
  EXPECT_LT(PeakOf(there_and_back), 12 + 4);
}

TEST(MemoryTest, ASmallKernelDoesNotWaitForEveryBatchThatReadsIt) {
  const Tensor x = ones({12, 512, 2}), w = ones({2, 512}), v = ones({512}), bias = ones({512});
  const auto accumulate = [&] {
    bias.mul_(2);
    Tensor total = zeros({512});
    for (int64_t i = 0; i < 12; ++i) {
      const Tensor y = matmul(x[i], w);  // 1 MiB
      total = total + matmul(y, (y + bias).amax(0) * v);
    }
    sync();
    EXPECT_EQ(total.amax().item<float>(), 12 * 512 * 2 * 4);
  };
  EXPECT_LT(PeakOf(accumulate), 5);
}

TEST(MemoryTest, ATransposedConvolutionOfStrideOneStoresNoWindows) {
  const Tensor x = ones({64, 16, 16, 16}), w = ones({16, 16, 5, 5});  // 1 MiB, and so is the result
  const auto spread = [&] {
    EXPECT_EQ(conv_transpose2d(x, w, {}, 1, 2).amax().item<float>(), 400);
  };
  EXPECT_LT(PeakOf(spread), 4);
}

// The count of repeat_interleave is an empty buffer that no step uses.
TEST(MemoryTest, AnUnusedBufferTakesNoOthersPlaceInALargeSegment) {
  constexpr int64_t kLength = 200'000;
  const Tensor x = arange(kLength);
  sync();
  const auto joined = [&] {
    const Tensor odd = repeat_interleave(x, arange(x.size(0)) % 2, 0);
    return cat({x, odd, x, odd.flip(0), x, odd * 1});
  };
  const int64_t all = kLength * (kLength - 1) / 2, odd = kLength * kLength / 4;
  const Tensor result = joined();
  sync();
  EXPECT_EQ(result.sum().item<int64_t>(), 3 * (all + odd));
}

TEST(MemoryTest, ABatchThatCannotFitLeavesTheWeights) {
  const Tensor weight = "f32[1, 2]"_t, steps = "i64(0)"_t;
  weight.mul_(2);
  const int64_t huge = int64_t{1} << 21;
  const Tensor loss = matmul(ones({huge, 1}), ones({1, huge})).sum();
  weight.sub_(loss);
  steps.add_(1);
  EXPECT_FAILS(loss.item(), "matmul", "keep their earlier values");
  EXPECT_THAT(weight, Is("f32[2, 4]"));
  EXPECT_THAT(steps, Is("i64(1)"));
}

}  // namespace
}  // namespace tenuto::test
