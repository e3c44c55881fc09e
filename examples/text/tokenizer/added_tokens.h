#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace text {

// A token that is found whole in the text before anything else, such as "<|endoftext|>".
struct AddedToken {
  bool operator==(const AddedToken&) const = default;

  std::string content;
  int64_t id = 0;
  bool lstrip = false;       // it takes the white space before it
  bool rstrip = false;       // and that after it
  bool single_word = false;  // it is not found next to a letter or a digit
  bool normalized = false;   // it is looked for only between the others, in the normalized text
  bool special = false;
};

// An added token, or else text that has none.
struct Piece {
  std::string_view text;
  std::optional<int64_t> token;
};

class AddedTokenSearch {
 public:
  void Add(AddedToken token);
  // The text must be valid UTF-8.
  std::vector<Piece> Split(std::string_view text) const;

 private:
  const AddedToken* LongestAtStartOf(std::string_view text) const;

  absl::flat_hash_map<char, std::vector<AddedToken>> by_first_byte_;
};

}  // namespace text
