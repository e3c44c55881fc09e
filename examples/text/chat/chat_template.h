#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "nlohmann/json_fwd.hpp"

namespace text {

namespace jinja {
struct Statement;
}  // namespace jinja

struct Message {
  std::string role, content;
};

// Writes a conversation out as the text that a model was tuned on. See docs/tokenizers.md.
class ChatTemplate {
 public:
  // Reads chat_template.jinja, or else the template in tokenizer_config.json.
  explicit ChatTemplate(const std::filesystem::path& folder);
  // From the metadata of a GGUF file: one object, with keys such as "tokenizer.chat_template".
  static ChatTemplate FromGguf(const nlohmann::json& metadata);

  // What transformers' `apply_chat_template(..., tokenize=False)` gives. The text has its special
  // tokens already, so encode it with `add_special` off.
  std::string Render(const std::vector<Message>& messages, bool add_generation_prompt) const;

 private:
  ChatTemplate() = default;

  std::string origin_;  // where the template is from, for errors
  std::shared_ptr<const std::vector<jinja::Statement>> body_;
  std::map<std::string, std::string> special_tokens_;  // by role, such as "bos_token"
};

}  // namespace text
