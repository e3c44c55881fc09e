#include "tests/fuzz/program.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ir/dtype.h"
#include "tests/support/tensors.h"

namespace tenuto::fuzz {
namespace {

// A prime, so that the data repeats in step with no dimension.
constexpr size_t kPeriod = 1021;

Tensor Sampled(const std::vector<SymInt>& shape, ScalarType dtype, int64_t seed,
               double (*sample)(uint64_t)) {
  double elements = 1;
  for (const int64_t size : shape) elements *= static_cast<double>(size);
  if (elements > kMaxElements) throw Error("the input is too large");
  std::mt19937_64 random(seed);
  std::vector<double> values(std::min(kPeriod, static_cast<size_t>(elements) + 1));
  for (double& value : values) value = sample(random());
  return test::MakeTensor(dtype, {shape.begin(), shape.end()}, values);
}

std::string Name(ValueId id) { return absl::StrCat("t", id); }

// The step's expression with its arguments in place of their names.
std::string Spelled(const Step& step) {
  const Attributes& given = step.attributes;
  std::map<std::string, std::string> spellings = {
      {"d", absl::StrCat(given.d)},
      {"e", absl::StrCat(given.e)},
      {"k", absl::StrCat(given.k)},
      {"flag", given.flag ? "true" : "false"},
      {"dims", absl::StrCat("{", absl::StrJoin(given.dims, ", "), "}")},
      {"dtype", std::string(ir::ShortName(given.dtype))},
      {"Size", step.has_plain_sizes ? "PlainSize" : "Size"},
      {"Shape", step.has_plain_sizes ? "PlainShape" : "Shape"}};
  for (size_t i = 0; i < step.operands.size(); ++i) spellings[{"xyz"[i]}] = Name(step.operands[i]);

  std::string text, word;
  for (const char c : absl::StrCat(step.expression.text, ";")) {
    if (absl::ascii_isalnum(c) || c == '_') {
      word += c;
      continue;
    }
    text += spellings.contains(word) ? spellings[word] : word;
    text += c;
    word.clear();
  }
  if (!step.operands.empty() && step.expression.text.find("Shape(") != std::string_view::npos) {
    absl::StrAppend(&text, "  // axes of ", Name(step.operands[0]));
  }
  return text;
}

std::string ToString(const Step& step) {
  switch (step.kind) {
    case Step::Kind::kCompute:
      return absl::StrCat(step.result == kNoValue ? "" : Name(step.result) + " = ", Spelled(step));
    case Step::Kind::kDrop:
      return Name(step.operands[0]) + " = {};";
    case Step::Kind::kSync:
      return "sync();";
    default:
      return absl::StrCat("Read(", Name(step.operands[0]), ");");
  }
}

}  // namespace

SymInt Scope::Size(const Tensor& tensor, int64_t dim) const {
  return has_plain_sizes ? SymInt(static_cast<int64_t>(tensor.size(dim))) : tensor.size(dim);
}

std::vector<SymInt> Scope::Shape(const std::vector<int64_t>& axes) const {
  std::vector<SymInt> shape;
  shape.reserve(axes.size());
  for (const int64_t axis : axes) {
    if (axis >= 0) {
      shape.push_back(Size(x, axis));
    } else {
      shape.emplace_back(axis == kUnitAxis ? 1 : n.at(SettingAxis(0) - axis));
    }
  }
  return shape;
}

Tensor WholeNumbers(const std::vector<SymInt>& shape, ScalarType dtype, int64_t seed) {
  return Sampled(shape, dtype, seed, [](uint64_t bits) {
    // Zero is common, so that bools are mixed.
    return bits % 4 == 0 ? 0 : static_cast<double>(bits % 9) - 4;
  });
}

Tensor Fractions(const std::vector<SymInt>& shape, ScalarType dtype, int64_t seed) {
  return Sampled(shape, dtype, seed, [](uint64_t bits) {
    using Limits = std::numeric_limits<double>;
    constexpr std::array kSpecial = {Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity(),
                                     -0.0, 3e9};
    const size_t pick = bits % 307;
    return pick < kSpecial.size() ? kSpecial.at(pick)
                                  : (static_cast<double>(bits % 20011) - 10005) / 37;
  });
}

Tensor Pattern(const std::vector<SymInt>& shape, ScalarType dtype) {
  SymInt count = 1;
  for (const SymInt& size : shape) count *= size;
  return ((arange(count).reshape(shape) * 5 % 9) - 4).to(dtype);
}

Tensor Taps(Tensor matrix, const std::vector<SymInt>& window) {
  for (size_t i = 0; i < window.size(); ++i) matrix = matrix.unsqueeze(-1);
  return matrix * Pattern(window, matrix.dtype()).sign();
}

Tensor Evaluate(const Step& step, const Setting& setting, const std::vector<Tensor>& values) {
  std::array<Tensor, 3> operands;
  for (size_t i = 0; i < step.operands.size(); ++i) operands.at(i) = values[step.operands[i]];
  return step.expression.evaluate(
      {step.attributes, setting, operands[0], operands[1], operands[2], step.has_plain_sizes});
}

std::string ToString(const Setting& setting) {
  return absl::StrCat("n = {", absl::StrJoin(setting.n, ", "), "}, s = ", setting.s);
}

std::string ToString(const Program& program) {
  std::string text = "// In a Shape, -1 is a size of 1 and -2 - i is n[i].\n";
  for (const Setting& setting : program.settings) {
    absl::StrAppend(&text, "// ", ToString(setting), "\n");
  }
  for (const Step& step : program.steps) absl::StrAppend(&text, ToString(step), "\n");
  return text;
}

}  // namespace tenuto::fuzz
