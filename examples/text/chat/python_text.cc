#include "examples/text/chat/python_text.h"

#include <algorithm>

#include "examples/text/tokenizer/utf8.h"

namespace text::jinja {
namespace {

constexpr std::string_view kSpaces =
    " \t\n\v\f\r\x1C\x1D\x1E\x1F\u0085\u00A0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007"
    "\u2008\u2009\u200A\u2028\u2029\u202F\u205F\u3000";

bool StartsCharacter(char byte) { return (byte & 0xC0) != 0x80; }

bool IsAmong(std::string_view character, std::optional<std::string_view> characters) {
  return characters.value_or(kSpaces).find(character) != std::string_view::npos;
}

}  // namespace

std::string_view StripLeft(std::string_view text, std::optional<std::string_view> characters) {
  while (!text.empty() && IsAmong(FirstCharacter(text), characters)) {
    text.remove_prefix(FirstCharacter(text).size());
  }
  return text;
}

std::string_view StripRight(std::string_view text, std::optional<std::string_view> characters) {
  while (!text.empty()) {
    size_t last = text.size() - 1;
    while (last > 0 && !StartsCharacter(text[last])) --last;
    if (!IsAmong(text.substr(last), characters)) break;
    text = text.substr(0, last);
  }
  return text;
}

int64_t CountCharacters(std::string_view text) {
  return std::ranges::count_if(text, StartsCharacter);
}

}  // namespace text::jinja
