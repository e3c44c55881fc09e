#pragma once

// The steps around the merging. Text goes through them in this order:
//
//   added tokens -> normalizers -> normalized added tokens -> spaces marked -> words -> merges
//
// A byte-level tokenizer has patterns for words, and SentencePiece marks spaces instead.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "examples/text/tokenizer/words.h"

namespace text {

// What SentencePiece writes for a space.
inline constexpr std::string_view kSpaceMark = "▁";

enum class Normalizer : uint8_t { kNfc, kPrependSpaceMark, kMarkSpaces };

// Which of the pieces between added tokens get a space in front, if they have none.
enum class Prefix : uint8_t { kNever, kFirst, kAlways };

struct Pipeline {
  static Pipeline ByteLevel(std::vector<Pattern> splits);
  static Pipeline SentencePiece(Prefix prefix);

  // These take valid UTF-8.
  std::string Normalize(std::string_view text) const;
  // The words, spelled as the vocabulary spells them.
  std::vector<std::string> Words(std::string_view piece, bool starts_text) const;

  std::vector<Normalizer> normalizers;
  bool marks_spaces = false;
  Prefix prefix = Prefix::kNever;
  std::vector<Pattern> splits;  // each cuts the words that the one before it made
  bool byte_level = false;     // or else tokens are characters, with SentencePiece's fallback bytes
  bool ignore_merges = false;  // a word that is a token is taken whole
  std::vector<int64_t> before, after;  // the special tokens that go around a text
  bool strips_first_space = false;     // when decoding
};

}  // namespace text
