#include "examples/gpt2/vocabulary.h"

#include <initializer_list>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "examples/gpt2/input_file.h"
#include "nlohmann/json.hpp"

namespace gpt2 {
namespace {

using nlohmann::json;

constexpr const char* kEndOfText = "<|endoftext|>";

// Refuses each of these settings, given as JSON pointers, unless it is absent, empty or false.
void RequireOff(const InputFile& file, const json& object,
                std::initializer_list<const char*> settings) {
  for (const char* setting : settings) {
    const json::json_pointer pointer(setting);
    if (!object.contains(pointer)) continue;
    const json& value = object[pointer];
    if (!value.empty() && value != false) file.Refuse(setting + 1, " is not supported");
  }
}

void AddMerge(const InputFile& file, const std::vector<std::string>& pair, int64_t rank,
              Vocabulary& vocabulary) {
  if (pair.size() != 2) file.Refuse("merge ", rank, " is not a pair of tokens");
  const auto id_of = [&](const std::string& token) {
    const auto found = vocabulary.ids.find(token);
    if (found == vocabulary.ids.end()) {
      file.Refuse("merge ", rank, " needs '", token, "', which is not in the vocabulary");
    }
    return found->second;
  };
  const std::pair<int64_t, int64_t> parts = {id_of(pair[0]), id_of(pair[1])};
  vocabulary.merges[parts] = {rank, id_of(pair[0] + pair[1])};
}

void AddToken(const InputFile& file, const json& token, int64_t id, Vocabulary& vocabulary) {
  RequireOff(file, token, {"/lstrip", "/rstrip", "/single_word"});
  vocabulary.added_tokens[token.at("content").get<std::string>()] = id;
}

void ReadTokenizer(const InputFile& file, Vocabulary& vocabulary) {
  const json tokenizer = file.ParseObject();
  RequireOff(file, tokenizer,
             {"/normalizer", "/pre_tokenizer/add_prefix_space", "/post_processor/special_tokens",
              "/model/ignore_merges", "/model/byte_fallback"});
  if (tokenizer.at("pre_tokenizer").at("type") != "ByteLevel") {
    file.Refuse("pre_tokenizer must be ByteLevel");
  }
  const json& model = tokenizer.at("model");
  model.at("vocab").get_to(vocabulary.ids);
  int64_t rank = 0;
  for (const json& merge : model.at("merges")) {
    // Older files write a pair as one string.
    std::vector<std::string> pair;
    if (merge.is_string()) {
      pair = absl::StrSplit(merge.get_ref<const std::string&>(), ' ');
    } else {
      merge.get_to(pair);
    }
    AddMerge(file, pair, ++rank, vocabulary);
  }
  for (const json& token : tokenizer.at("added_tokens")) {
    AddToken(file, token, token.at("id").get<int64_t>(), vocabulary);
  }
}

void ReadIds(const InputFile& file, Vocabulary& vocabulary) {
  file.ParseObject().get_to(vocabulary.ids);
}

void ReadMerges(const InputFile& file, Vocabulary& vocabulary) {
  int64_t rank = 0;
  for (const std::string_view line :
       absl::StrSplit(file.bytes(), absl::ByAnyChar("\r\n"), absl::SkipWhitespace())) {
    if (line.starts_with("#version")) continue;
    AddMerge(file, absl::StrSplit(line, ' ', absl::SkipEmpty()), ++rank, vocabulary);
  }
}

void ReadAddedTokens(const InputFile& file, Vocabulary& vocabulary) {
  vocabulary.added_tokens.merge(file.ParseObject().get<std::map<std::string, int64_t>>());
}

void ReadSettings(const InputFile& file, Vocabulary& vocabulary) {
  const json settings = file.ParseObject();
  RequireOff(file, settings,
             {"/add_prefix_space", "/add_bos_token", "/add_eos_token", "/split_special_tokens"});
  if (!settings.contains("added_tokens_decoder")) return;
  for (const auto& [key, token] : settings["added_tokens_decoder"].items()) {
    int64_t id = 0;
    if (!absl::SimpleAtoi(key, &id)) file.Refuse("'", key, "' is not a token's id");
    AddToken(file, token, id, vocabulary);
  }
}

}  // namespace

Vocabulary ReadVocabulary(const std::filesystem::path& folder) {
  Vocabulary vocabulary;
  const auto has = [&](const char* name) { return std::filesystem::exists(folder / name); };
  const auto read = [&](const char* name, void (*reader)(const InputFile&, Vocabulary&)) {
    const InputFile file(folder / name);
    try {
      reader(file, vocabulary);
    } catch (const json::exception& error) {
      file.Refuse("not a GPT-2 tokenizer's file: ", error.what());
    }
  };

  if (has("tokenizer.json")) {
    read("tokenizer.json", ReadTokenizer);
  } else if (has("vocab.json")) {
    read("vocab.json", ReadIds);
    read("merges.txt", ReadMerges);
  } else {
    throw std::runtime_error(absl::StrCat(
        folder.native(), ": the tokenizer is missing: no tokenizer.json, and no vocab.json"));
  }
  if (has("added_tokens.json")) read("added_tokens.json", ReadAddedTokens);
  if (has("tokenizer_config.json")) read("tokenizer_config.json", ReadSettings);

  if (const auto found = vocabulary.ids.find(kEndOfText); found != vocabulary.ids.end()) {
    vocabulary.added_tokens.insert(*found);
  }
  return vocabulary;
}

}  // namespace gpt2
