#include "examples/gpt2/tokenizer/settings.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "examples/gpt2/input_file.h"
#include "nlohmann/json.hpp"

namespace gpt2 {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

// In the order in which those that have no id get one.
constexpr std::array<std::string_view, 7> kTokenRoles = {
    "bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"};
constexpr const char* kExtra = "extra_special_tokens";
constexpr const char* kOlderExtra = "additional_special_tokens";

// Either its text, or an object with its flags.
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

// What tokenizer_config.json and special_tokens_map.json say.
class Options {
 public:
  explicit Options(const fs::path& folder) {
    if (const fs::path path = folder / "config.json"; exists(path)) {
      ReadObject(path, [&](const json& config) { TakeClass(config); });
    }
    if (const fs::path path = folder / "tokenizer_config.json"; exists(path)) {
      ReadObject(path, [&](const json& config) { TakeConfig(config); });
    }
    // A list of the added tokens replaces the older files.
    if (const fs::path path = folder / "special_tokens_map.json"; !listed && exists(path)) {
      ReadObject(path, [&](const json& map) { TakeTokens(map, /*is_config=*/false); });
    }
  }

  // Whether a token of added_tokens.json is special.
  bool IsSpecial(const std::string& content) const {
    return special_extras_.contains(content) ||
           std::ranges::any_of(special_roles_, [&](const std::string& role) {
             return roles.at(role)->content == content;
           });
  }

  // Whether the class is the one that runs tokenizer.json as it stands. GPT-2's own takes only the
  // vocabulary, the merges and the post-processor from there.
  bool is_generic = false;
  std::optional<std::map<int64_t, AddedToken>> listed;     // by id
  std::map<std::string, std::optional<AddedToken>> roles;  // nothing for one that is set to null
  std::optional<std::vector<AddedToken>> extras;

 private:
  void TakeClass(const json& config) {
    if (!IsSet(config, "/tokenizer_class")) return;
    const std::string name = config["tokenizer_class"];
    const std::string_view kind = absl::StripSuffix(name, "Fast");
    is_generic = name == "PreTrainedTokenizerFast" || name == "TokenizersBackend";
    if (!is_generic && kind != "GPT2Tokenizer") {
      Refuse("tokenizer_class '", name, "' is not supported");
    }
  }

  void TakeConfig(const json& config) {
    TakeClass(config);
    TakeTokens(config, /*is_config=*/true);
    if (!config.contains("added_tokens_decoder")) return;
    listed.emplace();
    for (const auto& [key, token] : config["added_tokens_decoder"].items()) {
      int64_t id = 0;
      if (!absl::SimpleAtoi(key, &id)) Refuse("'", key, "' is not a token's id");
      (*listed)[id] = ParseToken(token, /*is_special=*/false);
    }
  }

