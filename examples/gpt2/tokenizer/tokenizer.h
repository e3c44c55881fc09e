#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "examples/gpt2/tokenizer/vocabulary.h"

namespace gpt2 {

// GPT-2's byte-level byte-pair encoding.
class Tokenizer {
 public:
  explicit Tokenizer(const std::filesystem::path& folder);

  // Throws unless the text is valid UTF-8.
  std::vector<int64_t> Encode(std::string_view text) const;

  // The bytes that a token stands for, which need not be whole characters. There are none for an
  // id that only pads the model's vocabulary.
  std::string_view Bytes(int64_t token) const;

 private:
  int64_t TokenOfByte(uint8_t byte) const;
  void EncodeWord(std::string_view word, std::vector<int64_t>& tokens) const;

  Vocabulary vocabulary_;
  std::vector<std::string> byte_spellings_;
  absl::flat_hash_map<int64_t, std::string> token_bytes_;
};

}  // namespace gpt2
