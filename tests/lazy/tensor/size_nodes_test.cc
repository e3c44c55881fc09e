#include <cstdint>
#include <limits>
#include <sstream>
#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

using testing::HasSubstr;

class SizeNodesTest : public testing::Test {
 protected:
  void SetUp() override { reset_metrics(); }

  const Tensor x_ = "f32[0, 3, 0, 5, 7, 0, 2]"_t;  // four are not zero
};

TEST_F(SizeNodesTest, TheSimplifierResolvesACountWithoutRunning) {
  const SymInt n = nonzero(x_).size(0);
  EXPECT_TRUE(n.is_symbolic());
  EXPECT_EQ(static_cast<int64_t>((n + 3) - n), 3);
  EXPECT_EQ(static_cast<int64_t>((6 * n) % 3), 0);
  EXPECT_EQ(static_cast<int64_t>((4 * n + 5) % 4), 1);
  EXPECT_EQ(static_cast<int64_t>((2 * n) / 2 - n), 0);
  EXPECT_FALSE(n > n + 4);
  EXPECT_TRUE(n >= 0);
  EXPECT_EQ(metrics().executions, 0);
}

TEST_F(SizeNodesTest, EachKindShowsInDumpsAndHasACounter) {
  const SymInt n = nonzero(x_).size(0);
  const Tensor y = ones({((n + 3) * 5 - 1) / 2 % 7});
  const std::string text = dump_ir(y);
  for (const char* kind : {"size", "size_add", "size_sub", "size_mul", "size_div", "size_mod"}) {
    EXPECT_THAT(text, HasSubstr(std::string("aten::") + kind + "("));
    EXPECT_EQ(metrics().counter(std::string("aten::") + kind), 1) << kind;
  }
  EXPECT_EQ(metrics().executions, 0);
  EXPECT_THAT(y, Is("f32[1, 1, 1]"));
}

TEST_F(SizeNodesTest, KnownSizesAreNodesToo) {
  EXPECT_THAT(dump_ir(arange(x_.size(0) - 1)),
              AllOf(HasSubstr("aten::size("), HasSubstr("aten::size_sub(")));
}

TEST_F(SizeNodesTest, ExpandAndReshapeTakeACount) {
  const Tensor found = nonzero(x_);
  const SymInt n = found.size(0);
  const Tensor expanded = "i32[9]"_t.expand({n - 1}), row = found.reshape({1, n});
  const Tensor doubled = cat({found, found}).reshape({n, 2});
  EXPECT_EQ(metrics().executions, 0);
  EXPECT_THAT(expanded, Is("i32[9, 9, 9]"));
  EXPECT_THAT(row, Is("i64[[1, 3, 4, 6]]"));
  EXPECT_THAT(doubled, Is("i64[[1, 3], [4, 6], [1, 3], [4, 6]]"));
}

TEST_F(SizeNodesTest, AnIntegerRunsOnlyTheCountItNeeds) {
  const Tensor picked = exp(x_[x_ > 2]);
  const SymInt other = nonzero(x_ < 1).size(0);
  const SymInt n = picked.size(0) + other - other;
  EXPECT_EQ(static_cast<int64_t>(n), 3);
  EXPECT_EQ(metrics().executions, 1);
  EXPECT_TRUE(other.is_symbolic());
  EXPECT_THAT(dump_ir(picked), HasSubstr("aten::exp"));
  EXPECT_THAT(picked.sizes(), testing::ElementsAre(3));
  EXPECT_EQ(metrics().executions, 1);
}

TEST_F(SizeNodesTest, ACountOfOneBroadcasts) {
  for (const double threshold : {6.0, 2.0}) {
    EXPECT_THAT(x_[x_ > threshold] + "f32[10, 20, 30]"_t,
                Is(threshold == 6 ? "f32[17, 27, 37]" : "f32[13, 25, 37]"));
  }
  EXPECT_THAT(x_[x_ > 6] * x_[x_ > 4], Is("f32[35, 49]"));
}

TEST_F(SizeNodesTest, ACheckOnACountThrowsAtTheRead) {
  const Tensor sum = x_[x_ > 4] + "f32[10, 20, 30]"_t;
  EXPECT_FAILS(Evaluate(sum), "add", "2 and 3");
  const Tensor negative = ones({nonzero(x_).size(0) - 5});
  EXPECT_FAILS(Evaluate(negative), "ones", "-1 is negative");
  EXPECT_FAILS(x_[x_ > 9][0].item(), "select", "index 0 is out of range");
}

TEST_F(SizeNodesTest, ACountThatMayBeZeroDoesNotCancel) {
  const SymInt none = nonzero(x_ > 9).size(0);
  EXPECT_THROW(static_cast<void>(static_cast<int64_t>(none / none)), ZeroDivisionError);
  EXPECT_THROW(static_cast<void>(static_cast<int64_t>(none % none)), ZeroDivisionError);
}

TEST_F(SizeNodesTest, DivisionRoundsDownWhateverTheSigns) {
  const SymInt n = nonzero(x_).size(0);
  EXPECT_THAT(full({1}, (n - 11) / 2), Is("i64[-4]"));
  EXPECT_THAT(full({1}, (n + 3) / -2), Is("i64[-4]"));
  EXPECT_THAT(full({1}, (n + 3) % -2), Is("i64[-1]"));
}

TEST_F(SizeNodesTest, OverflowAndDivisionByZeroNameTheOp) {
  EXPECT_FAILS(x_.size(0) * std::numeric_limits<int64_t>::max(), "size_mul", "overflow");
  EXPECT_FAILS(x_.size(0) / 0, "size_div", "by zero");
}

TEST_F(SizeNodesTest, PrintingRunsNothing) {
  std::ostringstream out;
  out << x_.size(0) << " " << nonzero(x_).size(0) + 3;
  EXPECT_THAT(out.str(), testing::MatchesRegex("7 u[0-9]+ \\+ 3"));
  EXPECT_EQ(metrics().executions, 0);
}

TEST_F(SizeNodesTest, ALongTotalOfCountsIsRight) {
  SymInt total = 0;
  for (int i = 0; i < 600; ++i) total += nonzero(x_).size(0);
  EXPECT_EQ(static_cast<int64_t>(total), 2400);
}

}  // namespace
}  // namespace tenuto::test
