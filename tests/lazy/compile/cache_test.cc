#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lazy/debug/inspect.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

class CacheTest : public testing::Test {
 protected:
  void SetUp() override {
    lazy::ClearGraphCache();
    reset_metrics();
  }
};

Tensor Ramp(const std::vector<int64_t>& sizes) {
  return MakeTensor(kFloat32, sizes, {3, -1, 4, 1, -5, 9, 2, -6, 5, 3, 5});
}

void ExpectRight(const Tensor& tensor) { EXPECT_THAT(tensor, IsNear(Interpreted(tensor))); }

// 0 to 99 in a shuffled order, starting with the size that is the test's parameter.
class EverySizeTest : public CacheTest, public testing::WithParamInterface<int64_t> {
 protected:
  static std::vector<int64_t> Sizes() {
    std::vector<int64_t> sizes(100);
    std::iota(sizes.begin(), sizes.end(), 0);
    std::ranges::shuffle(sizes, std::mt19937(GetParam()));
    std::iter_swap(sizes.begin(), std::ranges::find(sizes, GetParam()));
    return sizes;
  }
};
// 4 is also the width, so sizes start out equal by chance.
INSTANTIATE_TEST_SUITE_P(, EverySizeTest, testing::Values(0, 1, 2, 4, 37));

TEST_P(EverySizeTest, KeepdimCatReshapeAndAScalarCompileOnce) {
  for (const int64_t n : Sizes()) {
    const Tensor x = Ramp({n, 4});
    const Tensor centred = x - x.mean(0, true);
    ExpectRight(cat({centred, x * (0.5 * static_cast<double>(n))}).reshape({4, 2 * n}).t() + n);
  }
  EXPECT_EQ(metrics().compiles, 1);
  EXPECT_EQ(metrics().executions, 100);
}

TEST_P(EverySizeTest, NonzeroInTheMiddleCompilesOnce) {
  for (const int64_t n : Sizes()) {
    const Tensor x = Ramp({n, 4});
    const Tensor rows = nonzero(x.select(1, 0) > n % 10).squeeze(1);
    const Tensor picked = x.index_select(0, rows);
    ExpectRight((picked - picked.sum(0, true)).reshape({rows.size(0) * 2, 2}) * n);
  }
  EXPECT_EQ(metrics().compiles, 1);
}

TEST_P(EverySizeTest, UnrelatedInputsOfOneSizeCompileOnce) {
  for (const int64_t n : Sizes()) ExpectRight(Ramp({n, n}) * Ramp({n}) + Ramp({n, 1}));
  EXPECT_EQ(metrics().compiles, 1);
}

TEST_P(EverySizeTest, PlainIntegersInAReshapeGeneralise) {
  const Tensor w = Ramp({5, 3});
  for (const int64_t n : Sizes()) {
    const int64_t b = (n % 3) + 1;
    const Tensor x = Ramp({b, n, 3});
    ExpectRight(linear(x.reshape({b * n, 3}), w).reshape({b, n, 5}) + Ramp({b, n, 5}));
  }
  EXPECT_EQ(metrics().compiles, 1);
}

TEST_F(CacheTest, EqualProgramsShareACompilation) {
  const Tensor a = "f32[1, 2]"_t, b = "f32[10, 30]"_t;
  EXPECT_THAT(rsub(a, b), Is("f32[9, 28]"));
  EXPECT_THAT(sub(b, a), Is("f32[9, 28]"));
  EXPECT_EQ(metrics().compiles, 1);
  EXPECT_THAT(rsub(a, b, 3), Is("f32[7, 24]"));
  EXPECT_THAT(sub(b, a, 2), Is("f32[8, 26]"));
  EXPECT_EQ(metrics().compiles, 2);
  EXPECT_THAT(a > b, Is("bool[0, 0]"));
  EXPECT_THAT(a < b, Is("bool[1, 1]"));
  EXPECT_EQ(metrics().compiles, 3);
  EXPECT_THAT(a.neg() * b, Is("f32[-10, -60]"));
  EXPECT_THAT(b * a.unsqueeze(0).t().t().squeeze(0).neg(), Is("f32[-10, -60]"));
  EXPECT_EQ(metrics().compiles, 4);
}

