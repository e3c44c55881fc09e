#pragma once

#include "examples/text/tokenizer/options.h"
#include "examples/text/tokenizer/pipeline.h"
#include "nlohmann/json_fwd.hpp"

namespace text {

// The steps that AutoTokenizer runs. `tokenizer` is what tokenizer.json holds, or null without that
// file. A setting in it that is not followed is refused by name.
Pipeline ReadPipeline(const Options& options, const nlohmann::json& tokenizer);

}  // namespace text
