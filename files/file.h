#pragma once

// How work on files fails. An error gives the cause alone, until Naming adds the path.

#include <cerrno>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "tenuto/error.h"

namespace tenuto::files {

template <typename... Parts>
[[noreturn]] void Refuse(const Parts&... cause) {
  throw Error(absl::StrCat(cause...));
}

// For a system call, which leaves its cause in errno.
inline void Require(bool has_succeeded, std::string_view action) {
  if (!has_succeeded) Refuse("cannot ", action, ": ", std::generic_category().message(errno));
}

// Text from a file, cut to a length that suits a message.
inline std::string Excerpt(std::string_view text) {
  constexpr size_t kMaxBytes = 240;
  if (text.size() <= kMaxBytes) return std::string(text);
  size_t end = kMaxBytes;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;  // not inside a character of UTF-8
  return absl::StrCat(text.substr(0, end), "...");
}

// Does the work, and puts the path in front of any error.
template <typename Work>
auto Naming(const std::filesystem::path& path, const Work& work) {
  try {
    return work();
  } catch (const OutOfMemoryError& error) {
    throw OutOfMemoryError(absl::StrCat(path.native(), ": ", error.what()));
  } catch (const std::exception& error) {
    Refuse(path.native(), ": ", error.what());
  }
}

}  // namespace tenuto::files
