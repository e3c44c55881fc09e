#pragma once

#include <memory>
#include <string_view>
#include <vector>

namespace text {

// The patterns that cut text into the words that no token crosses, as tokenizer.json writes them.
// GPT-2's cuts "It's  42!" into "It", "'s", " ", " 42" and "!".
inline constexpr std::string_view kGpt2Words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
inline constexpr std::string_view kLlama3Words =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3})"
    R"(| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
inline constexpr std::string_view kQwen2Words =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N})"
    R"(| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
// Mistral's since NeMo.
inline constexpr std::string_view kTekkenWords =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+)"
    R"(|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|\p{N})"
    R"(| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
inline constexpr std::string_view kEachDigit = R"(\p{N})";

// A regular expression that matches no empty text. Texts must be valid UTF-8.
class Pattern {
 public:
  explicit Pattern(std::string_view pattern);

  // The first match, or an empty view at the text's end.
  std::string_view Find(std::string_view text) const;
  // Appends the matches, and what is between them, in order.
  void Split(std::string_view text, std::vector<std::string_view>& words) const;

 private:
  std::shared_ptr<void> code_;  // PCRE2's, whose header stays out of this one
};

// By Unicode's classes, in which a word has letters, marks, digits and underscores.
bool StartsInWord(std::string_view text);
bool EndsInWord(std::string_view text);
std::string_view StripLeadingSpace(std::string_view text);
std::string_view StripTrailingSpace(std::string_view text);

}  // namespace text
