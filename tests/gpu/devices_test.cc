// Tensors on two devices in one program. The default one is the CPU.

#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <thread>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"
#include "tests/support/tensors.h"

namespace tenuto::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

const Device kGpu = kCUDA;

TEST(DevicesTest, ResultsStayWithTheirOperands) {
  const Tensor x = "f32[[1, 2], [3, 4]]"_t.to(kCUDA), number = x.sum();
  for (const Tensor& result :
       {x + 1, x.t(), softmax(x, 1), x.tril(), zeros_like(x), ones_like(number), rand_like(x),
        x.nonzero(), x.clone(), cat({x, x}), "f32[1]"_t.to(x)}) {
    EXPECT_EQ(result.device(), kGpu);
  }
  EXPECT_EQ(zeros({x.size(0)}).device(), Device(kCPU));
  EXPECT_TRUE(x.to(kCUDA).is_alias_of(x));
  EXPECT_THAT(matmul(x, x).cpu() + "f32[1, 1]"_t, Is("f32[[8, 11], [16, 23]]"));
}

TEST(DevicesTest, OperandsOnTwoDevicesAreAnError) {
  const Tensor x = "f32[1, 2]"_t.to(kCUDA);
  EXPECT_THAT(
      [&] { return x + ones({2}); },
      ThrowsMessage<Error>(HasSubstr("add: the operands are on two devices, cuda:0 and cpu")));
  EXPECT_THROW(cat({"f32[1]"_t, x}), Error);
  EXPECT_THROW("f32[1, 2]"_t.add_(x), Error);
  EXPECT_THAT(x, Is("f32[1, 2]"));
}

TEST(DevicesTest, NumbersAndIndicesMayStayOnTheCpu) {
  const Tensor x = "f32[5, 6, 7]"_t.to(kCUDA), two = "f32(2)"_t;
  EXPECT_THAT(where(x > 5, two, x) * two, Is("f32[10, 4, 4]"));
  EXPECT_THAT(x["i64[2, 0]"_t], Is("f32[7, 5]"));
  EXPECT_THAT(x.masked_fill(x > 6, two).index_select(0, "i64[2]"_t), Is("f32[2]"));
  EXPECT_EQ((two * x).device(), kGpu);
  EXPECT_EQ((two * two).device(), Device(kCPU));
}

TEST(DevicesTest, AWriteKeepsItsTargetWhereItIs) {
  const Tensor x = zeros({3}).to(kCUDA), y = zeros({3});
  x.copy_("f32[1, 2, 3]"_t);
  x[0] = "f32(9)"_t;
  y.slice(0, 1).copy_(x.slice(0, 0, 2));
  EXPECT_THAT(y, Is("f32[0, 9, 2]"));
  EXPECT_EQ(y.device(), Device(kCPU));
  EXPECT_EQ(x.fill_("f32(4)"_t).device(), kGpu);
  EXPECT_EQ(x[1].zero_().device(), kGpu);
  EXPECT_THAT(x, Is("f32[4, 0, 4]"));
}

TEST(DevicesTest, GradientsGoBack) {
  const Tensor x = "f32[1, 2]"_t.requires_grad_(),
               weight = "f32[3, 4]"_t.to(kCUDA).requires_grad_();
  ((x * 2).to(kCUDA) * weight).sum().cpu().backward();
  EXPECT_THAT(x.grad(), Is("f32[6, 8]"));
  EXPECT_THAT(weight.grad(), Is("f32[2, 4]"));
  EXPECT_EQ(x.grad().device(), Device(kCPU));
  EXPECT_EQ(weight.grad().device(), kGpu);
}

TEST(DevicesTest, SyncRunsEachTensorOnItsOwn) {
  const Tensor x = "f32[1, 2]"_t, here = x * 2, there = x.to(kCUDA) * 3;
  reset_metrics();
  sync();
  EXPECT_EQ(metrics().executions, 2);
  EXPECT_THAT(here, Is("f32[2, 4]"));
  EXPECT_THAT(there, Is("f32[3, 6]"));
}

