#pragma once

#include <string_view>
#include <vector>

namespace gpt2 {

// Cuts valid UTF-8 into the pieces that no token crosses: "It's  42!" gives "It", "'s", " ", " 42"
// and "!".
std::vector<std::string_view> SplitIntoWords(std::string_view text);

}  // namespace gpt2