TEST_F(CacheTest, OtherDtypesWiringOrBroadcastingCompileAgain) {
  const Tensor a = "i32[7, 2]"_t, b = "i32[1, 5]"_t;
  EXPECT_THAT(a - b, Is("i32[6, -3]"));
  EXPECT_THAT(a - a, Is("i32[0, 0]"));
  EXPECT_THAT("u8[7, 2]"_t - "u8[1, 5]"_t, Is("u8[6, 253]"));
  EXPECT_THAT(a - "i32[1]"_t, Is("i32[6, 1]"));
  EXPECT_EQ(metrics().compiles, 4);
  EXPECT_THAT(b - a, Is("i32[-6, 3]"));
  EXPECT_THAT(b - "i32[2]"_t, Is("i32[-1, 3]"));
  EXPECT_EQ(metrics().compiles, 4);
}

TEST_F(CacheTest, EqualLayersCompileOneKernel) {
  Tensor x = Ramp({5, 8});
  for (int layer = 0; layer < 12; ++layer) x = softmax(matmul(x, Ramp({8, 8})), 0);
  sync();
  EXPECT_EQ(metrics().kernel_launches, 24);
  EXPECT_EQ(metrics().kernels_compiled, 2);
}

TEST_F(CacheTest, ARunningTotalOfSizesKeepsTheKey) {
  SymInt seen = 0;
  int64_t expected = 0;
  for (int64_t n = 1; n < 40; ++n) {
    const Tensor x = Ramp({n});
    seen += x.size(0);
    expected += n;
    EXPECT_EQ((x * 0 + seen).amax().item<int64_t>(), expected);
  }
  EXPECT_EQ(metrics().compiles, 1);
}

TEST_F(CacheTest, StateThatIsOnlySummarisedIsStored) {
  Tensor x = "i64[0, 1]"_t;
  for (int64_t step = 1; step < 30; ++step) {
    x = x + 1;
    EXPECT_EQ(x.sum().item<int64_t>(), (2 * step) + 1);
  }
  EXPECT_EQ(metrics().compiles, 1);
}

TEST_F(CacheTest, AHistoryOfStatesStopsCompiling) {
  std::vector<Tensor> history = {"i64[0, 1]"_t};
  for (int64_t step = 1; step < 30; ++step) {
    history.push_back(history.back() + 1);
    EXPECT_EQ(history.back().sum().item<int64_t>(), (2 * step) + 1);
  }
  EXPECT_LE(metrics().compiles, 3);
}

TEST_F(CacheTest, ConsumingAStreamKeepsTheKey) {
  Tensor rest = arange(100);
  sync();
  reset_metrics();
  for (int64_t step = 1; step < 50; ++step) {
    rest = rest.narrow(0, 2, 100 - (2 * step));
    EXPECT_EQ(rest.amin().item<int64_t>(), 2 * step);
  }
  EXPECT_EQ(metrics().compiles, 1);
}

// Whether it was found by its key. Each spelling is another key for one and the same code.
bool IsKnown(int spelling, int length) {
  Tensor x = Ramp({2, 2});
  for (int bit = 0; bit < 12; ++bit) x = x.flip(spelling >> bit & 1).flip(spelling >> bit & 1);
  // No stretch of these comes three times in a row, so they are no loop to cut.
  for (int i = 0; i < length; ++i) x = std::popcount<unsigned>(i) % 2 == 0 ? -x : abs(x);
  return explain([&] { x.const_data_ptr(); }).find("compiled") == std::string::npos;
}

TEST_F(CacheTest, PastEitherLimitTheGraphsUnusedLongestAreDropped) {
  for (const auto& [count, length] : {std::pair(2100, 1), std::pair(150, 4000)}) {
    lazy::ClearGraphCache();
    for (int spelling = 0; spelling < count; ++spelling) {
      ASSERT_FALSE(IsKnown(spelling, length));
      ASSERT_TRUE(spelling % 16 != 0 || IsKnown(0, length));
    }
    EXPECT_TRUE(IsKnown(count - 1, length));
    EXPECT_FALSE(IsKnown(1, length));
  }
}

TEST_F(CacheTest, ACostlyLiveTensorIsKeptAndACheapOneIsNot) {
  const Tensor x = Ramp({3, 3});
  const Tensor costly = matmul(x, x) + 1, cheap = x * 2;
  (costly + cheap).sum().item();
  EXPECT_THAT(dump_ir(costly), Not(testing::HasSubstr("matmul")));
  EXPECT_THAT(dump_ir(cheap), testing::HasSubstr("aten::mul"));
}

}  // namespace
}  // namespace tenuto::test
