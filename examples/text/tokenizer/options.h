#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "examples/text/tokenizer/added_tokens.h"
#include "nlohmann/json_fwd.hpp"

namespace text {

// In the order in which those that have no id get one.
inline constexpr std::array<std::string_view, 7> kTokenRoles = {
    "bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"};

// The class that AutoTokenizer picks. The generic one runs tokenizer.json as it stands. The others
// take only the vocabulary, the merges and the post-processor from there.
enum class TokenizerClass : uint8_t { kGeneric, kGpt2, kLlama, kQwen2 };

// From its text, or from an object with its flags.
AddedToken ParseToken(const nlohmann::json& token, bool is_special);

// What config.json, tokenizer_config.json and special_tokens_map.json say of the tokenizer, taken
// as AutoTokenizer takes it. A setting that is not followed is refused by name.
class Options {
 public:
  explicit Options(const std::filesystem::path& folder);

  // Gives the roles that the files do not mention the tokens that the class has for them.
  void AddDefaultRoles();
  // Whether a token of added_tokens.json is special.
  bool IsSpecial(const std::string& content) const;

  TokenizerClass kind = TokenizerClass::kGpt2;
  // Llama's class puts a space before the text, and with `legacy` after each added token too.
  bool add_prefix_space = true, legacy = false;
  std::optional<std::map<int64_t, AddedToken>> listed;     // by id
  std::map<std::string, std::optional<AddedToken>> roles;  // nothing for one that is set to null
  std::optional<std::vector<AddedToken>> extras;

 private:
  void TakeList(const nlohmann::json& tokens);
  void TakeTokens(const nlohmann::json& settings, bool is_config);
  void TakeRole(const std::string& role, const nlohmann::json& token);

  bool has_tokenizer_json_;
  // When transformers reads added_tokens.json, it has not yet looked into the objects that have a
  // `__type`, nor at the older name of the list in special_tokens_map.json.
  std::set<std::string> special_roles_, special_extras_;
};

}  // namespace text
