#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpt2 {

// A token that is found whole in the text before anything else, such as "<|endoftext|>".
struct AddedToken {
  bool operator==(const AddedToken&) const = default;

  std::string content;
  int64_t id = 0;
  bool lstrip = false;       // it takes the white space before it
  bool rstrip = false;       // and that after it
  bool single_word = false;  // it is not found next to a letter or a digit
  bool normalized = false;   // it is looked for only between the others
  bool special = false;
};

// An added token, or else text that has none.
struct Piece {
  std::string_view text;
  std::optional<int64_t> token;
};

// The text must be valid UTF-8.
std::vector<Piece> SplitAtAddedTokens(std::string_view text, const std::vector<AddedToken>& tokens);

}  // namespace gpt2
