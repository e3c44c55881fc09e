#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace text {

// The tokens of a byte-pair encoding, spelled as the files spell them, and the merges that make
// them. Ids are stored in 32 bits, as Llama 3 has 280,000 merges.
struct Vocabulary {
  struct Merge {
    int32_t rank;  // the lowest is applied first
    int32_t result;
  };

  using Ids = absl::flat_hash_map<std::string, int32_t>;

  // Ranks count from 1. All three tokens must be in `ids`.
  void AddMerge(int32_t rank, std::string_view left, std::string_view right);
  // Merges the pair of lowest rank, leftmost first, while there is one. Appends what is left.
  void AppendMerged(const std::vector<int32_t>& word, std::vector<int64_t>& tokens) const;

  Ids ids;
  absl::flat_hash_map<std::pair<int32_t, int32_t>, Merge> merges;
};

// The two tokens of a merge that is written as "left right". The rank is for the error.
std::pair<std::string_view, std::string_view> SplitMerge(int32_t rank, std::string_view line);

}  // namespace text
