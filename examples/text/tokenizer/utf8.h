#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace text {

// The offset of the first byte that belongs to no valid character.
std::optional<size_t> FindInvalidUtf8(std::string_view text);

inline constexpr std::string_view kReplacement = "\uFFFD";

// The first character of a text that is not empty, or the bytes that are there of a broken one.
std::string_view FirstCharacter(std::string_view text);

// Turns bytes that arrive in pieces into text, as a token may hold only part of a character. Each
// broken character becomes one U+FFFD, as Unicode recommends and transformers does.
class Utf8Decoder {
 public:
  // The text that these bytes complete.
  std::string Append(std::string_view bytes);
  // What stands for a character that was never completed.
  std::string Finish();

 private:
  std::string pending_;
};

}  // namespace text
