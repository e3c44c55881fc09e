#pragma once

#include <cstdlib>
#include <string_view>

namespace tenuto::lazy {

// An environment variable, or empty.
inline std::string_view Setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

inline bool IsSet(const char* name) { return !Setting(name).empty() && Setting(name) != "0"; }

}  // namespace tenuto::lazy
