// An op, and its gradient, see shared memory as it was at the call.

#include <sys/mman.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <thread>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lazy/eval/foreign_arrays.h"
#include "lazy/eval/function.h"
#include "runtime/devices.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

using testing::ElementsAre;

TEST(SharedMemoryTest, NoKindOfOpSeesALaterWrite) {
  const std::function<Tensor(const Tensor&)> ops[] = {
      [](const Tensor& x) { return x.clone(); },
      [](const Tensor& x) { return x.t().contiguous(); },
      [](const Tensor& x) { return x[1].clone(); },
      [](const Tensor& x) { return x.flip({0}); },
      [](const Tensor& x) { return matmul(x, x.t()); },
      [](const Tensor& x) { return cat({x, x[0].unsqueeze(0)}); },
      [](const Tensor& x) { return x[x > 2]; },
      [](const Tensor& x) { return ones({nonzero(x).size(0)}); },
      [](const Tensor& x) { return x.narrow(1, 0, nonzero(x[0] > 1).size(0)).t().reshape({-1}); },
      [](const Tensor& x) { return zeros({2, 3}).copy_(x); },
      [](const Tensor& x) { return zeros({3, 3}).narrow(0, 1, 2).add_(x); },
      [](const Tensor& x) { return std::get<1>(sort(x, 1, true)); },
  };
  for (const auto& op : ops) {
    std::vector<float> memory = {1, 2, 3, 4, 5, 6};
    const Tensor result = op(from_blob(memory.data(), {2, 3}));
    memory.assign(6, 0);
    EXPECT_THAT(result, Is(Interpreted(op("f32[[1, 2, 3], [4, 5, 6]]"_t)))) << &op - ops;
  }
}

TEST(SharedMemoryTest, AGradientUsesWhatTheOpRead) {
  std::vector<float> memory = {1, 2, 3, 4};
  const Tensor x = from_blob(memory.data(), {2, 2}), w = ones({2}).requires_grad_();
  const Tensor loss = (w * x[1]).sum() + linear(w, x).sum();
  x.zero_();
  memory[0] = 9;
  loss.backward();
  EXPECT_THAT(w.grad(), Is("f32[7, 10]"));
}

TEST(SharedMemoryTest, GradientsShareOneCopyOfWeightsThatStayTheSame) {
  std::vector<float> memory(size_t{256} * 256, 0);
  const Tensor weights = from_blob(memory.data(), {256, 256});
  std::vector<const void*> copies;
  std::vector<Tensor> clones;
  for (const float first : {0.0F, 0.0F, 1.0F}) {
    memory[0] = first;
    copies.push_back(clones.emplace_back(weights.clone()).const_data_ptr());
  }
  EXPECT_EQ(copies[0], copies[1]);
  EXPECT_NE(copies[0], copies[2]);
  clones[0].data_ptr<float>()[0] = 5;
  EXPECT_EQ(clones[1][0][0].item<float>(), 0);
}

