#pragma once

// What a model's files say about choosing the next token.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

namespace text {

// What changes the choice of a token. The names and the meanings are those of transformers.
struct ChoiceRules {
  bool operator==(const ChoiceRules&) const = default;

  float repetition_penalty = 1;
  int64_t no_repeat_ngram_size = 0;
  int64_t min_length = 0;
  std::optional<int64_t> min_new_tokens;  // if set, it holds in place of min_length
  std::vector<int64_t> suppress_tokens, begin_suppress_tokens;
};

struct Generation {
  std::vector<int64_t> stop_tokens;
  ChoiceRules rules;
};

// From generation_config.json, or without that from config.json.
Generation ReadGeneration(const std::filesystem::path& folder);

// `tokens` are the prompt and those added so far, of which there are `added`.
void ApplyRules(const Generation& generation, std::span<const int64_t> tokens, int64_t added,
                std::span<float> logits);

}  // namespace text