  void TakeTokens(const json& settings, bool is_config) {
    RequireOff(settings,
               {"/add_prefix_space", "/add_bos_token", "/add_eos_token", "/split_special_tokens",
                "/auto_map", "/fast_tokenizer_files", "/init_inputs", "/vocab", "/merges",
                "/gguf_file", "/fix_mistral_regex",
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

  void TakeRole(const std::string& role, const json& token) {
    roles[role] = std::nullopt;
    if (!token.is_null()) roles[role] = ParseToken(token, /*is_special=*/true);
    special_roles_.erase(role);
    if (roles[role] && !token.contains("__type") && std::ranges::count(kTokenRoles, role) > 0) {
      special_roles_.insert(role);
    }
  }

  // When transformers reads added_tokens.json, it has not yet looked into the objects that have a
  // `__type`, nor at the older name of the list in special_tokens_map.json.
  std::set<std::string> special_roles_, special_extras_;
};

// Whether it gives the text's tokens and no others.
bool AddsNothing(const json& processor) {
  if (processor.is_null() || processor.at("type") == "ByteLevel") return true;
  if (processor["type"] == "Sequence") {
    return std::ranges::all_of(processor.at("processors"), AddsNothing);
  }
  return processor["type"] == "TemplateProcessing" && processor.at("single").size() == 1 &&
         processor["single"].at(0).contains("Sequence");
}

// Gives ids as the library `tokenizers` does. It ignores those that the files give: a token keeps
// its id in the vocabulary, or else gets the next one.
class TokenList {
 public:
  explicit TokenList(const Vocabulary::Ids& ids) : ids_(ids), next_id_(std::ssize(ids)) {}

  bool Has(const std::string& content) const { return tokens_.contains(content); }

  void Add(AddedToken token) {
    if (token.content.empty()) return;
    const auto found = ids_.find(token.content);
    token.id = found == ids_.end() ? next_id_ : found->second;
    // A token that is added again takes the later flags, but `normalized` only chooses a search.
    // It stays in the one that it is in, and joins the other unless it is special.
    bool joins_search = true;
    for (auto [known, end] = tokens_.equal_range(token.content); known != end; ++known) {
      AddedToken& earlier = known->second;
      joins_search = joins_search && !earlier.special && earlier.normalized != token.normalized;
      token.id = earlier.id;
      earlier.lstrip = token.lstrip;
      earlier.rstrip = token.rstrip;
      earlier.single_word = token.single_word;
      earlier.special = earlier.special || token.special;
    }
    next_id_ = std::max(next_id_, token.id + 1);
    if (joins_search) tokens_.emplace(token.content, token);
  }

  std::vector<AddedToken> tokens() const {
    const auto all = tokens_ | std::views::values;
    return {all.begin(), all.end()};
  }

 private:
  const Vocabulary::Ids& ids_;
  int64_t next_id_;
  std::multimap<std::string, AddedToken> tokens_;
};

// What added_tokens.json and tokenizer.json list, for a folder whose config does not.
std::map<int64_t, AddedToken> OlderList(const fs::path& folder, const Options& options,
                                        const std::vector<AddedToken>& in_tokenizer) {
  std::map<int64_t, AddedToken> listed;
  if (const fs::path path = folder / "added_tokens.json"; exists(path)) {
    ReadObject(path, [&](const json& ids) {
      for (const auto& [content, id] : ids.items()) {
        listed[TokenId(id)] = ParseToken(content, options.IsSpecial(content));
      }
    });
  }
  for (const AddedToken& token : in_tokenizer) {
    if (listed.contains(token.id) && listed[token.id].content != token.content) {
      Refuse(folder.native(), ": added_tokens.json and tokenizer.json give the id ", token.id,
             " to different tokens");
    }
    listed[token.id] = token;
  }
  return listed;
}

}  // namespace

// Truncation and padding are not among these: a call that does not ask for them gets neither.
void RequirePipelineOfGpt2(const json& tokenizer) {
  RequireOff(tokenizer, {"/normalizer", "/pre_tokenizer/add_prefix_space", "/model/ignore_merges",
                         "/model/byte_fallback", "/model/dropout",
                         "/model/continuing_subword_prefix", "/model/end_of_word_suffix"});
  const auto is = [&](const char* setting, const json& wanted, const json& if_absent) {
    const json::json_pointer pointer(setting);
    return (tokenizer.contains(pointer) ? tokenizer[pointer] : if_absent) == wanted;
  };
  if (!is("/pre_tokenizer/type", "ByteLevel", nullptr)) Refuse("pre_tokenizer must be ByteLevel");
  if (!is("/pre_tokenizer/use_regex", true, true)) Refuse("pre_tokenizer/use_regex must be true");
  if (!is("/model/type", "BPE", "BPE")) Refuse("model/type must be BPE");
  if (!is("/decoder/type", "ByteLevel", "ByteLevel")) {
    Refuse("decoder must be ByteLevel");
  }
  if (!AddsNothing(tokenizer.value("post_processor", json()))) {
    Refuse("a post_processor that adds tokens is not supported");
  }
}

std::vector<AddedToken> ReadAddedTokens(const fs::path& folder, const json& tokenizer,
                                        const Vocabulary::Ids& ids) {
  Options options(folder);
  std::vector<AddedToken> in_tokenizer;
  if (!tokenizer.is_null()) {
    Naming(folder / "tokenizer.json", [&] {
      if (options.is_generic && !IsSet(tokenizer, "/decoder")) Refuse("decoder must be ByteLevel");
      for (const json& token : tokenizer.at("added_tokens")) {
        in_tokenizer.emplace_back(ParseToken(token, /*is_special=*/false)).id =
            TokenId(token.at("id"));
      }
      if (options.is_generic && IsSet(tokenizer, "/padding")) {
        options.roles.emplace("pad_token", ParseToken(tokenizer["padding"].at("pad_token"), true));
      }
    });
  } else if (options.is_generic) {
    Refuse(folder.native(), ": this tokenizer_class needs a tokenizer.json");
  }

  TokenList list(ids);
  if (options.is_generic) {
    for (const AddedToken& token : in_tokenizer) list.Add(token);
  }
  if (!options.listed) options.listed = OlderList(folder, options, in_tokenizer);
  for (const auto& [id, token] : *options.listed) list.Add(token);

  if (!options.is_generic) {
    for (const char* role : {"bos_token", "eos_token", "unk_token"}) {
      options.roles.emplace(role, ParseToken("<|endoftext|>", /*is_special=*/true));
    }
  }
  // Special tokens that are listed keep the flags of the list.
  const TokenList listed = list;
  std::vector<AddedToken> seen;
  const auto add_unlisted = [&](const AddedToken& token) {
    if (listed.Has(token.content) || std::ranges::count(seen, token) > 0) return;
    list.Add(seen.emplace_back(token));
  };
  for (const std::string_view role : kTokenRoles) {
    if (const auto token = options.roles.extract(std::string(role)); token && token.mapped()) {
      add_unlisted(*token.mapped());
    }
  }
  for (const auto& [role, token] : options.roles) {
    // Its id would depend on the order of the keys in the files.
    if (token && !list.Has(token->content) && !ids.contains(token->content)) {
      Refuse(folder.native(), ": ", role, " '", token->content, "' has no id in the tokenizer");
    }
    if (token) add_unlisted(*token);
  }
  for (const AddedToken& token : options.extras.value_or(std::vector<AddedToken>())) {
    add_unlisted(token);
  }
  return list.tokens();
}

}  // namespace gpt2
