#pragma once

#include <cstdint>
#include <vector>

#include "examples/gpt2/config.h"

namespace gpt2 {

// The best next token that the config's rules allow. `tokens` are the prompt and those added so
// far, of which there are `added`.
int64_t ChooseToken(std::vector<float> logits, const std::vector<int64_t>& tokens, int64_t added,
                    const Config& config);

}  // namespace gpt2
