#include "examples/text/tokenizer/options.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "examples/text/input_file.h"
#include "nlohmann/json.hpp"

namespace text {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr const char* kExtra = "extra_special_tokens";
constexpr const char* kOlderExtra = "additional_special_tokens";

TokenizerClass ClassNamed(const std::string& name) {
  if (name == "PreTrainedTokenizerFast" || name == "TokenizersBackend") {
    return TokenizerClass::kGeneric;
  }
  const std::string_view stem = absl::StripSuffix(name, "Fast");
  if (stem == "GPT2Tokenizer") return TokenizerClass::kGpt2;
  if (stem == "LlamaTokenizer") return TokenizerClass::kLlama;
  if (stem == "Qwen2Tokenizer") return TokenizerClass::kQwen2;
  Refuse("tokenizer_class '", name, "' is not supported");
}

TokenizerClass ClassOfModel(const std::string& model_type) {
  if (model_type == "gpt2") return TokenizerClass::kGpt2;
  if (model_type == "qwen2") return TokenizerClass::kQwen2;
  if (model_type == "llama" || model_type == "mistral") return TokenizerClass::kGeneric;
  Refuse("the tokenizer of model_type '", model_type, "' is not supported");
}

}  // namespace

AddedToken ParseToken(const json& token, bool is_special) {
  if (token.is_string())
    return {.content = token, .normalized = !is_special, .special = is_special};
  is_special = is_special || token.value("special", false);
  return {.content = token.at("content"),
          .lstrip = token.value("lstrip", false),
          .rstrip = token.value("rstrip", false),
          .single_word = token.value("single_word", false),
          .normalized = token.value("normalized", !is_special),
          .special = is_special};
}

Options::Options(const fs::path& folder) : has_tokenizer_json_(exists(folder / "tokenizer.json")) {
  std::string model_type = "gpt2";
  if (const fs::path path = folder / "config.json"; exists(path)) {
    ReadObject(path, [&](const json& config) {
      model_type = config.value("model_type", model_type);
      kind = ClassOfModel(model_type);
      if (IsSet(config, "/tokenizer_class")) kind = ClassNamed(config["tokenizer_class"]);
    });
  }
  if (const fs::path path = folder / "tokenizer_config.json"; exists(path)) {
    ReadObject(path, [&](const json& config) {
      if (IsSet(config, "/tokenizer_class")) {
        // For these two, transformers does not trust the class that the file names.
        const bool overruled = model_type == "mistral" || model_type == "qwen2";
        kind = overruled ? ClassOfModel(model_type) : ClassNamed(config["tokenizer_class"]);
      }
      TakeTokens(config, /*is_config=*/true);
      if (config.contains("added_tokens_decoder")) TakeList(config["added_tokens_decoder"]);
    });
  }
  // A list of the added tokens replaces the older files.
  if (const fs::path path = folder / "special_tokens_map.json"; !listed && exists(path)) {
    ReadObject(path, [&](const json& map) { TakeTokens(map, /*is_config=*/false); });
  }
}

void Options::AddDefaultRoles() {
  const auto add = [&](const char* role, const char* content) {
    roles.emplace(role, AddedToken{.content = content, .special = true});
  };
  if (kind == TokenizerClass::kLlama) {
    add("bos_token", "<s>");
    add("eos_token", "</s>");
    add("unk_token", "<unk>");
  } else if (kind != TokenizerClass::kGeneric) {
    add(kind == TokenizerClass::kGpt2 ? "bos_token" : "pad_token", "<|endoftext|>");
    add("eos_token", "<|endoftext|>");
    add("unk_token", "<|endoftext|>");
  }
}

bool Options::IsSpecial(const std::string& content) const {
  return special_extras_.contains(content) ||
         std::ranges::any_of(special_roles_, [&](const std::string& role) {
           return roles.at(role)->content == content;
         });
}

void Options::TakeList(const json& tokens) {
  listed.emplace();
  for (const auto& [key, token] : tokens.items()) {
    int64_t id = 0;
    if (!absl::SimpleAtoi(key, &id)) Refuse("'", key, "' is not a token's id");
    (*listed)[id] = ParseToken(token, /*is_special=*/false);
  }
}

void Options::TakeTokens(const json& settings, bool is_config) {
  if (kind == TokenizerClass::kLlama) {
    if (settings.contains("legacy")) legacy = IsSet(settings, "/legacy");
    if (!settings.value("add_prefix_space", json()).is_null()) {
      add_prefix_space = IsSet(settings, "/add_prefix_space");
    }
  } else if (kind != TokenizerClass::kGeneric) {
    RequireOff(settings, {"/add_prefix_space"});
  }
  // transformers drops these two from the config if there is a tokenizer.json, whose
  // post-processor then decides.
  if (!is_config || !has_tokenizer_json_ || kind == TokenizerClass::kGpt2) {
    RequireOff(settings, {"/add_bos_token", "/add_eos_token"});
  }
  RequireOff(settings,
             {"/split_special_tokens", "/auto_map", "/fast_tokenizer_files", "/init_inputs",
              "/vocab", "/merges", "/gguf_file", "/fix_mistral_regex",
              "/clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output"});
  for (const auto& [key, value] : settings.items()) {
    if (key.ends_with("_token") && !value.is_boolean()) TakeRole(key, value);
    if ((key == kExtra || key == "model_specific_special_tokens") && value.is_object()) {
      for (const auto& [role, token] : value.items()) TakeRole(role, token);
    }
  }
  // The older name counts only where the newer one has not been used.
  const bool has_newer = settings.contains(kExtra);
  const json list = settings.value(has_newer ? kExtra : kOlderExtra, json());
  if (!has_newer && (extras || !settings.contains(kOlderExtra))) return;
  if (!extras && !list.is_object()) extras.emplace();
  if (!list.is_array()) return;
  for (const json& token : list) {
    extras->push_back(ParseToken(token, token.is_string() || !is_config));
    if (is_config ? token.is_string() : has_newer) special_extras_.insert(extras->back().content);
  }
}

void Options::TakeRole(const std::string& role, const json& token) {
  roles[role] = std::nullopt;
  if (!token.is_null()) roles[role] = ParseToken(token, /*is_special=*/true);
  special_roles_.erase(role);
  if (roles[role] && !token.contains("__type") && std::ranges::count(kTokenRoles, role) > 0) {
    special_roles_.insert(role);
  }
}

}  // namespace text
