// A slice of `./run fuzz`, in every variant.

#include <cstdint>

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

}  // namespace
}  // namespace tenuto::fuzz
