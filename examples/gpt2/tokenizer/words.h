#pragma once

#include <string_view>
#include <vector>

namespace gpt2 {

// Cuts valid UTF-8 into the pieces that no token crosses: "It's  42!" gives "It", "'s", " ", " 42"
// and "!".
std::vector<std::string_view> SplitIntoWords(std::string_view text);

// By Unicode's classes, in which a word has letters, marks, digits and underscores.
bool StartsInWord(std::string_view text);
bool EndsInWord(std::string_view text);
std::string_view StripLeadingSpace(std::string_view text);
std::string_view StripTrailingSpace(std::string_view text);

}  // namespace gpt2
