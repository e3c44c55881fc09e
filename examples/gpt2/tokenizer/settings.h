#pragma once

// The settings of a tokenizer's files, taken as transformers' AutoTokenizer takes them.

#include <filesystem>
#include <vector>

#include "examples/gpt2/tokenizer/added_tokens.h"
#include "examples/gpt2/tokenizer/vocabulary.h"
#include "nlohmann/json_fwd.hpp"

namespace gpt2 {

// Refuses by name a setting of tokenizer.json that would tokenize differently from GPT-2.
void RequirePipelineOfGpt2(const nlohmann::json& tokenizer);

// Gathers them from all the files, and refuses any such setting in those. `tokenizer` is what
// tokenizer.json holds, or null without that file.
std::vector<AddedToken> ReadAddedTokens(const std::filesystem::path& folder,
                                        const nlohmann::json& tokenizer,
                                        const Vocabulary::Ids& ids);

}  // namespace gpt2
