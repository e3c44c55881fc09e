#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>
#include "examples/text/generation.h"

namespace gpt2 {

enum class Activation : uint8_t { kGeluTanh, kGelu, kRelu, kSilu };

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
  text::ChoiceRules rules;

  int64_t head_width() const { return width / heads; }
};

// Reads config.json. The stop tokens and the rules are from generation_config.json if there is one.
Config ReadConfig(const std::filesystem::path& folder);

}  // namespace gpt2