TEST(DevicesTest, RandomNumbersAreTheCpus) {
  manual_seed(5);
  const Tensor here = randn_like(zeros({100}));
  manual_seed(5);
  EXPECT_THAT(randn_like(zeros({100}).to(kCUDA)), Is(Evaluate(here)));
}

TEST(DevicesTest, ATracedFunctionRunsWhereItsTensorsAre) {
  const Tensor weight = "f32[1, 2]"_t.to(kCUDA);
  const TracedFunction scaled({{"x", kFloat32, {"n", 2}}}, [&](const std::vector<Tensor>& x) {
    return std::vector{(x[0] * weight) + arange(2)};
  });
  const Tensor result = scaled({ones({1, 2}).to(kCUDA)})[0];
  EXPECT_EQ(result.device(), kGpu);
  EXPECT_THAT(result, Is("f32[[1, 3]]"));
  EXPECT_THAT([&] { scaled({ones({1, 2})}); }, ThrowsMessage<Error>(HasSubstr("two devices")));
}

TEST(DevicesTest, ABadIndexLeavesTheGpuUsable) {
  const Tensor x = "f32[5, 6]"_t.to(kCUDA), bad = x["i64[0, 2]"_t.to(kCUDA)], good = x.cumsum(0);
  EXPECT_THAT([] { sync(); }, ThrowsMessage<IndexError>(HasSubstr("index 2 is out of bounds")));
  EXPECT_THROW(bad.const_data_ptr(), IndexError);
  EXPECT_THAT(good + x, Is("f32[10, 17]"));
}

// A cut does not wait for its run, so the fault is found later.
TEST(DevicesTest, ABadIndexInACutReachesItsTensors) {
  const Tensor x = "f32[5, 6]"_t.to(kCUDA), bad = x["i64[7]"_t.to(kCUDA)];
  reset_metrics();
  Tensor good = x;
  while (metrics().cuts == 0) good = good.flip({0}).flip({0});
  EXPECT_THROW((bad + 1).const_data_ptr(), IndexError);
  EXPECT_THAT(good, Is("f32[5, 6]"));
}

TEST(DevicesTest, RunningOutOfMemoryLosesNothing) {
  const Tensor x = "f32[1]"_t.to(kCUDA);
  EXPECT_THAT([&] { (x.expand({int64_t{1} << 42}) + 1).const_data_ptr(); },
              ThrowsMessage<OutOfMemoryError>(HasSubstr("cuda:0 is out of memory")));
  EXPECT_THAT(x + 1, Is("f32[2]"));
}

TEST(DevicesTest, NamesWhatCannotBeUsed) {
  EXPECT_EQ(Device(" CUDA:3").str(), "cuda:3");
  EXPECT_THAT([] { Device("gpu"); },
              ThrowsMessage<Error>(HasSubstr("expected cpu, cuda or cuda:N")));
  EXPECT_THAT([] { ones({1}).to(Device(kCUDA, 99)); },
              ThrowsMessage<Error>(HasSubstr("no GPU 99")));
}

TEST(DevicesTest, AForkedChildIsToldWhy) {
  const Tensor x = "f32[1]"_t.to(kCUDA);
  const pid_t child = fork();
  if (child == 0) {
    const auto is_told = ThrowsMessage<Error>(HasSubstr("after fork"));
    const bool has_cpu = (ones({2}) * 3).sum().item<float>() == 6;
    _exit(has_cpu && testing::Value([&] { (x + 1).item(); }, is_told) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_THAT(x + 1, Is("f32[2]"));
}

TEST(DevicesTest, ThreadsShareOneGraph) {
  const TracedFunction centred({{"x", kFloat32, {"n"}}}, [](const std::vector<Tensor>& x) {
    Tensor y = x[0];
    for (int i = 0; i < 3; ++i) y = y - y.amin() + 1;
    return std::vector{y.sum()};
  });
  std::vector<std::jthread> threads;
  for (const int n : {3, 40, 700}) {
    threads.emplace_back([&centred, n] {
      for (int i = 0; i < 20; ++i) {
        EXPECT_EQ(centred({arange(n, kFloat32).to(kCUDA)})[0].item<int>(), n * (n + 1) / 2);
      }
    });
  }
}

}  // namespace
}  // namespace tenuto::test
