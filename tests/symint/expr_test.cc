#include "symint/expr.h"

#include <cstdint>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "symint/compare.h"
#include "symint/parse.h"
#include "symint/rewrite.h"
#include "tenuto/error.h"

namespace tenuto::symint {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class ExprTest : public ::testing::Test {
 protected:
  const Expr s0 = Expr::Size(0), s1 = Expr::Size(1), s2 = Expr::Size(2), n0 = Expr::Integer(0);
  const Expr i0 = Expr::Index(0, s0), i1 = Expr::Index(1, s1), i2 = Expr::Index(2, s2);
};

TEST_F(ExprTest, FoldsConstantsWithoutInterning) {
  const int64_t before = InternedCount();
  const Expr folded = Max(FloorDiv(Expr(-7), 2) * Mod(Expr(-7), 2), -9) + Mod(Expr(7), -2);
  EXPECT_EQ(folded, -5);
  EXPECT_EQ(InternedCount(), before);
}

TEST_F(ExprTest, HoldsEveryInt64) {
  for (const int64_t value : {INT64_MIN, (INT64_MIN / 2) - 1, INT64_MIN / 2, INT64_MAX / 2,
                              (INT64_MAX / 2) + 1, INT64_MAX}) {
    const Expr e = value;
    EXPECT_TRUE(e.is_constant());
    EXPECT_EQ(e.constant(), value);
    EXPECT_EQ((e + s0) - s0, e);
    EXPECT_EQ(Parse(((e * s0) + e).ToString()), (e * s0) + e);
  }
}

TEST_F(ExprTest, OverflowThrows) {
  EXPECT_THAT([] { return Expr(INT64_MAX) + 1; }, ThrowsMessage<Error>(HasSubstr("overflows")));
  EXPECT_THROW(Expr(INT64_MIN) - 1, Error);
  EXPECT_THROW(-Expr(INT64_MIN), Error);
  EXPECT_THROW((s0 * INT64_MAX) * 2, Error);
  EXPECT_THROW(FloorDiv(INT64_MIN, -1), Error);
  EXPECT_EQ(Mod(INT64_MIN, -1), 0);
}

TEST_F(ExprTest, DivisionByTheConstantZeroThrows) {
  EXPECT_THROW(FloorDiv(s0, 0), ZeroDivisionError);
  EXPECT_THROW(Mod(0, s0 - s0), ZeroDivisionError);
}

TEST_F(ExprTest, EqualPolynomialsAreOneWord) {
  EXPECT_EQ((s0 + 3) - s0, 3);
  EXPECT_EQ((s0 + s1) * (s0 - s1), (s0 * s0) - (s1 * s1));
  EXPECT_EQ(s2 * s1 * s0, s0 * (s2 * s1));
  EXPECT_EQ(Min(s0, s1), Min(s1, s0));
  EXPECT_NE(Expr::Size(0), Expr::Count(0));
  EXPECT_NE(Expr::Index(0, s0), Expr::Index(0, s1));
  EXPECT_EQ(Expr::Index(0, 1), 0);
}

TEST_F(ExprTest, ShowsItsParts) {
  const Expr e = s1 - (3 * s0 * s0) + 7;
  const std::vector<Term> terms = e.terms();
  ASSERT_EQ(terms.size(), 2);
  EXPECT_EQ(terms[0].coefficient, -3);
  EXPECT_EQ(terms[0].factors, (std::vector{s0, s0}));
  EXPECT_EQ(terms[1].factors, std::vector{s1});
  EXPECT_EQ(e.constant(), 7);
  EXPECT_FALSE(e.is_atom());
  EXPECT_THROW(e.kind(), Error);
  EXPECT_EQ(Mod(s0, s1).rhs(), s1);
  EXPECT_EQ(i1.lhs(), s1);
}

TEST_F(ExprTest, OrdersSymbolsByKindThenId) {
  EXPECT_TRUE(StructurallyLess(Expr::Size(9), Expr::Size(10)));
  EXPECT_TRUE(StructurallyLess(Expr::Size(10), Expr::Count(0)));
  EXPECT_FALSE(StructurallyLess(s0, s0));
}

TEST_F(ExprTest, DividesPolynomialsExactly) {
  EXPECT_EQ(ExactQuotient((2 * s0 * s1) + (4 * s1), 2 * s1), s0 + 2);
  EXPECT_EQ(ExactQuotient((s0 * s0) - 1, s0 + 1), s0 - 1);
  EXPECT_EQ(ExactQuotient(s0 + 1, s0), std::nullopt);
  EXPECT_EQ(ExactQuotient(3 * s0, 2), std::nullopt);
  EXPECT_EQ(ExactQuotient(0, 0), std::nullopt);
}

TEST_F(ExprTest, Prints) {
  EXPECT_EQ(((4 * s0) + Min(3, s1) - FloorDiv(i0 + 1, s2)).ToString(),
            "4*s0 - (i0 + 1) / s2 + min(s1, 3)");
  EXPECT_EQ((-FloorDiv(s0, 2) - 1).ToString(), "-(s0 / 2) - 1");
  EXPECT_EQ((2 * Mod(FloorDiv(s0, s1), s1 * s2)).ToString(), "2*((s0 / s1) % (s1*s2))");
}

TEST_F(ExprTest, ParseErrorsGiveTheColumn) {
  const auto fails_with = [](const char* cause) { return ThrowsMessage<Error>(HasSubstr(cause)); };
  EXPECT_THAT([] { Parse("s0 + "); }, fails_with("column 6: expected a number"));
  EXPECT_THAT([] { Parse("min(s0 s1)"); }, fails_with("column 8: expected ','"));
  EXPECT_THAT([] { Parse("s0 s1"); }, fails_with("column 4: expected an operator"));
  EXPECT_THAT([] { Parse("1 + i0"); }, fails_with("column 5: there is no index i0"));
  EXPECT_THAT([] { Parse("9223372036854775808"); }, fails_with("column 1: the number overflows"));
  EXPECT_THAT([] { Parse(std::string(100000, '(')); }, fails_with("nested too deeply"));
}

TEST_F(ExprTest, ComparesByRange) {
  EXPECT_EQ(Less(s0 + 4, s0), Truth::kFalse);
  EXPECT_EQ(LessEqual(0, s0 * s1), Truth::kTrue);
  EXPECT_EQ(Less(0, s0), Truth::kUnknown);
  EXPECT_EQ(LessEqual(0, n0), Truth::kUnknown);
  EXPECT_EQ(LessEqual(s0, s0 * s1), Truth::kUnknown);
  EXPECT_EQ(Equal(s0, s1), Truth::kUnknown);
  EXPECT_EQ(Equal(s0 + 1, 0), Truth::kFalse);
  EXPECT_EQ(Equal(2 * s0, (2 * s1) + 1), Truth::kFalse);
}

TEST_F(ExprTest, ComparesBySymbolicBounds) {
  EXPECT_EQ(Less(i1 + n0, n0), Truth::kFalse);
  EXPECT_EQ(Less(i1, s1 + 4), Truth::kTrue);
  EXPECT_EQ(Less(s1 - 1 - i1, 0), Truth::kFalse);
  EXPECT_EQ(Less(i1 + 1, s1), Truth::kUnknown);
  EXPECT_EQ(Less((((i0 * s1) + i1) * s2) + i2, s0 * s1 * s2), Truth::kTrue);
  EXPECT_EQ(LessEqual(Min(s0, s1), Max(s0, n0)), Truth::kTrue);
  EXPECT_EQ(LessEqual(FloorDiv(s0, 2), s0), Truth::kTrue);
  EXPECT_EQ(Less(Mod(n0, s0 + 1), s0 + 1), Truth::kTrue);
  EXPECT_EQ(Less(Mod(n0, s0), s0), Truth::kUnknown);

  const Expr flat = Expr::Index(3, s0 * s2);
  EXPECT_EQ(Less(FloorDiv(flat, s2), s0), Truth::kTrue);
  EXPECT_EQ(Less(Mod(flat, s2), s2), Truth::kTrue);
  EXPECT_EQ(Less((FloorDiv(flat, s2) * s1) + i1, s0 * s1), Truth::kTrue);
}

TEST_F(ExprTest, ASliceReadsWithinItsOperand) {
  const Expr start = Min(Max(n0, 0), s0);
  const Expr end = Min(Max(Expr::Integer(1), 0), s0);
  EXPECT_EQ(Less(start + Expr::Index(0, Max(end - start, 0)), s0), Truth::kTrue);
  EXPECT_EQ(Less(2 * Expr::Index(0, FloorDiv(s0 + 1, 2)), s0), Truth::kTrue);
}

TEST_F(ExprTest, AProofNeverOverflows) {
  EXPECT_EQ(Less(INT64_MIN, s0), Truth::kTrue);
  EXPECT_EQ(LessEqual(n0, INT64_MAX), Truth::kTrue);
  EXPECT_EQ(Less(n0 * INT64_MAX, n0 * INT64_MIN), Truth::kUnknown);
  EXPECT_EQ(Equal(n0 + INT64_MAX, s0 + INT64_MIN), Truth::kUnknown);
  EXPECT_EQ(Min(Max(s0, 0), INT64_MAX), s0);
  EXPECT_EQ(Max(s0, INT64_MIN), s0);
  EXPECT_TRUE(FloorDiv(n0, INT64_MIN).is(AtomKind::kFloorDiv));
  EXPECT_TRUE(FloorDiv(FloorDiv(n0, INT64_MAX), 2).is(AtomKind::kFloorDiv));
}

TEST_F(ExprTest, RefusesWhatIsTooDeepAndFreesTheRest) {
  const int64_t before = InternedCount();
  {
    Expr e = n0;
    for (int depth = 1; depth < kMaxDepth; ++depth) e = Mod(e + s1, s0);
    EXPECT_THAT([&] { return Mod(e + s1, s0); }, ThrowsMessage<Error>(HasSubstr("1024 deep")));
    EXPECT_EQ(Substitute(e, {{n0, 0}, {s1, 1}, {s0, 5000}}), kMaxDepth - 1);
    const std::string text = e.ToString();
    std::string_view rest = text;
    EXPECT_EQ(ParsePrefix(rest, {}, Parsing::kVerbatim), e);
  }
  EXPECT_EQ(InternedCount(), before);
}

// Written out, each step doubles them.
TEST_F(ExprTest, TwoSizesThatFeedEachOtherStayRight) {
  Expr a = s0, b = s1;
  int64_t x = 40, y = 5;
  for (int step = 0; step < 400; ++step) {
    b = Mod((std::exchange(a, FloorDiv(a + b, 3) + 1) * 2) + b, 7);
    y = ((std::exchange(x, ((x + y) / 3) + 1) * 2) + y) % 7;
  }
  EXPECT_EQ(Substitute((10 * a) + b, {{s0, 40}, {s1, 5}}), (10 * x) + y);
}

TEST_F(ExprTest, RefusesWhatIsTooLarge) {
  const auto multiply_out = [](auto factor) {
    Expr product = 1;
    for (int i = 0; i < 1000; ++i) product = product * factor(i);
  };
  EXPECT_THAT([&] { multiply_out([](int i) { return Expr::Size(i) + 1; }); },
              ThrowsMessage<Error>(HasSubstr("4096 terms")));
  EXPECT_THROW(multiply_out([&](int) { return s0; }), Error);
}

TEST_F(ExprTest, SharedSubexpressionsCostOnce) {
  Expr e = n0;
  for (int i = 0; i < 60; ++i) e = Min(e + s0, s1 - e);
  int atoms = 0;
  ForEachAtom(e, [&](const Expr&) { ++atoms; });
  EXPECT_EQ(atoms, 63);
  EXPECT_EQ(Substitute(e, {{n0, 0}, {s0, 0}, {s1, 0}}), 0);
  EXPECT_THROW(e.ToString(), Error);
}

TEST_F(ExprTest, ThreadsAgreeAndTheTableEmptiesAgain) {
  const auto build = [](int k) { return Mod((Expr::Count(k % 5) * 3) + (k % 7), Expr::Count(9)); };
  const int64_t before = InternedCount();
  {
    std::vector<Expr> results(4);
    std::vector<std::thread> threads;
    threads.reserve(std::size(results));
    for (Expr& result : results) {
      threads.emplace_back([&] {
        for (int k = 0; k <= 5000; ++k) result = build(k);
      });
    }
    for (std::thread& thread : threads) thread.join();
    EXPECT_THAT(results, ::testing::Each(build(5000)));
    EXPECT_GT(InternedCount(), before);
  }
  EXPECT_EQ(InternedCount(), before);
}

}  // namespace
}  // namespace tenuto::symint
