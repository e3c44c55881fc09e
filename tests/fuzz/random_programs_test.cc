// Random programs at random sizes, against the interpreter. For a longer hunt, or one seed:
//
//   ./run bazel run //tests/fuzz:random_programs_test --run_under='env FIRST_SEED=500 SEEDS=2000'
//
// TENUTO_ISA limits it to one instruction set.

#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "runtime/isa.h"
#include "tests/fuzz/check.h"
#include "tests/fuzz/generator.h"
#include "tests/fuzz/program.h"

namespace tenuto::fuzz {
namespace {

uint64_t FromEnvironment(const char* name, uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : otherwise;
}

auto Seeds() {
  const uint64_t first = FromEnvironment("FIRST_SEED", 0);
  return testing::Range(first, first + FromEnvironment("SEEDS", 30));
}

using RandomProgramTest = testing::TestWithParam<uint64_t>;
INSTANTIATE_TEST_SUITE_P(, RandomProgramTest, Seeds(), testing::PrintToStringParamName());

TEST_P(RandomProgramTest, AgreesWithTheInterpreterAndCompilesOnce) {
  const std::vector<runtime::Isa> isas = std::getenv("TENUTO_ISA") != nullptr
                                             ? std::vector{runtime::ActiveIsa()}
                                             : runtime::SupportedIsas();
  const Program program = Generate(GetParam());
  const std::optional<std::string> fault = FindFault(program, isas);
  if (!fault) return;
  const Program smallest = Shrink(program, isas);
  FAIL() << *fault << "\nShrunk: " << FindFault(smallest, isas).value_or("") << "\n"
         << ToString(smallest);
}

}  // namespace
}  // namespace tenuto::fuzz
