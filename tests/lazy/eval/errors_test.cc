#include <cstdint>
#include <thread>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

constexpr int64_t kHuge = int64_t{1} << 24;

TEST(ErrorsTest, AShapeErrorIsThrownAtTheCall) {
  const Tensor a = ones({2, 3});
  EXPECT_FAILS(a + ones({4}), "add", "3 and 4");
  EXPECT_FAILS(matmul(a, a), "matmul", "3 columns meet 2 rows");
  EXPECT_FAILS(a.reshape({4, 2}), "reshape", "input of size 6");
  EXPECT_FAILS(a.size(2), "size", "dimension 2 is out of range");
  EXPECT_FAILS(a.item(), "item", "6 elements");
  EXPECT_FAILS(a + Tensor(), "add", "undefined");
  EXPECT_FAILS(a.const_data_ptr<int>(), "const_data_ptr", "float32");
  EXPECT_THAT(a.sum(), Is("f32(6)"));
}

TEST(ErrorsTest, SizesPastTheLimitsAreRefusedAtOnce) {
  EXPECT_FAILS(zeros({kHuge, kHuge, kHuge}), "zeros", "overflows");
  EXPECT_FAILS(zeros({0, kHuge * kHuge, kHuge * kHuge}), "zeros", "overflows");
  EXPECT_FAILS(ones({kHuge * kHuge, 1}) * ones({kHuge}), "mul", "overflows");
  EXPECT_FAILS(zeros(std::vector<int64_t>(17, 1)), "zeros", "at most 16 dimensions");
}

TEST(ErrorsTest, MemoryThatRunsOutNamesTheOpAndSparesTheRest) {
  const Tensor small = ones({3}) * 2;
  {
    const Tensor huge = zeros({kHuge, kHuge});
    EXPECT_THROW(huge.const_data_ptr(), OutOfMemoryError);
    EXPECT_FAILS(huge.const_data_ptr(), "zeros", "memory");
    EXPECT_FAILS(sync(), "zeros", "memory");
    EXPECT_NO_THROW(sync());
  }
  EXPECT_THAT(small, Is("f32[2, 2, 2]"));
}

TEST(ErrorsTest, AFaultStaysWithWhatDependsOnIt) {
  const Tensor a = "i32[6, 7]"_t, b = "i32[2, 0]"_t;
  const Tensor good = a * b, bad = floor_divide(a, b), after = bad + good;
  EXPECT_THROW(sync(), ZeroDivisionError);
  EXPECT_THAT(good, Is("i32[12, 0]"));
  EXPECT_FAILS(Evaluate(after), "floor_divide", "by zero");
  EXPECT_FAILS(Evaluate(bad * 2), "floor_divide", "by zero");
  EXPECT_THAT(floor_divide(a, a), Is("i32[1, 1]"));
  bad.fill_(3);
  EXPECT_THAT(bad, Is("i32[3, 3]"));
}

TEST(ErrorsTest, AFaultIsFoundEvenWhereItsElementIsNotUsed) {
  const Tensor a = "i32[6, 7]"_t;
  EXPECT_FAILS(Evaluate((a % "i32[2, 0]"_t)[0] + 1), "remainder", "by zero");
}

TEST(ErrorsTest, AnUpdateInPlaceSurvivesAFaultInTheSameGraph) {
  const Tensor cache = "f32[1, 2, 3]"_t;
  cache[1] = 9;
  EXPECT_FAILS(Evaluate(cache.index_select(0, "i64[3]"_t)), "index_select",
               "index 3 is out of bounds for dimension 0 with size 3");
  EXPECT_THAT(cache, Is("f32[1, 9, 3]"));
}

TEST(ErrorsTest, AnUpdateInPlaceSurvivesAFailedCheckInTheSameGraph) {
  const Tensor cache = "f32[1, 2, 3]"_t;
  cache[1].add_(7);
  EXPECT_FAILS(Evaluate(cache[cache > 2] + cache), "add", "2 and 3");
  EXPECT_THAT(cache, Is("f32[1, 9, 3]"));
}

TEST(ErrorsTest, ThreadsShareTensorsAndKeepTheirOwnErrors) {
  const Tensor shared = arange(100) * 2;
  std::vector<std::thread> threads(4);
  for (int64_t id = 0; id < 4; ++id) {
    threads[id] = std::thread([&shared, id] {
      for (int64_t n = 1; n <= 100; ++n) {
        EXPECT_EQ((shared.narrow(0, 0, n) + id).sum().item<int64_t>(), n * (n - 1 + id));
        EXPECT_THROW((shared % 0).sum().item(), ZeroDivisionError);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace
}  // namespace tenuto::test
