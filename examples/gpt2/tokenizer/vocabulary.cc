#include "examples/gpt2/tokenizer/vocabulary.h"

#include <string_view>
#include <vector>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "examples/gpt2/input_file.h"
#include "examples/gpt2/tokenizer/settings.h"
#include "nlohmann/json.hpp"

namespace gpt2 {
namespace {

using nlohmann::json;

void AddMerge(const std::vector<std::string>& pair, int64_t rank, Vocabulary& vocabulary) {
  if (pair.size() != 2) Refuse("merge ", rank, " is not a pair of tokens");
  const auto id_of = [&](const std::string& token) {
    const auto found = vocabulary.ids.find(token);
    if (found == vocabulary.ids.end()) {
      Refuse("merge ", rank, " needs '", token, "', which is not in the vocabulary");
    }
    return found->second;
  };
  const std::pair<int64_t, int64_t> parts = {id_of(pair[0]), id_of(pair[1])};
  vocabulary.merges[parts] = {rank, id_of(pair[0] + pair[1])};
}

// A third word is enough to refuse the line.
std::vector<std::string> WordsOf(std::string_view line) {
  std::vector<std::string> words;
  for (const std::string_view word : absl::StrSplit(line, ' ', absl::SkipEmpty())) {
    if (words.size() > 2) break;
    words.emplace_back(word);
  }
  return words;
}

void ReadIds(const json& ids, Vocabulary& vocabulary) {
  for (const auto& [token, id] : ids.get_ref<const json::object_t&>()) {
    vocabulary.ids[token] = TokenId(id);
  }
}

void ReadModel(const json& model, Vocabulary& vocabulary) {
  ReadIds(model.at("vocab"), vocabulary);
  int64_t rank = 0;
  for (const json& merge : model.at("merges")) {
    // Older files write a pair as one string.
    AddMerge(merge.is_string() ? WordsOf(merge.get_ref<const std::string&>())
                               : merge.get<std::vector<std::string>>(),
             ++rank, vocabulary);
  }
}

void ReadMerges(std::string_view text, Vocabulary& vocabulary) {
  absl::ConsumePrefix(&text, "\uFEFF");
  int64_t rank = 0;
  for (const std::string_view line :
       absl::StrSplit(text, absl::ByAnyChar("\r\n"), absl::SkipWhitespace())) {
    if (!line.starts_with("#version")) AddMerge(WordsOf(line), ++rank, vocabulary);
  }
}

}  // namespace

Vocabulary ReadVocabulary(const std::filesystem::path& folder) {
  Vocabulary vocabulary;
  json tokenizer;
  if (const auto path = folder / "tokenizer.json"; exists(path)) {
    ReadObject(path, [&](json& object) {
      RequirePipelineOfGpt2(object);
      ReadModel(object.at("model"), vocabulary);
      tokenizer = std::move(object);
    });
  } else if (exists(folder / "vocab.json")) {
    ReadObject(folder / "vocab.json", [&](const json& ids) { ReadIds(ids, vocabulary); });
    ReadText(folder / "merges.txt", [&](const std::string& text) { ReadMerges(text, vocabulary); });
  } else {
    Refuse(folder.native(), ": the tokenizer is missing: no tokenizer.json, and no vocab.json");
  }
  vocabulary.added_tokens = ReadAddedTokens(folder, tokenizer, vocabulary.ids);
  return vocabulary;
}

}  // namespace gpt2