// Every row but the second lies in pages that may not be touched.
TEST(SharedMemoryTest, AnOpTouchesOnlyTheElementsThatItNeeds) {
  constexpr int64_t kWidth = 1024, kRowBytes = kWidth * sizeof(float);
  auto* memory = static_cast<float*>(
      mmap(nullptr, 3 * kRowBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(memory + kWidth, kRowBytes, PROT_READ | PROT_WRITE), 0);
  {
    const Tensor x = from_blob(memory, {3, kWidth}), second = "i64[1]"_t;
    x[1] = 2;
    x[1].mul_(3);
    x.index_add_(0, second, ones({1, kWidth}));
    x.index_put_({second, "i64[4]"_t}, 1);
    x.index_copy_(0, second, x[1].unsqueeze(0) + 1);
    const Tensor w = ones({kWidth}).requires_grad_();
    (w * x[1]).sum().backward();
    const Tensor row = embedding(x, second);
    EXPECT_THAT(row.narrow(1, 3, 3), Is("f32[[8, 2, 8]]"));
    EXPECT_THAT(w.grad().narrow(0, 3, 3), Is("f32[8, 2, 8]"));
  }
  munmap(memory, 3 * kRowBytes);
}

TEST(SharedMemoryTest, AWriteReadsAllItsOperandsFirst) {
  std::vector<int64_t> memory(1000);
  std::iota(memory.begin(), memory.end(), 0);
  const Tensor x = from_blob(memory.data(), {1000}, kInt64);
  const Tensor twin = from_blob(memory.data(), {1000}, kInt64);
  x.index_put_({arange(999, -1, -1)}, twin);
  EXPECT_TRUE(equal(x, arange(999, -1, -1)));
  x.narrow(0, 1, 999).copy_(twin.narrow(0, 0, 999));
  EXPECT_TRUE(equal(x, arange(1000, 0, -1).clamp_max(999)));
}

TEST(SharedMemoryTest, AFailedWriteSpoilsNoOtherElement) {
  std::vector<int64_t> memory = {1, 2, 3};
  const Tensor x = from_blob(memory.data(), {3}, kInt64);
  EXPECT_FAILS(x.index_put_({"i64[7]"_t}, 9), "index_put_", "out of bounds");
  EXPECT_FAILS(x.index_put_({"i64[1]"_t}, "i64[1]"_t % 0), "remainder", "by zero");
  EXPECT_FAILS(x.floor_divide_("i64[1, 1, 0]"_t), "floor_divide_", "by zero");
  EXPECT_THAT(memory, ElementsAre(1, 2, 3));
  EXPECT_THAT(x + 1, Is("i64[2, 3, 4]"));
}

TEST(SharedMemoryTest, AnErrorStillWaitsForTheRead) {
  std::vector<int64_t> memory = {7};
  const Tensor bad = ones({2}).index_select(0, from_blob(memory.data(), {1}, kInt64));
  memory[0] = 0;
  EXPECT_FAILS(bad.item(), "index_select", "index 7");
}

TEST(SharedMemoryTest, OneCompilationServesEverySize) {
  std::vector<float> memory(100'000, 1);
  reset_metrics();
  for (const int64_t n : {3, 0, 1, 100'000}) {
    EXPECT_EQ(sum(from_blob(memory.data(), {n}, kFloat32)).item<int64_t>(), n);
  }
  EXPECT_EQ(metrics().compiles, 1);
}

TEST(SharedMemoryTest, AStorageIsPrivateAgainOnceItsLoanHasEnded) {
  const Tensor x = "f32[1, 2]"_t;
  {
    const lazy::ForeignArray array = lazy::ToForeign(x);
    static_cast<float*>(array.first)[0] = 5;
  }
  reset_metrics();
  const Tensor doubled = x * 2;
  x.add_(1);
  EXPECT_EQ(metrics().executions, 0);
  EXPECT_THAT(doubled, Is("f32[10, 4]"));
  EXPECT_THAT(x, Is("f32[6, 3]"));
}

TEST(SharedMemoryTest, ATracedFunctionCapturesThePresentValues) {
  std::vector<float> memory = {1, 2};
  const Tensor shared = from_blob(memory.data(), {2}), x = lazy::NewPlaceholder({}, kFloat32);
  const lazy::Function function({}, {x}, {x * shared[1], shared});
  memory = {0, 0};
  float three = 3;
  const lazy::Function::Input input = {runtime::Borrow(&three, sizeof(three))};
  const auto outputs = function.Run({}, {&input, 1});
  EXPECT_THAT(lazy::TensorOver(outputs[0].buffer, kFloat32, {}), Is("f32(6)"));
  EXPECT_THAT(lazy::TensorOver(outputs[1].buffer, kFloat32, {2}), Is("f32[1, 2]"));
}

TEST(SharedMemoryTest, ThreadsUseTheirOwnRowsOfOneArray) {
  constexpr int kThreads = 4, kSteps = 200;
  std::vector<int64_t> memory(kThreads);
  const Tensor x = from_blob(memory.data(), {kThreads}, kInt64);
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int t = 0; t < kThreads; ++t) {
    threads.emplace_back([&, t] {
      const Tensor total = zeros({}, kInt64);
      for (int step = 0; step < kSteps; ++step) {
        x[t].add_(1);
        total.add_(x[t]);
      }
      EXPECT_EQ(total.item<int64_t>(), kSteps * (kSteps + 1) / 2);
    });
  }
}

}  // namespace
}  // namespace tenuto::test
