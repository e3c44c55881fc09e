#include <algorithm>
#include <cstdint>
#include <vector>

#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lazy/tensor/node.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

// The cuts fire before twice their limits.
constexpr int64_t kMostNodes = 20'100;
constexpr int64_t kMostBytes = int64_t{260} << 20;

class LongGraphTest : public testing::Test {
 protected:
  void SetUp() override { reset_metrics(); }

  void Watch() {
    nodes_ = std::max(nodes_, lazy::CurrentLoad().pending_nodes);
    bytes_ = std::max(bytes_, lazy::CurrentLoad().orphaned_bytes);
  }

  int64_t nodes_ = 0, bytes_ = 0;
};

TEST_F(LongGraphTest, AChainOf200000OpsIsCutIntoFewGraphs) {
  Tensor x = "i64[0, 1, 2]"_t;
  for (int i = 0; i < 200'000; ++i) {
    x = x + 1;
    Watch();
  }
  EXPECT_THAT(x, Is("i64[200000, 200001, 200002]"));
  EXPECT_LT(nodes_, kMostNodes);
  EXPECT_GE(metrics().cuts, 20);
  EXPECT_LE(metrics().compiles, 3);
}

TEST_F(LongGraphTest, ALoopThatNeverReadsCutsAtTheSamePointOfItsBody) {
  const Tensor total = "i64(0)"_t;
  Tensor x = "i64[1, 2, 3]"_t;
  std::vector<int64_t> expected = {1, 2, 3};
  int64_t expected_total = 0;
  for (int64_t i = 0; i < 12'000; ++i) {
    x = bitwise_and(x.flip(0) * 5 + i, 1023);
    total.add_(x.sum());
    Watch();
    std::ranges::reverse(expected);
    for (int64_t& value : expected) expected_total += value = ((value * 5) + i) & 1023;
  }
  EXPECT_GE(metrics().cuts, 8);
  EXPECT_LE(metrics().compiles, 3);
  EXPECT_LT(nodes_, kMostNodes);
  EXPECT_EQ(total.item<int64_t>(), expected_total);
}

TEST_F(LongGraphTest, InputsThatPileUpForceACut) {
  const std::vector<float> ones(int64_t{1} << 20, 1);
  Tensor total = tensor(ones);
  for (int i = 0; i < 200; ++i) {
    total = total + tensor(ones);
    Watch();
  }
  EXPECT_GE(metrics().memory_cuts, 3);
  EXPECT_LT(bytes_, kMostBytes);
  EXPECT_EQ(total.amin().item<float>(), 201);
}

TEST_F(LongGraphTest, OpsOnOneLargeTensorStillFuse) {
  Tensor x = ones(300 << 20, kInt8);
  sync();
  reset_metrics();
  for (int i = 0; i < 5; ++i) x = x + 1;
  EXPECT_EQ(x[-1].item<int>(), 6);
  EXPECT_EQ(metrics().kernel_launches, 1);
}

TEST_F(LongGraphTest, AChainOfViewsStaysShort) {
  const Tensor base = "i32[[1, 2, 3], [4, 5, 6]]"_t;
  Tensor view = base;
  for (int i = 0; i < 200'001; ++i) {
    view = view.t();
    Watch();
  }
  view[2].mul_(10);
  EXPECT_THAT(base, Is("i32[[1, 2, 30], [4, 5, 60]]"));
  EXPECT_LT(nodes_, 100);
}

TEST_F(LongGraphTest, LongChainsOfSlicesAndPadsKeepTheirKernelsSmall) {
  Tensor sliced = arange(1002), padded = "i32[7]"_t;
  for (int i = 0; i < 1000; ++i) sliced = sliced.slice(0, 1).clone();
  for (int i = 0; i < 200; ++i) padded = pad(padded, {1, 0});
  for (const Tensor& tensor : {sliced, padded}) {
    for (const auto line : absl::StrSplit(dump_ir(tensor, Stage::kKernels), '\n')) {
      ASSERT_LT(line.size(), 1500);
    }
  }
  EXPECT_THAT(sliced, Is("i64[1000, 1001]"));
  EXPECT_THAT(padded.slice(0, 199), Is("i32[0, 7]"));
}

TEST_F(LongGraphTest, AnErrorInACutWaitsForItsRead) {
  const Tensor bad = "i32[1]"_t % "i32[0]"_t;
  Tensor x = "i32[0]"_t;
  for (int i = 0; i < 11'000; ++i) x = x + 1;
  EXPECT_GE(metrics().cuts, 1);
  EXPECT_THAT(x, Is("i32[11000]"));
  EXPECT_FAILS(Evaluate(bad), "remainder", "by zero");
}

TEST_F(LongGraphTest, ThousandsOfPiecesJoin) {
  std::vector<Tensor> pieces(2000);
  for (int64_t i = 0; i < 2000; ++i) pieces[i] = tensor(std::vector<int64_t>(i % 3, i));
  const Tensor joined = cat(pieces);
  EXPECT_THAT(joined, Is(Interpreted(joined)));
}

}  // namespace
}  // namespace tenuto::test
