#pragma once

// The environment variables that steer Tenuto. Letter case and surrounding spaces do not matter in
// a word or a number. A value that is not understood throws Error, with the variable's name.

#include <cstdint>
#include <optional>
#include <string_view>

namespace tenuto::base {

// A variable as it stands, or empty. Empty always means the same as unset.
std::string_view Setting(const char* name);

// Whether the value is that word.
bool Says(std::string_view value, std::string_view word);
// 0, false, off or no.
bool SaysOff(std::string_view value);

// Nothing unless the value is a whole number in the range.
std::optional<int64_t> NumberIn(std::string_view value, int64_t least, int64_t most);

[[noreturn]] void RefuseSetting(const char* name, std::string_view expected);

enum class Switch : uint8_t {
  kDeterministic,
  kExplain,
  kPerfMap,
  kRunAtOnce,
  kStrict,
  kTf32,
  kVerify
};

// On for 1, true, on or yes, and off by default.
bool IsOn(Switch setting);

// Reads them all, so that a bad value is named even if the program never comes to its switch.
void CheckSwitches();

}  // namespace tenuto::base
