// Corners of fusion that random programs seldom reach.

#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

using FusionCornerTest = EngineTest;
TENUTO_ON_EVERY_ENGINE(FusionCornerTest);

TEST_P(FusionCornerTest, AFailedOpIsReportedThoughItBroadcastsToNothing) {
  EXPECT_FAILS(Evaluate(floor_divide("i32(1)"_t, "i32(0)"_t) + "i32[]"_t), "floor_divide",
               "by zero");
  EXPECT_FAILS(Evaluate(floor_divide("i32[1]"_t, "i32[0]"_t) + "i32[]"_t), "floor_divide",
               "by zero");
  const Tensor x = "i32[1, 2]"_t;
  x.slice(0, 2).copy_(floor_divide("i32(1)"_t, "i32(0)"_t));
  EXPECT_FAILS(Evaluate(x), "floor_divide", "by zero");
}

TEST_P(FusionCornerTest, TakesTheSignOfAHalfFromADouble) {
  const Tensor x = "f64(-100)"_t;
  EXPECT_THAT(x.to(kFloat16).tanh(), Is("f16(-1)"));
  EXPECT_THAT(x.to(kFloat32).erf().to(kFloat16), Is("f16(-1)"));
  EXPECT_THAT(copysign("f16(3)"_t, x.to(kFloat16)), Is("f16(-3)"));
  EXPECT_THAT("f16[-60, -40]"_t.sum().erf(), Is("f16(-1)"));
}

TEST_P(FusionCornerTest, MultipliesAViewOfAViewThatIsStoredLater) {
  const SymInt count = nonzero("bool[1, 0, 1]"_t).size(0);
  const Tensor twos = "f32(2)"_t.expand({count, 3});
  const Tensor product = matmul(twos.t().reshape({count, 3}), "f32[[1], [10], [100]]"_t);
  EXPECT_THAT(product + argsort(twos), Is("f32[[222, 223, 224], [222, 223, 224]]"));
}

TEST_P(FusionCornerTest, AWriteThroughAViewOfUnknownSizeArrives) {
  const Tensor x = "i32[[1, 2], [3, 4]]"_t;
  const Tensor columns = x.narrow(1, 0, nonzero("bool[1, 0, 1]"_t).size(0));
  columns.reshape({-1}).add_(100);
  columns.contiguous().add_(100);
  columns.view({-1}).add_(10);
  EXPECT_THAT(x, Is("i32[[211, 212], [213, 214]]"));
}

TEST_P(FusionCornerTest, AReshapeStaysAViewOnceItsCountIsComputed) {
  const Tensor x = nonzero("bool[[0, 1], [1, 1]]"_t);
  const Tensor turned = x.t(), rows = x.narrow(0, 0, x.size(0));
  const SymInt count = x.size(0);
  sync();
  turned.t().reshape({2, count}).add_(1);
  rows.flatten().add_(10);
  x.t().reshape({2, 1, count}).add_(100);
  x.view({-1}).view({count, 2}).t().t().contiguous().add_(1000);
  EXPECT_THAT(x, Is("i64[[1111, 1112], [1112, 1111], [1112, 1112]]"));
}

TEST_P(FusionCornerTest, ReadsThroughALongChainOfDataDependentViews) {
  Tensor x = masked_select("i32[1, 2, 3]"_t, "bool[1, 0, 1]"_t);
  for (int i = 0; i < 20001; ++i) x = x.flip(0);
  EXPECT_THAT(x, Is("i32[3, 1]"));
}

// Each shuffle would double the length of the index. Four of them restore the order.
TEST_P(FusionCornerTest, CompilesAChainOfShuffles) {
  Tensor moved = "i32[[1, 2, 3], [4, 5, 6]]"_t;
  Tensor added = moved;
  for (int i = 0; i < 41; ++i) {
    moved = moved.t().reshape({2, 3});
    added = added.t().reshape({2, 3}) + 1;
  }
  EXPECT_THAT(moved, Is("i32[[1, 4, 2], [5, 3, 6]]"));
  EXPECT_THAT(added, Is("i32[[42, 45, 43], [46, 44, 47]]"));
}

}  // namespace
}  // namespace tenuto::test
