#include "base/settings.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "tenuto/error.h"

namespace tenuto::base {
namespace {

// In the order of Switch.
constexpr const char* kSwitchNames[] = {"TENUTO_DETERMINISTIC", "TENUTO_EXPLAIN", "TENUTO_PERF_MAP",
                                        "TENUTO_RUN_AT_ONCE",   "TENUTO_STRICT",  "TENUTO_TF32",
                                        "TENUTO_VERIFY"};

bool SaysOneOf(std::string_view value, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return Says(value, word); });
}

bool IsOn(const char* name) {
  const std::string_view value = Setting(name);
  if (Says(value, "") || SaysOff(value)) return false;
  if (SaysOneOf(value, {"1", "true", "on", "yes"})) return true;
  RefuseSetting(name, "1, true, on or yes, or else 0, false, off or no");
}

}  // namespace

std::string_view Setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool Says(std::string_view value, std::string_view word) {
  return absl::EqualsIgnoreCase(absl::StripAsciiWhitespace(value), word);
}

bool SaysOff(std::string_view value) { return SaysOneOf(value, {"0", "false", "off", "no"}); }

std::optional<int64_t> NumberIn(std::string_view value, int64_t least, int64_t most) {
  int64_t number = 0;
  if (!absl::SimpleAtoi(value, &number) || number < least || number > most) return std::nullopt;
  return number;
}

void RefuseSetting(const char* name, std::string_view expected) {
  throw Error(absl::StrCat(name, ": expected ", expected, ", but got '", Setting(name), "'"));
}

bool IsOn(Switch setting) { return IsOn(kSwitchNames[static_cast<int>(setting)]); }

void CheckSwitches() {
  for (const char* name : kSwitchNames) IsOn(name);
}

}  // namespace tenuto::base
