#pragma once

#include <filesystem>
#include <vector>

#include "examples/text/tokenizer/added_tokens.h"
#include "examples/text/tokenizer/options.h"
#include "examples/text/tokenizer/vocabulary.h"
#include "nlohmann/json_fwd.hpp"

namespace text {

// Gathers the added tokens from all the files, with the ids and flags that AutoTokenizer gives
// them. `tokenizer` is what tokenizer.json holds, or null without that file.
std::vector<AddedToken> ReadAddedTokens(const std::filesystem::path& folder, Options options,
                                        const nlohmann::json& tokenizer,
                                        const Vocabulary::Ids& ids);

}  // namespace text
