#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace text::jinja {

struct Token {
  enum Kind : uint8_t { kName, kNumber, kString, kSymbol } kind;
  std::string text;  // a string's is as written, without its quotes
};

// Plain text, a `{{ print }}` or a `{% statement %}`.
struct Tag {
  enum Kind : uint8_t { kText, kPrint, kStatement } kind;
  int line;
  std::string text;
  std::vector<Token> tokens;
};

// Drops comments, and the white space that Jinja drops with trim_blocks and lstrip_blocks on.
std::vector<Tag> Lex(std::string_view source);

// The value of a string token.
std::string Unescape(std::string_view literal);

}  // namespace text::jinja
