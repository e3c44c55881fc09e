#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "examples/gpt2/tokenizer/added_tokens.h"

namespace gpt2 {

// What a byte-level BPE tokenizer's files hold. Tokens are spelled as the files spell them.
struct Vocabulary {
  struct Merge {
    int64_t rank;  // the lowest is applied first
    int64_t result;
  };

  using Ids = absl::flat_hash_map<std::string, int64_t>;

  Ids ids;
  absl::flat_hash_map<std::pair<int64_t, int64_t>, Merge> merges;
  std::vector<AddedToken> added_tokens;
};

// Reads tokenizer.json, or else vocab.json and merges.txt. Refuses, by name, a setting that would
// tokenize differently from GPT-2.
Vocabulary ReadVocabulary(const std::filesystem::path& folder);

}  // namespace gpt2
