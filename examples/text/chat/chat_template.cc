#include "examples/text/chat/chat_template.h"

#include <utility>

#include "examples/text/chat/interpreter.h"
#include "examples/text/chat/parser.h"
#include "examples/text/chat/value.h"
#include "examples/text/input_file.h"
#include "examples/text/tokenizer/gguf_keys.h"
#include "examples/text/tokenizer/options.h"
#include "examples/text/tokenizer/utf8.h"
#include "nlohmann/json.hpp"

namespace text {
namespace {

namespace fs = std::filesystem;
using jinja::Value;
using nlohmann::json;

std::shared_ptr<const jinja::Block> Compile(const std::string& source) {
  return std::make_shared<const jinja::Block>(jinja::Parse(source));
}

// The setting is one template, or a list of named ones.
std::string DefaultTemplate(const json& setting) {
  if (setting.is_string()) return setting;
  for (const json& named : setting) {
    if (named.at("name") == "default") return named.at("template");
  }
  Refuse("chat_template has no template that is named 'default'");
}

}  // namespace

ChatTemplate::ChatTemplate(const fs::path& folder) {
  if (const fs::path path = folder / "chat_template.jinja"; exists(path)) {
    origin_ = path;
    ReadText(path, [&](const std::string& source) { body_ = Compile(source); });
  } else if (const fs::path config = folder / "tokenizer_config.json"; exists(config)) {
    origin_ = config.native() + ": chat_template";
    ReadObject(config, [&](const json& values) {
      if (IsSet(values, "/chat_template"))
        body_ = Compile(DefaultTemplate(values["chat_template"]));
    });
  }
  if (body_ == nullptr) {
    Refuse(folder.native(),
           ": the model has no chat template: no chat_template.jinja, and no chat_template in "
           "tokenizer_config.json");
  }
  Options options(folder);
  options.AddDefaultRoles();
  for (const auto& [role, token] : options.roles) {
    if (token) special_tokens_[role] = token->content;
  }
}

ChatTemplate ChatTemplate::FromGguf(const json& metadata) {
  ChatTemplate chat;
  chat.origin_ = "tokenizer.chat_template";
  if (!metadata.contains(chat.origin_)) {
    Refuse("the model has no chat template: ", chat.origin_, " is missing");
  }
  Naming(chat.origin_, [&] { chat.body_ = Compile(metadata[chat.origin_]); });
  const GgufKeys keys(metadata);
  for (const auto& [role, key] : {std::pair("bos_token", "bos_token_id"),
                                  {"eos_token", "eos_token_id"},
                                  {"unk_token", "unknown_token_id"},
                                  {"pad_token", "padding_token_id"}}) {
    if (keys.Has(key)) chat.special_tokens_[role] = keys.Texts("tokens")[keys.Id(key)];
  }
  return chat;
}

std::string ChatTemplate::Render(const std::vector<Message>& messages,
                                 bool add_generation_prompt) const {
  if (messages.empty()) Refuse("a conversation needs a message");
  jinja::List conversation;
  for (const auto& [role, content] : messages) {
    if (FindInvalidUtf8(role) || FindInvalidUtf8(content)) {
      Refuse("message ", conversation.size() + 1, " is not valid UTF-8");
    }
    conversation.push_back(Value::Dict({{"role", Value(role)}, {"content", Value(content)}}));
  }
  jinja::Variables variables = {{"messages", Value(std::move(conversation))},
                                {"add_generation_prompt", Value::Bool(add_generation_prompt)},
                                {"tools", Value::None()},
                                {"documents", Value::None()}};
  for (const auto& [role, token] : special_tokens_) variables.emplace(role, Value(token));
  std::string text;
  Naming(origin_, [&] { text = jinja::Render(*body_, std::move(variables)); });
  return text;
}

}  // namespace text
