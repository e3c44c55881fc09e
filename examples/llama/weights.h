#pragma once

// A model's weights, in the types that its files have. None is widened or copied.

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "examples/llama/config.h"
#include "tenuto/tenuto.h"

namespace llama {

struct Projection {
  tenuto::GgufTensor weight;
  tenuto::Tensor bias;  // may be undefined
};

struct BlockWeights {
  tenuto::Tensor attention_norm;
  Projection query, key, value, attention_out;
  tenuto::Tensor mlp_norm;
  Projection gate, up, down;
};

struct Weights {
  tenuto::GgufTensor embedding;
  std::vector<BlockWeights> blocks;
  tenuto::Tensor final_norm;
  Projection head;
};

// Both refuse a tensor that the model has no place for, since it would belong to another
// architecture.
Weights ReadWeights(const std::filesystem::path& folder, const Config& config);
// It completes the config.
Weights WeightsOfGguf(std::map<std::string, tenuto::GgufTensor> tensors, Config& config);

}  // namespace llama
