#pragma once

// The parts of a model, from a GGUF file or from a folder as the hub has it.

#include <filesystem>
#include <map>
#include <string>

#include "examples/llama/model.h"
#include "examples/text/chat/chat_template.h"
#include "examples/text/generation.h"
#include "examples/text/tokenizer/tokenizer.h"
#include "nlohmann/json.hpp"

namespace llama {

class Source {
 public:
  // A GGUF file, a folder, or a name on the hub. It refuses another architecture at once.
  explicit Source(const std::string& model);

  const Config& config() const { return config_; }
  text::Tokenizer ReadTokenizer() const;
  text::ChatTemplate ReadChatTemplate() const;
  text::Generation ReadGeneration() const;
  Model ReadModel() &&;

 private:
  // Does the work on a GGUF file's metadata, and names the file in any error.
  template <typename Result>
  Result FromMetadata(Result (*work)(const nlohmann::json&)) const;

  bool is_gguf_;
  std::filesystem::path path_;
  nlohmann::json metadata_;
  std::map<std::string, tenuto::GgufTensor> tensors_;
  Config config_;
};

}  // namespace llama
