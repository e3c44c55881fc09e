#pragma once

// The network, as ordinary tensor code.

#include <cstdint>
#include <span>
#include <vector>

#include "examples/llama/config.h"
#include "examples/llama/weights.h"
#include "tenuto/tenuto.h"

namespace llama {

enum class Pass : uint8_t {
  kOneToken,
  kPrompt,     // any number of tokens, which gives the logits after the last
  kAllLogits,  // the same, with the logits after each
};

class Model {
 public:
  Model(Config config, Weights weights);

  const Config& config() const { return config_; }
  tenuto::ScalarType cache_dtype() const;

  // The tokens follow `past` others. `cache` has the keys and then the values of each layer, as
  // [key_heads, room, head_width], and gets those of the tokens. The logits are [rows, vocabulary].
  tenuto::Tensor Forward(Pass pass, const tenuto::Tensor& tokens, const tenuto::SymInt& past,
                         std::span<const tenuto::Tensor> cache) const;

 private:
  class Step;

  Config config_;
  Weights weights_;
  tenuto::Tensor rotation_rates_;
};

}  // namespace llama
