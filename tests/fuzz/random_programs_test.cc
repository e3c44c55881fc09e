// Random programs at random sizes, against the interpreter. `./run fuzz` hunts for longer. The
// variables FIRST_SEED and SEEDS choose the programs. Each runs on every instruction set, or with
// ONE_ISA on the one that its seed picks.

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
  std::vector<runtime::Isa> isas = runtime::SupportedIsas();
  if (std::getenv("ONE_ISA") != nullptr) isas = {isas[GetParam() % isas.size()]};
  const Program program = Generate(GetParam());
  const std::optional<std::string> fault = FindFault(program, isas);
  if (!fault) return;
  const Program smallest = Shrink(program, isas);
  FAIL() << *fault << "\nShrunk: " << FindFault(smallest, isas).value_or("") << "\n"
         << ToString(smallest);
}

}  // namespace
}  // namespace tenuto::fuzz
