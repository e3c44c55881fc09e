#pragma once

// Matchers that read a tensor on the running test's engine. The dtype and the shape must be equal.

#include <functional>
#include <string_view>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "ir/interpreter/interpreter.h"
#include "tenuto/tenuto.h"
#include "tests/support/engines.h"
#include "tests/support/tensors.h"

namespace tenuto::test {

// Bit for bit: the sign of a zero counts, but any NaN equals any other.
testing::Matcher<const Tensor&> Is(ir::Array expected);
inline testing::Matcher<const Tensor&> Is(std::string_view expected) {
  return Is(ParseArray(expected));
}

// Finite floats may be off by `epsilons` times the dtype's epsilon, scaled by the expected
// magnitude where that is above 1. Anything else must be equal.
testing::Matcher<const Tensor&> IsNear(ir::Array expected, double epsilons = 4);
inline testing::Matcher<const Tensor&> IsNear(std::string_view expected, double epsilons = 4) {
  return IsNear(ParseArray(expected), epsilons);
}

// Whether `call` throws an Error whose message starts with "<op>: " and contains `cause`.
testing::AssertionResult FailsIn(std::string_view op, std::string_view cause,
                                 const std::function<void()>& call);

// The expression itself must throw. For an error that is due at the read, wrap it in Evaluate.
#define EXPECT_FAILS(expression, op, cause) \
  EXPECT_TRUE(::tenuto::test::FailsIn(op, cause, [&] { static_cast<void>(expression); }))

}  // namespace tenuto::test
