// Random expressions, simplified, against the direct evaluation of their text.

#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "symint/compare.h"
#include "symint/expr.h"
#include "symint/memo.h"
#include "symint/parse.h"
#include "symint/rewrite.h"
#include "symint/tape.h"
#include "tenuto/error.h"
#include "tests/symint/oracle.h"

namespace tenuto::symint {
namespace {

constexpr int kExpressions = 3000;
constexpr int kAssignments = 16;
constexpr std::string_view kExtents[] = {"s0", "s0*s1", "4", "s1 + s2 - 1"};

class PropertyTest : public ::testing::Test {
 protected:
  PropertyTest() {
    for (const std::string_view extent : kExtents) extents.push_back(Parse(extent));
  }

  template <size_t N>
  std::string_view Pick(const std::string_view (&choices)[N]) {
    return choices[Uniform(random, 0, N - 1)];
  }

  std::string Leaf() {
    if (Uniform(random, 0, 2) == 0) return absl::StrCat("(", Uniform(random, -3, 8), ")");
    return std::string(Pick({"s0", "s1", "s2", "n0", "i0", "i1", "i2", "i3"}));
  }

  // Most divisors are like dimensions, since those are the ones that rules act on.
  std::string Text(int depth, Divisors divisors = Divisors::kMayBeZero) {
    if (depth == 0 || Uniform(random, 0, 7) == 0) return Leaf();
    const std::string_view op = Pick({"+", "+", "-", "*", "*", "/", "/", "%", "%", "min", "max"});
    const std::string a = Text(depth - 1, divisors);
    std::string b = Text(depth - 1, divisors);
    const bool divides = op == "/" || op == "%";
    if ((divides && divisors == Divisors::kPositive) ||
        ((divides || op == "*") && Uniform(random, 0, 3) != 0)) {
      b = Pick({"2", "3", "4", "6", "12", "s0", "s1", "(s0*s1)", "(2*s0)", "(s1 + 1)"});
    }
    return op.size() > 1 ? absl::StrCat(op, "(", a, ", ", b, ")")
                         : absl::StrCat("(", a, op, b, ")");
  }

  // Values at which each index in `text` exists. The other sizes may be as low as `lowest`.
  Values Assignment(std::string_view text, int64_t lowest = 0) {
    while (true) {
      Values values = {{"n0", Uniform(random, -20, 20)}};
      const int64_t highest = Uniform(random, 0, 1) == 0 ? 2 : 13;
      for (const char* size : {"s0", "s1", "s2"}) values[size] = Uniform(random, lowest, highest);
      bool exists = true;
      for (int id = 0; id < std::ssize(kExtents); ++id) {
        const std::string name = absl::StrCat("i", id);
        const int64_t extent = Evaluate(kExtents[id], values).value_or(0);
        exists = exists && (extent > 0 || text.find(name) == std::string_view::npos);
        values[name] = extent > 0 ? Uniform(random, 0, extent - 1) : 0;
      }
      if (exists) return values;
    }
  }

  std::optional<Expr> Build(std::string_view text) const {
    try {
      return Parse(text, extents);
    } catch (const Error& error) {
      EXPECT_TRUE(std::string_view(error.what()).ends_with("division by zero")) << error.what();
      return std::nullopt;
    }
  }

  void ExpectSameValues(const std::string& text, const Expr& simplified, int64_t lowest) {
    const std::string result = simplified.ToString();
    for (int trial = 0; trial < kAssignments; ++trial) {
      const Values values = Assignment(text, lowest);
      const std::optional<int64_t> expected = Evaluate(text, values);
      if (!expected) continue;
      ASSERT_EQ(Evaluate(result, values), expected)
          << text << " became " << result << " at " << ::testing::PrintToString(values);
    }
  }

  std::vector<Expr> extents;
  std::optional<Memo> memo{std::in_place};  // so many answers are those found for other symbols
  std::mt19937_64 random{static_cast<uint64_t>(GTEST_FLAG_GET(random_seed))};
};

TEST_F(PropertyTest, SimplifyingKeepsTheValue) {
  for (int i = 0; i < kExpressions && !HasFailure(); ++i) {
    const std::string text = Text(4);
    if (const std::optional<Expr> e = Build(text)) ExpectSameValues(text, Substitute(*e, {}), 0);
  }
}

TEST_F(PropertyTest, SimplifyingWithPositiveDivisorsKeepsTheValue) {
  for (int i = 0; i < kExpressions && !HasFailure(); ++i) {
    const std::string text = Text(4, Divisors::kPositive);
    ExpectSameValues(text, Substitute(Parse(text, extents), {}, Divisors::kPositive), 1);
  }
}

TEST_F(PropertyTest, ComparisonsAreNeverWrong) {
  int decided = 0;
  for (int i = 0; i < 2 * kExpressions; ++i) {
    const std::string left = Text(3);
    const std::string right = Text(2);
    const std::optional<Expr> a = Build(left);
    const std::optional<Expr> b = Build(right);
    if (!a || !b) continue;
    const Truth truths[] = {Less(*a, *b), LessEqual(*a, *b), Equal(*a, *b)};
    for (int trial = 0; trial < kAssignments; ++trial) {
      const Values values = Assignment(left + right);
      const std::optional<int64_t> x = Evaluate(left, values);
      const std::optional<int64_t> y = Evaluate(right, values);
      if (!x || !y) continue;
      const bool actual[] = {*x < *y, *x <= *y, *x == *y};
      for (int k = 0; k < 3; ++k) {
        ASSERT_NE(truths[k], actual[k] ? Truth::kFalse : Truth::kTrue)
            << left << " against " << right << " at " << ::testing::PrintToString(values);
      }
    }
    decided += truths[0] != Truth::kUnknown ? 1 : 0;
  }
  EXPECT_GT(decided, kExpressions / 4);
}

TEST_F(PropertyTest, ATapeGivesTheValue) {
  for (int i = 0; i < kExpressions; ++i) {
    const std::string text = Text(4);
    const std::optional<Expr> e = Build(text);
    const Values values = Assignment(text);
    const std::optional<int64_t> expected = Evaluate(text, values);
    if (!e || !expected) continue;
    Tape tape;
    std::vector<int64_t> registers;
    for (const auto& [name, value] : values) {
      tape.Input(Parse(name, extents));
      registers.push_back(value);
    }
    const Tape::Register result = tape.Add(*e);
    registers.resize(tape.size());
    ASSERT_TRUE(tape.Run(registers, 0, tape.size()));
    ASSERT_EQ(registers[result], expected) << text;
  }
}

TEST_F(PropertyTest, TextRoundTripsAndTheTableEmptiesAgain) {
  const int64_t before = InternedCount();
  for (int i = 0; i < kExpressions; ++i) {
    const std::optional<Expr> e = Build(Text(4));
    if (!e) continue;
    const std::string text = e->ToString();
    std::string_view rest = text;
    ASSERT_EQ(ParsePrefix(rest, extents, Parsing::kVerbatim), *e);
    ASSERT_EQ(rest, "");
  }
  memo.reset();
  EXPECT_EQ(InternedCount(), before);
}

}  // namespace
}  // namespace tenuto::symint
