#include "tests/fuzz/check.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ir/canonicalize.h"
#include "ir/dtype.h"
#include "ir/interpreter.h"
#include "ir/resolve.h"
#include "lazy/function.h"
#include "lazy/inspect.h"
#include "symint/rewrite.h"
#include "tests/support/engines.h"
#include "tests/support/tensors.h"

namespace tenuto::fuzz {
namespace {

// For a few float32 roundings of numbers that are at most about 10.
constexpr double kTolerance = 5e-5;

struct Reading {
  ValueId id;
  bool is_approximate;
  ir::Array array;
  std::string error;
  // The failed op's result is only measured, or is overwritten, so it need not be computed.
  bool error_is_optional = false;
};

struct Outcome {
  std::vector<Reading> readings;
  bool met_error = false;
  // Whether each result is a view. As in eager, a reshape copies at some sizes only, and that makes
  // a different program.
  std::vector<bool> aliasing;
};

// The interpreter's answer once dead code is gone, if it has one.
std::optional<ir::Array> InterpretLiveCode(const Tensor& tensor) try {
  const lazy::Snapshot snapshot = lazy::TakeSnapshot(tensor);
  const ir::Resolved resolved = ir::Resolve(snapshot.graph);
  const ir::Canonical canonical = ir::Canonicalize(resolved.graph);
  symint::Substitution known, symbols;
  std::vector<ir::Bits> given_scalars, scalars;
  const auto fill_slot = [&](const ir::Expr& value) {
    known.emplace(resolved.slots[known.size()], value);
  };
  for (const ir::Node& node : snapshot.graph.nodes) {
    if (node.kind == prim::input) std::ranges::for_each(node.type.dims, fill_slot);
    if (node.kind == prim::integer) fill_slot(node.type.size);
    if (node.kind == prim::scalar) given_scalars.push_back(node.bits);
  }
  for (const auto& [symbol, value] : resolved.definitions) {
    known.emplace(symbol, Substitute(value, known));
  }
  for (int64_t id = 0; const ir::Expr& symbol : canonical.symbols) {
    const bool is_size = symbol.is(symint::AtomKind::kSize);
    symbols.emplace(is_size ? ir::Expr::Size(id) : ir::Expr::Integer(id), known.at(symbol));
    ++id;
  }
  std::vector<ir::Array> inputs;
  inputs.reserve(canonical.inputs.size());
  scalars.reserve(canonical.scalars.size());
  for (const int32_t i : canonical.inputs) inputs.push_back(snapshot.inputs[i]);
  for (const int32_t i : canonical.scalars) scalars.push_back(given_scalars[i]);
  return ir::Interpret(canonical.graph, inputs, scalars, symbols).front();
} catch (const Error&) {
  return std::nullopt;
}

// Compiled for the sizes and scalars at hand, which the compiler then sees as constants.
ir::Array ReadSpecialized(const Tensor& tensor) {
  const lazy::Function::Output output = lazy::Function({}, {}, tensor).Run({}, {}).front();
  ir::Array array = {output.dtype, output.sizes};
  array.data.resize(test::ElementCount(array) * ir::ByteSize(array.dtype));
  std::copy_n(output.buffer->data(), array.data.size(), array.data.begin());
  return array;
}

// All but lazy::Read leave everything pending, so they see each tensor's whole history.
using Reader = ir::Array (*)(const Tensor&);

Outcome Run(const Program& program, const Setting& setting, Reader read) {
  Outcome outcome;
  std::vector<Tensor> values(program.value_count);
  manual_seed(setting.s);
  for (const Step& step : program.steps) {
    const bool reads =
        step.kind == Step::Kind::kRead || step.kind == Step::Kind::kReadApproximately;
    if (reads) {
      outcome.readings.push_back({step.operands[0], step.kind == Step::Kind::kReadApproximately});
    }
    try {
      if (reads) {
        outcome.readings.back().array = read(values[step.operands[0]]);
      } else if (step.kind == Step::Kind::kCompute) {
        Tensor result = Evaluate(step, setting, values);
        outcome.aliasing.push_back(!step.operands.empty() &&
                                   result.is_alias_of(values[step.operands[0]]));
        if (step.result != kNoValue) values[step.result] = std::move(result);
      } else if (step.kind == Step::Kind::kDrop) {
        values[step.operands[0]] = Tensor();
      } else if (read == lazy::Read) {
        sync();
      }
    } catch (const Error& error) {
      outcome.met_error = true;
      if (reads) outcome.readings.back().error = error.what();
      if (reads && read == test::Interpreted) {
        const std::optional<ir::Array> array = InterpretLiveCode(values[step.operands[0]]);
        outcome.readings.back().error_is_optional = array.has_value();
        outcome.readings.back().array = array.value_or(ir::Array());
      }
      // A size that is known by now lets a write fail at once, which leaves its target as it was.
      if (step.kind == Step::Kind::kCompute && step.result == kNoValue) break;
    }
  }
  return outcome;
}

std::string Describe(const Reading& reading) {
  if (!reading.error.empty()) return absl::StrCat("the error '", reading.error, "'");
  return absl::StrCat(ir::ShortName(reading.array.dtype), "<",
                      absl::StrJoin(reading.array.sizes, ", "), ">");
}

std::optional<std::string> Difference(const Reading& got, const Reading& wanted, double tolerance) {
  // Of several errors, either may be the one that is reported.
  if (!got.error.empty() && !wanted.error.empty()) return std::nullopt;
  if (wanted.error_is_optional) return Difference(got, {.array = wanted.array}, tolerance);
  if (Describe(got) != Describe(wanted)) {
    return absl::StrCat("is ", Describe(got), ", not ", Describe(wanted));
  }
  const ScalarType dtype = got.array.dtype;
  if (got.array.data == wanted.array.data) return std::nullopt;
  for (int64_t i = 0; i < test::ElementCount(got.array); ++i) {
    const ir::Bits got_bits = ir::LoadElement(got.array.data.data(), i, dtype);
    const ir::Bits wanted_bits = ir::LoadElement(wanted.array.data.data(), i, dtype);
    const double a = ir::ToDouble(got_bits, dtype), b = ir::ToDouble(wanted_bits, dtype);
    if (got_bits == wanted_bits || (std::isnan(a) && std::isnan(b))) continue;
    if (got.is_approximate && std::abs(a - b) < tolerance * std::max(std::abs(b), 1.0)) continue;
    return absl::StrCat("has ", a, " for ", b, " at position ", i, " of ", Describe(got));
  }
  return std::nullopt;
}

std::optional<std::string> Difference(const Outcome& got, const Outcome& wanted, double tolerance) {
  for (size_t i = 0; i < std::min(got.readings.size(), wanted.readings.size()); ++i) {
    if (const auto difference = Difference(got.readings[i], wanted.readings[i], tolerance)) {
      return absl::StrCat("t", got.readings[i].id, " ", *difference);
    }
  }
  return std::nullopt;
}

std::optional<std::string> FindFaultOnActiveIsa(const Program& program,
                                                const std::vector<Outcome>& expected) {
  std::set<std::vector<bool>> compiled;
  for (size_t i = 0; i < expected.size(); ++i) {
    const Setting& setting = program.settings[i];
    const std::string where = absl::StrCat(ToString(setting), ": ");
    const int64_t compiles = metrics().compiles;
    set_num_threads(1);
    const Outcome alone = Run(program, setting, lazy::Read);
    if (const auto fault = Difference(alone, expected[i], kTolerance)) return where + *fault;
    set_num_threads(3);
    const Outcome threaded = Run(program, setting, lazy::Read);
    if (const auto fault = Difference(threaded, alone, 0)) return where + "on threads " + *fault;

    // An error changes what is left to compute.
    if (alone.met_error || program.may_recompile) continue;
    const bool is_new = compiled.insert(alone.aliasing).second;
    if (!is_new && metrics().compiles != compiles) return where + "it compiled again";
  }
  return std::nullopt;
}

// Without one step, and without those that need its result.
Program Without(Program program, size_t removed) {
  std::vector<bool> exists(program.value_count);
  std::vector<Step> kept;
  for (size_t i = 0; i < program.steps.size(); ++i) {
    const Step& step = program.steps[i];
    if (i == removed) continue;
    if (!std::ranges::all_of(step.operands, [&](ValueId id) { return exists[id]; })) continue;
    if (step.result != kNoValue) exists[step.result] = true;
    kept.push_back(step);
  }
  program.steps = std::move(kept);
  return program;
}

}  // namespace

std::optional<std::string> FindFault(const Program& program, std::span<const runtime::Isa> isas) {
  const absl::Cleanup restore = [isa = runtime::ActiveIsa(), threads = get_num_threads()] {
    runtime::SetActiveIsa(isa);
    set_num_threads(threads);
  };
  std::vector<Outcome> expected;
  expected.reserve(program.settings.size());
  for (const Setting& setting : program.settings) {
    expected.push_back(Run(program, setting, test::Interpreted));
  }
  for (const runtime::Isa isa : isas) {
    runtime::SetActiveIsa(isa);
    if (const auto fault = FindFaultOnActiveIsa(program, expected)) {
      lazy::ClearGraphCache();  // or a second try would find everything compiled
      return absl::StrCat(runtime::Name(isa), ", ", *fault);
    }
  }
  // Each read compiles, so one setting on one instruction set has to do.
  const Outcome specialized = Run(program, program.settings[0], ReadSpecialized);
  if (const auto fault = Difference(specialized, expected[0], kTolerance)) {
    return absl::StrCat("with constant ", ToString(program.settings[0]), ": ", *fault);
  }
  return std::nullopt;
}

Program Shrink(Program program, std::span<const runtime::Isa> isas) {
  const auto attempt = [&](Program smaller) {
    lazy::ClearGraphCache();
    if (FindFault(smaller, isas)) program = std::move(smaller);
  };
  for (size_t i = program.settings.size(); i-- > 0 && program.settings.size() > 1;) {
    Program smaller = program;
    smaller.settings.erase(smaller.settings.begin() + static_cast<ptrdiff_t>(i));
    attempt(std::move(smaller));
  }
  for (size_t i = program.steps.size(); i-- > 0;) {
    if (i < program.steps.size()) attempt(Without(program, i));
  }
  lazy::ClearGraphCache();
  return program;
}

}  // namespace tenuto::fuzz
