// Prints each step of random programs as a line of JSON: its expression, its operands, and the
// result that the interpreter gives. steps_in_pytorch.py holds those results to PyTorch's.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "ir/dtype.h"
#include "tests/fuzz/generator.h"
#include "tests/support/engines.h"

namespace tenuto::fuzz {
namespace {

// Null if the tensor has failed.
std::optional<std::string> ToJson(const Tensor& tensor) try {
  const ir::Array array = test::Interpreted(tensor);
  const std::string_view bytes(reinterpret_cast<const char*>(array.data.data()), array.data.size());
  return absl::StrFormat(R"({"dtype": "%s", "sizes": [%s], "bytes": "%s"})", ir::Name(array.dtype),
                         absl::StrJoin(array.sizes, ", "), absl::BytesToHexString(bytes));
} catch (const Error&) {
  return std::nullopt;
}

std::string ToJson(const Attributes& given, const Setting& setting) {
  return absl::StrFormat(
      R"({"d": %d, "e": %d, "k": %d, "flag": %v, "dims": [%s], "dtype": "%s", "n": [%s], "s": %d})",
      given.d, given.e, given.k, given.flag, absl::StrJoin(given.dims, ", "), ir::Name(given.dtype),
      absl::StrJoin(setting.n, ", "), setting.s);
}

// Up to the first that fails, as eager would stop there.
void PrintSteps(uint64_t seed) {
  const Program program = Generate(seed);
  const Setting& setting = program.settings[0];
  std::vector<Tensor> values(program.value_count);
  for (const Step& step : program.steps) {
    if (step.kind != Step::Kind::kCompute) continue;
    std::vector<std::string> operands;
    operands.reserve(step.operands.size());
    for (const ValueId id : step.operands) operands.push_back(ToJson(values[id]).value_or("null"));
    const Tensor result = Evaluate(step, setting, values);
    if (!step.is_write()) values[step.result] = result;
    const std::optional<std::string> json = ToJson(result);
    absl::PrintF(R"({"seed": %d, "code": "%s", "names": %s, "operands": [%s], "result": %s})"
                 "\n",
                 seed, absl::CEscape(step.expression.text), ToJson(step.attributes, setting),
                 absl::StrJoin(operands, ", "), json.value_or("null"));
    if (!json) return;
  }
}

}  // namespace
}  // namespace tenuto::fuzz

int main(int argc, char** argv) {
  uint64_t first = 0, count = 0;
  if (argc != 3 || !absl::SimpleAtoi(argv[1], &first) || !absl::SimpleAtoi(argv[2], &count)) {
    absl::FPrintF(stderr, "usage: print_steps FIRST_SEED COUNT\n");
    return 2;
  }
  for (uint64_t seed = first; seed < first + count; ++seed) tenuto::fuzz::PrintSteps(seed);
}
