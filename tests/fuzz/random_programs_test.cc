// A slice of `./run fuzz`, in every variant.

#include <cstdint>
#include <optional>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/fuzz/check.h"
#include "tests/fuzz/generator.h"

namespace tenuto::fuzz {
namespace {

using RandomProgramTest = testing::TestWithParam<uint64_t>;
INSTANTIATE_TEST_SUITE_P(, RandomProgramTest, testing::Range<uint64_t>(0, 30),
                         testing::PrintToStringParamName());

TEST_P(RandomProgramTest, AgreesWithTheInterpreterAndCompilesOnce) {
  if (const auto fault = FindFault(Generate(GetParam()))) FAIL() << *fault;
}

// A faulty write, which changes its target although it fails.
Tensor CopyOrSpoil(const Tensor& target, const Tensor& source) try {
  return target.copy_(source);
} catch (const Error&) {
  target.fill_(9);
  throw;
}

// The write fails at once in compiled code, where the read has found the count, but not in the
// interpreter.
Program WithFailingWrite(Expression write) {
  const Step::Kind read = Step::Kind::kRead;
  return {.steps = {{.result = 0, .expression = EXPRESSION(arange(5))},
                    {.operands = {0}, .result = 1, .expression = EXPRESSION(x.index({x > 2}))},
                    {.kind = read, .operands = {1}},
                    {.operands = {0, 1}, .expression = write},
                    {.kind = read, .operands = {0}}},
          .settings = {Setting{}},
          .value_count = 2};
}

TEST(FindFaultTest, StillJudgesValuesAfterAFailedWrite) {
  EXPECT_EQ(FindFault(WithFailingWrite(EXPRESSION(x.copy_(y)))), std::nullopt);
  EXPECT_THAT(FindFault(WithFailingWrite(EXPRESSION(CopyOrSpoil(x, y)))),
              testing::Optional(testing::HasSubstr("t0 has 9 for 0")));
}

}  // namespace
}  // namespace tenuto::fuzz
