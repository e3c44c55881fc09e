#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "examples/llama/context.h"
#include "examples/llama/sampler.h"
#include "examples/text/generation.h"

namespace llama {

// Gives `emit` up to `count` tokens that follow the prompt, the last of which may be a stop token.
// Whatever start of the prompt the context has already read is not read again.
void Generate(Context& context, std::span<const int64_t> prompt, int64_t count,
              const text::Generation& generation, Sampler& sampler,
              const std::function<void(int64_t)>& emit);

}  // namespace llama
