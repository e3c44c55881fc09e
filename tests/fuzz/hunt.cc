// Runs random programs against the interpreter, for `./run fuzz`. Compiling is most of the time,
// so each seed picks one instruction set, and only some seeds take the other variants.

#include <cstdint>
#include <cstdio>
#include <vector>

#include "absl/debugging/failure_signal_handler.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "runtime/cpu/isa.h"
#include "tests/fuzz/check.h"
#include "tests/fuzz/generator.h"

namespace {

uint64_t seed;

void NameTheSeed(const char* line) {
  if (line == nullptr) absl::PrintF("seed %d: it crashed\n", seed);
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) {
  using namespace tenuto;  // NOLINT(google-build-using-namespace)
  uint64_t first = 0, count = 0;
  if (argc != 3 || !absl::SimpleAtoi(argv[1], &first) || !absl::SimpleAtoi(argv[2], &count)) {
    absl::FPrintF(stderr, "usage: hunt FIRST_SEED COUNT\n");
    return 2;
  }
  absl::InstallFailureSignalHandler({.writerfn = NameTheSeed});
  const std::vector<runtime::Isa> isas = runtime::SupportedIsas();
  int64_t failures = 0, steps = 0;
  for (seed = first; seed < first + count; ++seed) {
    const fuzz::Program program = fuzz::Generate(seed);
    steps += std::ssize(program.steps);
    // Those that empty the cache of graphs come together, as the others share its kernels.
    const fuzz::Variants variants = {.isas = {isas[seed % isas.size()]},
                                     .constant = seed % 16 == 0,
                                     .narrow = seed % 8 == 1,
                                     .stored = seed % 500 < 10};
    if (const auto fault = FindFault(program, variants)) {
      ++failures;
      absl::PrintF("seed %d: %s\n", seed, *fault);
      std::fflush(stdout);
    }
  }
  absl::PrintF(
      "%d programs from seed %d against the interpreter: %d failed (%d steps, %d kernels)\n", count,
      first, failures, steps, metrics().kernels_compiled);
  return failures == 0 ? 0 : 1;
}
