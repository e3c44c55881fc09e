// The forms that exist only for speed must be taken, and must change no answer.

#include <chrono>
#include <cstdint>
#include <thread>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

using FastPathsTest = EngineTest;
TENUTO_ON_EVERY_ENGINE(FastPathsTest);

Tensor Data(const std::vector<int64_t>& sizes) {
  return MakeTensor(kFloat32, sizes, {0.3, -1, 0.4, 1.5, -0.5, 0.9, 0.2, -0.6, 0.5, -0.3, 0.7});
}

// The launches that it takes, after checking the value.
int64_t Launches(const Tensor& tensor) {
  const ir::Array expected = Interpreted(tensor);
  reset_metrics();
  EXPECT_THAT(tensor, IsNear(expected, 256));
  return metrics().kernel_launches;
}

TEST_P(FastPathsTest, ConvolutionReadsItsWindowsInPlace) {
  for (const int64_t side : {3, 7, 18}) {
    const Tensor image = Data({2, 5, side, side + 1}), bias = Data({20});
    EXPECT_LE(Launches(relu(conv2d(image, Data({20, 5, 3, 3}), bias))), 1);
    EXPECT_LE(Launches(conv2d(image, Data({20, 5, 3, 2}), bias, {2}, {1})), 2);  // one pads
  }
}

Tensor SpeltOutAttention(const Tensor& query, const Tensor& all) {
  return matmul(softmax(matmul(query, all.transpose(-1, -2)) / 3, -1), all);
}

TEST_P(FastPathsTest, AttentionThatIsSpeltOutIsOneLaunch) {
  for (const int64_t length : {1, 5, 97, 200}) {
    EXPECT_LE(Launches(SpeltOutAttention(Data({2, 4, length, 8}), Data({2, 4, 37, 8}))), 1);
  }
}

TEST(ChainTest, ThreadsChangeNoBit) {
  const Tensor x = Data({3, 301, 16});
  const int before = get_num_threads();
  set_num_threads(1);
  const ir::Array alone = Evaluate(SpeltOutAttention(x, x));
  for (const int threads : {2, 7}) {
    set_num_threads(threads);
    EXPECT_THAT(SpeltOutAttention(x, x), Is(alone));
  }
  set_num_threads(before);
}

TEST(SpecialisationTest, ANarrowKernelGetsAVariantWithTheSameBits) {
  const Tensor boxes = Data({1 << 18, 4}), scale = Data({4});
  const auto program = [&] { return (boxes * scale).tanh().sum(1); };
  reset_metrics();
  const ir::Array general = Evaluate(program());
  // It is compiled on another thread.
  for (int i = 0; i < 2000 && metrics().specializations == 0; ++i) {
    program().const_data_ptr();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  EXPECT_EQ(metrics().specializations, 1);
  EXPECT_THAT(program(), Is(general));
  EXPECT_EQ(Launches((Data({9, 3}) * Data({3})).tanh().sum(1)), 1);
  EXPECT_EQ(metrics().compiles, 0);
}

TEST(InPlaceTest, ACacheGrowsWhereItIs) {
  Tensor cache = Data({100, 8});
  int moves = 0;
  for (int step = 0; step < 200; ++step) {
    const void* before = cache.const_data_ptr();
    cache = cat({cache, full({1, 8}, step, kFloat32)});
    moves += cache.const_data_ptr() != before ? 1 : 0;
  }
  EXPECT_LT(moves, 20);
  EXPECT_THAT(cache.slice(0, 100).select(1, 3), Is(Evaluate(arange(200, kFloat32))));
  EXPECT_THAT(cache.slice(0, 0, 100), Is(Evaluate(Data({100, 8}))));
}

TEST(InPlaceTest, AnUpdateWaitsForTheOtherReadersAndThenOverwrites) {
  const Tensor weight = Data({9, 9}), x = Data({4, 9});
  const void* memory = weight.const_data_ptr();
  const ir::Array old_product = Interpreted(matmul(x, weight));
  const Tensor product = matmul(x, weight);
  weight.sub_(matmul(x.t(), x), 0.5);
  const ir::Array updated = Interpreted(weight);
  sync();
  EXPECT_EQ(weight.const_data_ptr(), memory);
  EXPECT_THAT(weight, IsNear(updated, 16));
  EXPECT_THAT(product, IsNear(old_product, 16));
}

TEST(InPlaceTest, AnOldValueThatIsStillNeededIsKept) {
  Tensor x = "f32[[1, 2], [3, 4]]"_t;
  const Tensor before = x.clone();
  EXPECT_THAT(x.mul_(2), Is("f32[[2, 4], [6, 8]]"));
  EXPECT_THAT(before, Is("f32[[1, 2], [3, 4]]"));
  x = x + x.t();
  EXPECT_THAT(x, Is("f32[[4, 10], [10, 16]]"));
  x = matmul(x, x) + x;
  EXPECT_THAT(x, Is("f32[[120, 210], [210, 372]]"));
}

}  // namespace
}  // namespace tenuto::test
