#include "tests/symint/oracle.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"

namespace tenuto::symint {
namespace {

using Wide = __int128;

class Evaluator {
 public:
  Evaluator(std::string_view text, const Values& values) : text_(text), values_(values) {}

  bool is_defined() const { return is_defined_; }
  bool Accept(std::string_view token) {
    text_ = absl::StripLeadingAsciiWhitespace(text_);
    return absl::ConsumePrefix(&text_, token);
  }
  void ExpectEnd() const {
    if (!text_.empty()) throw std::invalid_argument("cannot evaluate " + std::string(text_));
  }

  Wide Sum() {
    Wide sum = Product();
    while (true) {
      if (Accept("+")) {
        sum = Checked(sum + Product());
      } else if (Accept("-")) {
        sum = Checked(sum - Product());
      } else {
        return sum;
      }
    }
  }

  bool Comparison() {
    const Wide left = Sum();
    if (Accept("<=")) return left <= Sum();
    if (Accept("<")) return left < Sum();
    if (Accept("==")) return left == Sum();
    return Accept("!=") && left != Sum();
  }

 private:
  Wide Checked(Wide value) {
    is_defined_ = is_defined_ && value >= INT64_MIN && value <= INT64_MAX;
    return is_defined_ ? value : 0;
  }

  // The largest q with q <= a / b.
  Wide Quotient(Wide a, Wide b) {
    is_defined_ = is_defined_ && b != 0;
    if (!is_defined_) return 0;
    if (b < 0) return Quotient(-a, -b);
    return a >= 0 ? a / b : -((b - 1 - a) / b);
  }

  Wide Product() {
    Wide product = Factor();
    while (true) {
      if (Accept("*")) {
        product = Checked(product * Factor());
      } else if (Accept("/")) {
        product = Checked(Quotient(product, Factor()));
      } else if (Accept("%")) {
        const Wide divisor = Factor();
        product -= divisor * Quotient(product, divisor);
      } else {
        return product;
      }
    }
  }

  Wide Factor() {
    if (Accept("-")) return -Factor();
    const bool is_min = Accept("min");
    const bool is_max = Accept("max");
    if (!Accept("(")) return Leaf();
    Wide value = Sum();
    if ((is_min || is_max) && Accept(",")) {
      value = is_min ? std::min(value, Sum()) : std::max(value, Sum());
    }
    Accept(")");
    return value;
  }

  Wide Leaf() {
    const size_t length = std::ranges::find_if_not(text_, absl::ascii_isalnum) - text_.begin();
    const std::string word(text_.substr(0, length));
    text_.remove_prefix(length);
    return absl::ascii_isdigit(word.at(0)) ? Wide{std::stoull(word)} : Wide{values_.at(word)};
  }

  std::string_view text_;
  const Values& values_;
  bool is_defined_ = true;
};

}  // namespace

std::optional<int64_t> Evaluate(std::string_view text, const Values& values) {
  Evaluator evaluator(text, values);
  const Wide value = evaluator.Sum();
  evaluator.ExpectEnd();
  return evaluator.is_defined() ? std::optional(static_cast<int64_t>(value)) : std::nullopt;
}

bool ConditionHolds(std::string_view condition, const Values& values) {
  Evaluator evaluator(condition, values);
  do {
    if (!evaluator.Comparison()) return false;
  } while (evaluator.Accept(","));
  evaluator.ExpectEnd();
  return evaluator.is_defined();
}

}  // namespace tenuto::symint
