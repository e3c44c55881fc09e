#include "tests/fuzz/outcome.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ir/dtype.h"
#include "ir/interpreter/interpreter.h"
#include "ir/passes/canonicalize.h"
#include "ir/passes/resolve.h"
#include "lazy/debug/inspect.h"
#include "lazy/tensor/access.h"
#include "symint/rewrite.h"
#include "tests/support/engines.h"
#include "tests/support/tensors.h"

namespace tenuto::fuzz {
namespace {

// The interpreter's answer once dead code is gone, if it has one. Only the op that gave `error`
// keeps its checks, since another's could hold the failed op alive for a count that nothing else
// needs.
std::optional<ir::Array> InterpretLiveCode(const Tensor& tensor, std::string_view error) try {
  const lazy::Snapshot snapshot = lazy::TakeSnapshot(tensor);
  ir::Resolved resolved = ir::Resolve(snapshot.graph);
  std::erase_if(resolved.graph.checks, [&](const ir::Check& check) {
    return !error.starts_with(check.origin.short_name());
  });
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

void RunCounts(const Tensor& tensor) try { tensor.sizes(); } catch (const Error&) {
  return;  // a read meets it again
}

// A few roundings of float32, or one of a half type, relative to the larger of the value and 1.
double Tolerance(ScalarType dtype) {
  if (dtype == kFloat16) return 0x1p-10;
  return dtype == kBFloat16 ? 0x1p-7 : 5e-5;
}

std::string Describe(const Reading& reading) {
  if (!reading.error.empty()) return absl::StrCat("the error '", reading.error, "'");
  return absl::StrCat(ir::ShortName(reading.array.dtype), "<",
                      absl::StrJoin(reading.array.sizes, ", "), ">");
}

std::optional<std::string> Difference(const Reading& got, const Reading& wanted, Match match) {
  // Of several errors, either may be the one that is reported.
  if (!got.error.empty() && !wanted.error.empty()) return std::nullopt;
  if (wanted.error_is_optional) return Difference(got, {.array = wanted.array}, match);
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
    const bool is_near = std::abs(a - b) <= Tolerance(dtype) * std::max(std::abs(b), 1.0);
    if (got.is_approximate && match == Match::kRoundings && is_near && std::isfinite(b)) continue;
    return absl::StrCat("has ", a, " for ", b, " at position ", i, " of ", Describe(got));
  }
  return std::nullopt;
}

}  // namespace

ir::Array InterpretAfterCounts(const Tensor& tensor) {
  tensor.sizes();
  return test::Interpreted(tensor);
}

Outcome Run(const Program& program, const Setting& setting, Reader read,
            const std::set<int>& left_out) {
  Outcome outcome = {.failed_writes = left_out};
  int write = -1;
  std::vector<Tensor> values(program.value_count);
  for (const Step& step : program.steps) {
    if (step.is_write() && left_out.contains(++write)) continue;
    const bool reads =
        step.kind == Step::Kind::kRead || step.kind == Step::Kind::kReadApproximately;
    if (reads) {
      outcome.readings.push_back({step.operands[0], step.kind == Step::Kind::kReadApproximately});
    }
    try {
      if (reads) {
        outcome.readings.back().array = read(values[step.operands[0]]);
      } else if (step.kind == Step::Kind::kCompute) {
        // A step that fails draws nothing, which must not change what the later ones draw.
        manual_seed((4 * (step.result + 1)) + setting.s);
        Tensor result = Evaluate(step, setting, values);
        if (step.is_write()) continue;
        outcome.aliasing[step.result] =
            !step.operands.empty() && result.is_alias_of(values[step.operands[0]]);
        outcome.known_shapes.push_back(lazy::Access::Impl(result).value()->has_known_shape());
        values[step.result] = std::move(result);
      } else if (step.kind == Step::Kind::kDrop) {
        values[step.operands[0]] = Tensor();
      } else if (read == lazy::Read) {
        sync();
      } else if (read == InterpretAfterCounts) {
        std::ranges::for_each(values, RunCounts);
      }
    } catch (const Error& error) {
      outcome.met_error = true;
      if (reads) outcome.readings.back().error = error.what();
      if (reads && (read == test::Interpreted || read == InterpretAfterCounts)) {
        const std::optional<ir::Array> array =
            InterpretLiveCode(values[step.operands[0]], error.what());
        outcome.readings.back().error_is_optional = array.has_value();
        outcome.readings.back().array = array.value_or(ir::Array());
      }
      if (step.is_write()) outcome.failed_writes.insert(write);
    }
  }
  return outcome;
}

std::optional<std::string> Difference(const Outcome& got, const Outcome& wanted, Match match,
                                      const Outcome& also_right) {
  for (size_t i = 0; i < got.readings.size(); ++i) {
    const Reading& reading = got.readings[i];
    const auto difference = Difference(reading, wanted.readings.at(i), match);
    if (!difference) continue;
    if (i < also_right.readings.size() && !Difference(reading, also_right.readings[i], match))
      continue;
    return absl::StrCat("t", reading.id, " ", *difference);
  }
  return std::nullopt;
}

}  // namespace tenuto::fuzz
