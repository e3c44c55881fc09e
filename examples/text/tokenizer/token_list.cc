#include "examples/text/tokenizer/token_list.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>

#include "examples/text/input_file.h"
#include "nlohmann/json.hpp"

namespace text {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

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

std::vector<AddedToken> ReadAddedTokens(const fs::path& folder, Options options,
                                        const json& tokenizer, const Vocabulary::Ids& ids) {
  const bool is_generic = options.kind == TokenizerClass::kGeneric;
  std::vector<AddedToken> in_tokenizer;
  if (!tokenizer.is_null()) {
    Naming(folder / "tokenizer.json", [&] {
      for (const json& token : tokenizer.at("added_tokens")) {
        in_tokenizer.emplace_back(ParseToken(token, /*is_special=*/false)).id =
            TokenId(token.at("id"));
      }
      if (is_generic && IsSet(tokenizer, "/padding")) {
        options.roles.emplace("pad_token", ParseToken(tokenizer["padding"].at("pad_token"), true));
      }
    });
  }

  TokenList list(ids);
  if (is_generic) {
    for (const AddedToken& token : in_tokenizer) list.Add(token);
  }
  if (!options.listed) options.listed = OlderList(folder, options, in_tokenizer);
  for (const auto& [id, token] : *options.listed) list.Add(token);

  options.AddDefaultRoles();
  // Special tokens that are listed keep the flags of the list.
  const TokenList listed = list;
  std::vector<AddedToken> seen;
  std::vector<std::string> special;
  const auto add_unlisted = [&](const AddedToken& token) {
    special.push_back(token.content);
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
  // Qwen 2's class adds them all once more, which clears their flags.
  if (options.kind == TokenizerClass::kQwen2) {
    for (const std::string& content : special) list.Add({.content = content, .special = true});
  }
  return list.tokens();
}

}  // namespace text
