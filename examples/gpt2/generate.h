#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "examples/gpt2/config.h"
#include "examples/gpt2/model.h"

namespace gpt2 {

// Throws unless such a model can continue the prompt by `count` tokens.
void CheckRequest(const Config& config, const std::vector<int64_t>& prompt, int64_t count);

// Continues the prompt greedily, by `count` tokens or up to and including a stop token. Each goes
// to `emit` as soon as it is known.
void Generate(const Model& model, const std::vector<int64_t>& prompt, int64_t count,
              const std::function<void(int64_t)>& emit);

}  // namespace gpt2
