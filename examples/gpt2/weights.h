#pragma once

#include <filesystem>
#include <vector>

#include "examples/gpt2/config.h"
#include "tenuto/tenuto.h"

namespace gpt2 {

// A layer norm's parameters, or a projection's, whose weight is [inputs, outputs].
struct Affine {
  tenuto::Tensor weight;
  tenuto::Tensor bias;
};

struct BlockWeights {
  Affine attention_norm;
  Affine query_key_value;
  Affine attention_out;
  Affine mlp_norm;
  Affine mlp_in;
  Affine mlp_out;
};

struct Weights {
  tenuto::Tensor token_embedding;     // [vocabulary, width]
  tenuto::Tensor position_embedding;  // [context, width]
  std::vector<BlockWeights> blocks;
  Affine final_norm;
  tenuto::Tensor head;  // [vocabulary, width]
};

// Reads model.safetensors into float32 tensors.
Weights ReadWeights(const std::filesystem::path& folder, const Config& config);

}  // namespace gpt2
