#include "symint/rules.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "symint/expr.h"
#include "symint/parse.h"
#include "symint/rewrite.h"
#include "tests/symint/oracle.h"

namespace tenuto::symint {
namespace {

// i0, i1 and i2 run over s0, s1 and s2, and i3 over 4.
std::vector<Expr> Extents() { return {Expr::Size(0), Expr::Size(1), Expr::Size(2), 4}; }

Expr Simplify(std::string_view text) { return Substitute(Parse(text, Extents()), {}); }

Expr Verbatim(std::string_view text) { return ParsePrefix(text, Extents(), Parsing::kVerbatim); }

struct Example {
  std::string_view rule;  // its pattern and its result
  std::string_view before, after;
};

constexpr Example kExamples[] = {
    {"x / d -> (-x) / (-d)", "n0 / -3", "(-n0) / 3"},
    {"x % d -> -((-x) % (-d))", "n0 % (-1 - s0)", "-((-n0) % (s0 + 1))"},
    {"(q*d + r) / d -> q", "(i0*s1 + i1) / s1", "i0"},
    {"(q*d + r) / d -> q", "((i0*s1 + i1)*s2 + i2) / s2", "i0*s1 + i1"},
    {"(q*d + r) / d -> q", "(i0*s1 + s1 - 1 - i1) / s1", "i0"},
    {"(q*d + r) / d -> q", "(5*i3) / 4", "i3"},
    {"(q*d + r) / d -> q", "0 / (s0 + 1)", "0"},
    {"(q*d + r) % d -> r", "(i0*s1 + i1) % s1", "i1"},
    {"(q*d + r) % d -> r", "(4*n0 + 5) % 4", "1"},
    {"(q*d + r) % d -> r", "(6*n0) % 3", "0"},
    {"(q*d + r) % d -> r", "n0 % 1", "0"},
    {"(q*d + r) % d -> r", "((s0 + 1)*n0) % (s0 + 1)", "0"},
    {"(q*d + x) / d -> q + x / d", "(6*s0 + n0 + 7) / 3", "2*s0 + (n0 + 1) / 3 + 2"},
    {"(q*d + x) / d -> q + x / d", "(2*n0 + 1) / (2*n0 + 1)", "1"},
    {"(q*d + x) % d -> x % d", "(i1*s1 + n0) % s1", "n0 % s1"},
    {"x % d -> r % d", "min(4*s0 + 1, 8*n0 + 5) % 4", "1"},
    {"(a*x + r) / (a*d) -> x / d", "(4*n0 + i3) / 12", "n0 / 3"},
    {"(a*x + r) / (a*d) -> x / d", "(n0*s1 + i1) / (3*s1)", "n0 / 3"},
    {"(a*x + r) % (a*d) -> a*(x % d) + r", "(4*n0 + i3) % 12", "4*(n0 % 3) + i3"},
    {"(a*x + r) % (a*d) -> a*(x % d) + r", "(6*n0 + 5) % 4", "2*((3*n0) % 2) + 1"},
    {"(x / a + y) / d -> (x + a*y) / (a*d)", "(n0 / 2 + 1) / 3", "(n0 + 2) / 6"},
    {"(x % (a*d)) / d -> (x / d) % a", "(n0 % 12) / 4", "(n0 / 4) % 3"},
    {"(q*(x % (a*d)) + y) % d -> (q*x + y) % d", "(3*(n0 % 12) + s0) % 4", "(3*n0 + s0) % 4"},
    {"min(x, y) -> x", "min(i0, s0)", "i0"},
    {"min(x, y) -> x", "min(max(-s0, 0), 1)", "0"},
    {"max(x, y) -> x", "max(s0 + s1, s0)", "s0 + s1"},
    {"min(min(x, a), y) -> min(x, y)", "min(min(n0, 5), 3)", "min(n0, 3)"},
    {"max(max(x, a), y) -> max(x, y)", "max(max(n0, s0), s0 + 1)", "max(n0, s0 + 1)"},
    {"x % d -> x - d*(x / d)", "s0*(n0 % 4) + 4*s0*(n0 / 4)", "s0*n0"},
    {"x % d -> x - d*(x / d)", "(n0 / 2) % 3 + 3*(n0 / 6)", "n0 / 2"},
    {"d*(x / d) -> x - x % d", "4*((n0 % 12 + s0) / 4) + (n0 + s0) % 4", "n0 % 12 + s0"},
    {"a*(y % d) + x % a -> (a*y + x % a) % (a*d)", "4*((n0 / 4) % 3) + n0 % 4", "n0 % 12"},
};

TEST(RulesTest, EachIsAnIdentityWhereItsConditionHolds) {
  std::mt19937_64 random(1);
  for (const RuleText& rule : ListRules()) {
    int tried = 0;
    for (int trial = 0; trial < 30000; ++trial) {
      Values values;
      for (const char* letter : {"a", "d", "q", "r", "x", "y"}) {
        values[letter] = Uniform(random, -9, 9);
      }
      if (!ConditionHolds(rule.condition, values)) continue;
      ++tried;
      const std::optional<int64_t> expected = Evaluate(rule.pattern, values);
      ASSERT_TRUE(expected.has_value()) << rule.pattern;
      ASSERT_EQ(Evaluate(rule.result, values), expected)
          << rule.pattern << " at " << ::testing::PrintToString(values);
    }
    EXPECT_GT(tried, 100) << rule.pattern;
  }
}

TEST(RulesTest, EachHasAnExample) {
  for (const RuleText& rule : ListRules()) {
    const std::string name = absl::StrCat(rule.pattern, " -> ", rule.result);
    EXPECT_NE(std::ranges::find(kExamples, name, &Example::rule), std::end(kExamples)) << name;
  }
}

TEST(RulesTest, EachExampleFiresAndKeepsItsValue) {
  std::mt19937_64 random(2);
  for (const Example& example : kExamples) {
    EXPECT_EQ(Simplify(example.before), Verbatim(example.after)) << example.before;
    for (int trial = 0; trial < 200; ++trial) {
      Values values = {{"n0", Uniform(random, -30, 30)}, {"i3", Uniform(random, 0, 3)}};
      for (int id = 0; id < 3; ++id) {
        const int64_t size = values[absl::StrCat("s", id)] = Uniform(random, 1, 6);
        values[absl::StrCat("i", id)] = Uniform(random, 0, size - 1);
      }
      ASSERT_EQ(Evaluate(example.after, values), Evaluate(example.before, values))
          << example.before;
    }
  }
}

TEST(RulesTest, NothingFoldsWhereTheDivisorMayBeZero) {
  for (const char* text : {"0 % s0", "0 / s0", "s0 % s0", "s0 / s0", "(s0*s1) % s0", "(s0*s1) / s0",
                           "(i0*s1) / s1", "s1*(s0 / s1) + s0 % s1", "(2*s0) / (2*s1)"}) {
    EXPECT_EQ(Simplify(text), Verbatim(text));
  }
}

TEST(RulesTest, NothingFoldsWithoutItsCondition) {
  for (const char* text :
       {"(i1 + 1) / s1", "(i1 + 1) % s1", "i0 % s1", "n0 / 4", "(n0 % 6) % 4", "(n0 % 6) / 4",
        "(4*n0 + s0) / 12", "min(s0, 1)", "max(n0, 0)", "min(s0, s0*s1)", "4*(n0 / 4) + s0 % 4"}) {
    EXPECT_EQ(Simplify(text), Verbatim(text));
  }
}

TEST(RulesTest, APositiveDivisorAllowsTheRest) {
  const Expr x = Expr::Size(0);
  const Expr y = Expr::Size(1);
  EXPECT_EQ(Mod(0, x, Divisors::kPositive), 0);
  EXPECT_EQ(Mod(x * y, x, Divisors::kPositive), 0);
  EXPECT_EQ(FloorDiv(x, x, Divisors::kPositive), 1);
  EXPECT_EQ(Substitute(Parse("s1*(s0 / s1) + s0 % s1"), {}, Divisors::kPositive), x);
}

}  // namespace
}  // namespace tenuto::symint
