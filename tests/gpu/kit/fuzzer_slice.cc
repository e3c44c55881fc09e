// More seeds than random_programs_test takes, with the variants that matter on a GPU.

#include <cstdint>

#include "gtest/gtest.h"
#include "runtime/cpu/isa.h"
#include "tests/fuzz/check.h"
#include "tests/fuzz/generator.h"

namespace tenuto::fuzz {
namespace {

using FuzzerSlice = testing::TestWithParam<uint64_t>;
INSTANTIATE_TEST_SUITE_P(, FuzzerSlice, testing::Range<uint64_t>(1000, 1200),
                         testing::PrintToStringParamName());

TEST_P(FuzzerSlice, AgreesWithTheInterpreter) {
  const uint64_t seed = GetParam();
  const Variants variants = {.isas = {runtime::ActiveIsa()},
                             .constant = seed % 16 == 0,
                             .narrow = false,
                             .stored = seed % 16 == 1};
  if (const auto fault = FindFault(Generate(seed), variants)) FAIL() << *fault;
}

}  // namespace
}  // namespace tenuto::fuzz
