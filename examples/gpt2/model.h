#pragma once

#include <cstdint>
#include <vector>

#include "examples/gpt2/config.h"
#include "examples/gpt2/weights.h"
#include "tenuto/tenuto.h"

namespace gpt2 {

// What one block remembers of the tokens so far. Both are [tokens, heads, head width], so a
// new token goes at the end of their memory.
struct BlockCache {
  tenuto::Tensor keys;
  tenuto::Tensor values;
};
using Cache = std::vector<BlockCache>;

class Model {
 public:
  Model(Config config, Weights weights);

  const Config& config() const { return config_; }

  Cache EmptyCache() const;

  // The logits of the token that follows `tokens`, which follow those in the cache and join them.
  tenuto::Tensor Forward(const tenuto::Tensor& tokens, Cache& cache) const;

 private:
  tenuto::Tensor Normalize(const tenuto::Tensor& x, const Affine& norm) const;
  tenuto::Tensor Attend(const tenuto::Tensor& x, const tenuto::Tensor& visible, int64_t layer,
                        BlockCache& cache) const;
  tenuto::Tensor Activate(const tenuto::Tensor& x) const;

  Config config_;
  Weights weights_;
};

}  // namespace gpt2
