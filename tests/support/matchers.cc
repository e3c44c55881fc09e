#include "tests/support/matchers.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "ir/dtype.h"

namespace tenuto::test {
namespace {

double Epsilon(ScalarType dtype) {
  if (ir::IsHalf(dtype)) return dtype == kFloat16 ? 0x1p-10 : 0x1p-7;
  return dtype == kFloat32 ? 0x1p-23 : 0x1p-52;
}

class ArrayMatcher {
 public:
  using is_gtest_matcher = void;

  ArrayMatcher(ir::Array expected, std::optional<double> epsilons)
      : expected_(std::move(expected)), epsilons_(epsilons) {}

  bool MatchAndExplain(const Tensor& tensor, testing::MatchResultListener* listener) const {
    const ir::Array actual = Evaluate(tensor);
    if (listener->IsInterested()) *listener << "which the engine gives as " << Abridged(actual);
    if (actual.dtype != expected_.dtype || actual.sizes != expected_.sizes) return false;
    for (int64_t i = 0; i < ElementCount(actual); ++i) {
      const ir::Bits got = ir::LoadElement(actual.data.data(), i, actual.dtype);
      const ir::Bits wanted = ir::LoadElement(expected_.data.data(), i, actual.dtype);
      if (Agree(got, wanted)) continue;
      *listener << ", with " << ir::ToDouble(got, actual.dtype) << " for "
                << ir::ToDouble(wanted, actual.dtype) << " at position " << i;
      return false;
    }
    return true;
  }

  void DescribeTo(std::ostream* out) const {
    *out << (epsilons_ ? "is near " : "is ") << Abridged(expected_);
  }
  void DescribeNegationTo(std::ostream* out) const {
    *out << "differs from " << Abridged(expected_);
  }

 private:
  static std::string Abridged(const ir::Array& array) { return FormatArray(array).substr(0, 400); }

  bool Agree(ir::Bits got_bits, ir::Bits wanted_bits) const {
    const ScalarType dtype = expected_.dtype;
    if (got_bits == wanted_bits || !ir::IsFloat(dtype)) return got_bits == wanted_bits;
    const double got = ir::ToDouble(got_bits, dtype);
    const double wanted = ir::ToDouble(wanted_bits, dtype);
    if (std::isnan(wanted)) return std::isnan(got);
    if (!epsilons_ || std::isinf(wanted)) return false;
    return std::abs(got - wanted) <= *epsilons_ * Epsilon(dtype) * std::max(std::abs(wanted), 1.0);
  }

  ir::Array expected_;
  std::optional<double> epsilons_;
};

}  // namespace

testing::Matcher<const Tensor&> Is(ir::Array expected) {
  return ArrayMatcher(std::move(expected), std::nullopt);
}

testing::Matcher<const Tensor&> IsNear(ir::Array expected, double epsilons) {
  return ArrayMatcher(std::move(expected), epsilons);
}

testing::AssertionResult FailsIn(std::string_view op, std::string_view cause,
                                 const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (message.starts_with(absl::StrCat(op, ": ")) && absl::StrContains(message, cause)) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "the message is '" << message << "'";
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace tenuto::test
