#pragma once

// Python's view of text, which must be valid UTF-8: characters, not bytes.

#include <cstdint>
#include <optional>
#include <string_view>

namespace text::jinja {

// Without `characters`, these strip what `str.isspace` takes.
std::string_view StripLeft(std::string_view text, std::optional<std::string_view> characters = {});
std::string_view StripRight(std::string_view text, std::optional<std::string_view> characters = {});

int64_t CountCharacters(std::string_view text);

}  // namespace text::jinja
