#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

namespace gpt2 {

enum class Activation : uint8_t { kGeluTanh, kGelu, kRelu, kSilu };

// What changes the choice of a token. The names and the meanings are those of transformers.
struct ChoiceRules {
  bool operator==(const ChoiceRules&) const = default;

  float repetition_penalty = 1;
  int64_t no_repeat_ngram_size = 0;
  int64_t min_length = 0;
  std::optional<int64_t> min_new_tokens;  // if set, it holds in place of min_length
  std::vector<int64_t> suppress_tokens, begin_suppress_tokens;
};

// The architecture. The defaults are GPT-2's, as they are in transformers.
struct Config {
  int64_t vocabulary = 50257;
  int64_t context = 1024;
  int64_t width = 768;
  int64_t mlp_width = 3072;
  int64_t layers = 12;
  int64_t heads = 12;
  Activation activation = Activation::kGeluTanh;
  double epsilon = 1e-5;
  bool scale_by_head_width = true;
  bool scale_by_layer = false;
  bool tied_embeddings = true;
  std::vector<int64_t> stop_tokens;
  ChoiceRules rules;

  int64_t head_width() const { return width / heads; }
};

// Reads config.json. The stop tokens and the rules are from generation_config.json if there is one.
Config ReadConfig(const std::filesystem::path& folder);

}  // namespace gpt2
