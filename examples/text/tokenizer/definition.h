#pragma once

#include <filesystem>
#include <vector>

#include "examples/text/tokenizer/added_tokens.h"
#include "examples/text/tokenizer/pipeline.h"
#include "examples/text/tokenizer/vocabulary.h"
#include "nlohmann/json_fwd.hpp"

namespace text {

// All that files say of a tokenizer, whatever their format.
struct Definition {
  Vocabulary vocabulary;
  std::vector<AddedToken> added_tokens;
  Pipeline pipeline;
};

// Reads tokenizer.json, or else vocab.json and merges.txt, and the files of settings beside them.
Definition DefinitionFromFolder(const std::filesystem::path& folder);
Definition DefinitionFromGguf(const nlohmann::json& metadata);

}  // namespace text
