// Proves each row of the simplifier's table over all the integers.

#include <z3++.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "gtest/gtest.h"
#include "symint/rules.h"
#include "tests/symint/oracle.h"

namespace tenuto::symint {
namespace {

// In Z3's own units, which unlike time are the same on every machine.
constexpr unsigned kEffort = 2'000'000;

// Z3 decides neither of these, so they are tried on every small value instead.
constexpr std::string_view kUndecided[] = {"(x % (a*d)) / d", "a*(y % d) + x % a"};

// Reads a rule's text. Each division gets a quotient and a remainder of its own, as Z3's own
// division does not round down.
class Translator {
 public:
  explicit Translator(z3::solver& solver) : solver_(solver), z3_(solver.ctx()) {}

  z3::expr Read(std::string_view text) {
    rest_ = text;
    const z3::expr left = Sum();
    z3::expr result = left;
    if (Accept("<=")) {
      result = left <= Sum();
    } else if (Accept("<")) {
      result = left < Sum();
    } else if (Accept("==")) {
      result = left == Sum();
    } else if (Accept("!=")) {
      result = left != Sum();
    }
    EXPECT_EQ(rest_, "") << text;
    return result;
  }

  z3::expr_vector divisors() const { return divisors_; }

 private:
  bool Accept(std::string_view token) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, token);
  }

  z3::expr Sum() {
    z3::expr sum = Product();
    while (true) {
      if (Accept("+")) {
        sum = sum + Product();
      } else if (Accept("-")) {
        sum = sum - Product();
      } else {
        return sum;
      }
    }
  }

  z3::expr Product() {
    z3::expr product = Factor();
    while (true) {
      if (Accept("*")) {
        product = product * Factor();
      } else if (const bool is_modulo = Accept("%"); is_modulo || Accept("/")) {
        product = Divided(product, Factor(), is_modulo);
      } else {
        return product;
      }
    }
  }

  z3::expr Divided(const z3::expr& x, const z3::expr& d, bool gives_remainder) {
    const std::string number = std::to_string(divisors_.size());
    divisors_.push_back(d);
    const z3::expr quotient = z3_.int_const(("quotient" + number).c_str());
    const z3::expr rest = x - (quotient * d);
    solver_.add(d == 0 || (0 <= rest && rest < d) || (d < rest && rest <= 0));
    return gives_remainder ? rest : quotient;
  }

  z3::expr Factor() {
    if (Accept("-")) return -Factor();
    if (const bool is_min = Accept("min("); is_min || Accept("max(")) {
      const z3::expr a = Sum();
      Accept(",");
      const z3::expr b = Closed();
      return is_min ? z3::min(a, b) : z3::max(a, b);
    }
    if (Accept("(")) return Closed();
    const std::string letter(rest_.substr(0, 1));
    rest_.remove_prefix(1);
    return absl::ascii_isdigit(letter[0]) ? z3_.int_val(letter.c_str())
                                          : z3_.int_const(letter.c_str());
  }

  z3::expr Closed() {
    z3::expr inside = Sum();
    EXPECT_TRUE(Accept(")"));
    return inside;
  }

  z3::solver& solver_;
  z3::context& z3_;
  z3::expr_vector divisors_{z3_};
  std::string_view rest_;
};

// Whether, under the condition, the two sides can differ or either can divide by zero.
z3::check_result FindCounterexample(const RuleText& rule) {
  z3::context context;
  z3::solver solver(context);
  solver.set("rlimit", kEffort);
  Translator translator(solver);
  for (const std::string_view part : absl::StrSplit(rule.condition, ',')) {
    solver.add(translator.Read(part));
  }
  z3::expr is_wrong = translator.Read(rule.pattern) != translator.Read(rule.result);
  for (const z3::expr& divisor : translator.divisors()) is_wrong = is_wrong || divisor == 0;
  solver.add(is_wrong);
  return solver.check();
}

void TryEverySmallValue(const RuleText& rule) {
  for (int64_t a = -1; a <= 5; ++a) {
    for (int64_t d = -1; d <= 5; ++d) {
      for (int64_t x = -26; x <= 26; ++x) {
        for (int64_t y = -6; y <= 6; ++y) {
          const Values values = {{"a", a}, {"d", d}, {"x", x}, {"y", y}};
          if (!ConditionHolds(rule.condition, values)) continue;
          ASSERT_EQ(Evaluate(rule.pattern, values).value(), Evaluate(rule.result, values));
        }
      }
    }
  }
}

TEST(ProofTest, NoRuleHasACounterexample) {
  for (const RuleText& rule : ListRules()) {
    if (std::ranges::count(kUndecided, rule.pattern) > 0) {
      TryEverySmallValue(rule);
      continue;
    }
    EXPECT_EQ(FindCounterexample(rule), z3::unsat) << rule.pattern << " -> " << rule.result;
  }
}

TEST(ProofTest, AWrongRuleHasOne) {
  EXPECT_EQ(FindCounterexample({"x % x", "0", "0 <= x"}), z3::sat);
  EXPECT_EQ(FindCounterexample({"(-x) / d", "-(x / d)", "0 < d"}), z3::sat);
}

}  // namespace
}  // namespace tenuto::symint
