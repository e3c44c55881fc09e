#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "nlohmann/json.hpp"

namespace llama {

struct Config {
  int64_t vocabulary = 0, context = 0, layers = 0;
  const char* context_name = "context";  // for messages
  int64_t width = 0, mlp_width = 0;
  int64_t heads = 0, key_heads = 0, head_width = 0;
  double epsilon = 0;
  bool tied_embeddings = false;

  // Rotary positions turn pairs of a head's elements, each pair at its own rate. The two of a pair
  // are neighbours, or else half a head apart.
  std::vector<float> rotation_rates;
  double rotation_scale = 1;
  bool rotates_neighbours = false;
};

// From config.json.
Config ReadConfig(const std::filesystem::path& folder);

// From a GGUF file's metadata. The file's tensors tell the vocabulary, and whether it is tied.
Config ConfigOfGguf(const nlohmann::json& metadata);

}  // namespace llama
