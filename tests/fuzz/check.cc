#include "tests/fuzz/check.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "ir/dtype.h"
#include "ir/interpreter/interpreter.h"
#include "lazy/debug/inspect.h"
#include "lazy/eval/function.h"
#include "runtime/cpu/size_watcher.h"
#include "runtime/frame_memory.h"
#include "tests/fuzz/memory_budget.h"
#include "tests/fuzz/outcome.h"
#include "tests/support/engines.h"
#include "tests/support/scratch.h"
#include "tests/support/tensors.h"

namespace tenuto::fuzz {
namespace {

using Fault = std::optional<std::string>;

constexpr const char* kCompiledAgain = "it compiled again";

// Compiled for the sizes and scalars at hand, which the compiler then sees as constants.
ir::Array ReadWithConstants(const Tensor& tensor) {
  const lazy::Function::Output output = lazy::Function({}, {}, tensor).Run({}, {}).front();
  ir::Array array = {output.dtype, output.sizes};
  array.data.resize(test::ElementCount(array) * ir::ByteSize(array.dtype));
  std::copy_n(output.buffer->HostView(), array.data.size(), array.data.begin());
  return array;
}

// The interpreter leaves everything pending, so each plan is for a tensor's whole history.
Fault OverBudget(const Program& program, const Setting& setting) {
  static thread_local std::optional<Peaks> too_large;
  too_large.reset();
  Run(program, setting, [](const Tensor& tensor) {
    const std::optional<Peaks> peaks = PeaksOf(tensor);
    if (peaks && !peaks->is_within_budget()) too_large = peaks;
    return test::Interpreted(tensor);
  });
  if (!too_large) return std::nullopt;
  return absl::StrCat(ToString(setting), ": it plans for ", too_large->planned,
                      " bytes, where eager takes ", too_large->recorded);
}

// What `read` finds when every result is read as soon as it is made, as in eager.
Outcome ReadEveryResult(Program program, const Setting& setting, Reader read) {
  for (const Step& step : std::exchange(program.steps, {})) {
    program.steps.push_back(step);
    if (step.result == kNoValue) continue;
    program.steps.push_back({.kind = Step::Kind::kRead, .operands = {step.result}});
  }
  return Run(program, setting, read);
}

// What eager would never reach, as it follows from a failed op, if only by its sizes.
struct Doomed {
  std::vector<bool> results;
  std::set<int> writes;
};

Doomed FindDoomed(const Program& program, const Setting& setting) {
  Doomed doomed = {std::vector<bool>(program.value_count),
                   ReadEveryResult(program, setting, InterpretAfterCounts).failed_writes};
  for (const Reading& reading : ReadEveryResult(program, setting, test::Interpreted).readings) {
    if (!reading.error.empty()) doomed.results[reading.id] = true;
  }
  int write = -1;
  for (const Step& step : program.steps) {
    write += step.is_write() ? 1 : 0;
    if (std::ranges::none_of(step.operands, [&](ValueId x) { return doomed.results[x]; })) continue;
    if (step.is_write()) doomed.writes.insert(write);
    if (step.result != kNoValue) doomed.results[step.result] = true;
  }
  return doomed;
}

// Of the results that both runs made.
bool HaveSameViews(const Outcome& a, const Outcome& b) {
  return std::ranges::all_of(a.aliasing, [&](const auto& entry) {
    return !b.aliasing.contains(entry.first) || b.aliasing.at(entry.first) == entry.second;
  });
}

// Which tensors take an op's error depends on the counts that are known when it is recorded. So an
// error may stand for a doomed value. A value is never excused: the interpreter must give it too,
// from the same writes.
Fault MistakeAfterCounts(Outcome got, const Program& program, const Setting& setting) {
  const Doomed doomed = FindDoomed(program, setting);
  for (const int write : got.failed_writes) {
    if (!doomed.writes.contains(write)) return absl::StrCat("write ", write, " failed");
  }
  const Outcome wanted = Run(program, setting, test::Interpreted, got.failed_writes);
  Outcome after_counts = Run(program, setting, InterpretAfterCounts, got.failed_writes);
  const bool has_one_value = HaveSameViews(got, wanted);
  for (size_t i = 0; i < got.readings.size(); ++i) {
    const bool has_failed = !got.readings[i].error.empty();
    if (has_failed && doomed.results[got.readings[i].id]) got.readings[i] = wanted.readings[i];
    if (!has_failed && has_one_value && wanted.readings[i].error.empty()) {
      after_counts.readings[i] = wanted.readings[i];
    }
  }
  return Difference(got, wanted, Match::kRoundings, after_counts);
}

Fault Mistake(const Outcome& got, const Outcome& wanted, const Program& program,
              const Setting& setting) {
  Fault fault = Difference(got, wanted, Match::kRoundings);
  if (!fault && got.failed_writes == wanted.failed_writes) return std::nullopt;
  const bool hangs_on_counts = got.met_error || wanted.met_error || got.aliasing != wanted.aliasing;
  return hangs_on_counts ? MistakeAfterCounts(got, program, setting) : fault;
}

// Every later run must give the bits of the first.
Fault Rerun(const Program& program, const std::vector<Outcome>& first, const char* how) {
  for (size_t i = 0; i < first.size(); ++i) {
    const Setting& setting = program.settings[i];
    if (const Fault fault = Difference(Run(program, setting, lazy::Read), first[i], Match::kBits)) {
      return absl::StrCat(ToString(setting), ": ", how, " ", *fault);
    }
  }
  return std::nullopt;
}

Fault RunOnActiveIsa(const Program& program, const std::vector<Outcome>& expected,
                     const Variants& variants) {
  std::vector<Outcome> general;
  std::set<std::pair<std::map<ValueId, bool>, std::vector<bool>>> compiled;
  const auto compilations = [] { return metrics().compiles + metrics().cache_loads; };
  set_num_threads(1);
  for (const Setting& setting : program.settings) {
    const std::string where = absl::StrCat(ToString(setting), ": ");
    const int64_t before = compilations();
    const Outcome& got = general.emplace_back(Run(program, setting, lazy::Read));
    const bool has_compiled = compilations() != before;
    if (const Fault fault = Mistake(got, expected[general.size() - 1], program, setting)) {
      return where + *fault;
    }
    // An error changes what is left to compute.
    if (got.met_error || program.may_recompile) continue;
    const bool is_new = compiled.emplace(got.aliasing, got.known_shapes).second;
    if (!is_new && has_compiled) return where + kCompiledAgain;
  }
  set_num_threads(3);
  {
    runtime::AlwaysGoStepwise(true);
    const absl::Cleanup restore = [] { runtime::AlwaysGoStepwise(false); };
    if (Fault fault = Rerun(program, general, "on threads, step by step")) return fault;
  }
  if (variants.stored) {
    lazy::ClearGraphCache();
    if (Fault fault = Rerun(program, general, "from the disk cache")) return fault;
  }
  if (!variants.narrow) return std::nullopt;
  runtime::SpecialiseEagerly(true);
  const absl::Cleanup restore = [] { runtime::SpecialiseEagerly(false); };
  return Rerun(program, general, "with narrow loops unrolled");
}

Fault RunVariants(const Program& program, const Variants& variants) {
  const std::filesystem::path cache = test::ScratchFolder();
  setenv("TENUTO_CACHE_DIR", cache.c_str(), 1);
  setenv("TENUTO_CACHE_SIZE", variants.stored ? "512" : "0", 1);
  const absl::Cleanup restore = [&, isa = runtime::ActiveIsa(), threads = get_num_threads()] {
    runtime::SetActiveIsa(isa);
    set_num_threads(threads);
    std::filesystem::remove_all(cache);
  };
  use_deterministic_algorithms(true);  // so that a GPU too gives the same bits each time
  std::vector<Outcome> expected;
  expected.reserve(program.settings.size());
  for (const Setting& setting : program.settings) {
    expected.push_back(Run(program, setting, test::Interpreted));
  }
  for (const runtime::Isa isa : variants.isas) {
    runtime::SetActiveIsa(isa);
    if (const Fault fault = RunOnActiveIsa(program, expected, variants)) {
      return absl::StrCat(runtime::Name(isa), ", ", *fault);
    }
  }
  if (Fault fault = OverBudget(program, program.settings.back())) return fault;
  if (!variants.constant) return std::nullopt;
  // Each read compiles, so one setting on one instruction set has to do.
  const Outcome constant = Run(program, program.settings[0], ReadWithConstants);
  const Fault fault = Mistake(constant, expected[0], program, program.settings[0]);
  if (!fault) return std::nullopt;
  return absl::StrCat("with constant ", ToString(program.settings[0]), ": ", *fault);
}

// Without the steps from `begin` to `end`, and without those that need their results.
Program Without(Program program, size_t begin, size_t end) {
  std::vector<bool> exists(program.value_count);
  std::vector<Step> kept;
  for (size_t i = 0; i < program.steps.size(); ++i) {
    const Step& step = program.steps[i];
    if (i >= begin && i < end) continue;
    if (!std::ranges::all_of(step.operands, [&](ValueId id) { return exists[id]; })) continue;
    if (step.result != kNoValue) exists[step.result] = true;
    kept.push_back(step);
  }
  program.steps = std::move(kept);
  return program;
}

// Removes steps and settings for as long as there is still a fault.
std::string Shrink(Program program, std::string last_fault, const Variants& variants) {
  const auto attempt = [&](Program smaller) {
    if (last_fault.ends_with(kCompiledAgain)) lazy::ClearGraphCache();
    const Fault fault = RunVariants(smaller, variants);
    if (!fault) return;
    program = std::move(smaller);
    last_fault = *fault;
  };
  for (size_t i = program.settings.size(); i-- > 0 && program.settings.size() > 1;) {
    Program smaller = program;
    smaller.settings.erase(smaller.settings.begin() + static_cast<ptrdiff_t>(i));
    attempt(std::move(smaller));
  }
  for (size_t length = std::bit_floor(program.steps.size()); length > 0; length /= 2) {
    for (size_t end = program.steps.size(); end >= length; end -= length) {
      if (end - length < program.steps.size()) attempt(Without(program, end - length, end));
    }
  }
  return absl::StrCat(last_fault, "\n", ToString(program));
}

}  // namespace

Fault FindFault(const Program& program, const Variants& variants) {
  Fault fault = RunVariants(program, variants);
  if (fault && fault->ends_with(kCompiledAgain)) {
    // An earlier program may have left code for a broadcast that only the first setting suits.
    lazy::ClearGraphCache();
    fault = RunVariants(program, variants);
  }
  if (!fault) return std::nullopt;
  return absl::StrCat(*fault, "\nShrunk: ", Shrink(program, *fault, variants));
}

}  // namespace tenuto::fuzz
