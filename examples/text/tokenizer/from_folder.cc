#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "examples/text/input_file.h"
#include "examples/text/tokenizer/definition.h"
#include "examples/text/tokenizer/options.h"
#include "examples/text/tokenizer/pipeline_json.h"
#include "examples/text/tokenizer/token_list.h"
#include "nlohmann/json.hpp"

namespace text {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

// Keeps the merges compactly until the whole file has been read, as the vocabulary may come later.
class PendingMerges {
 public:
  void Take(const json& merge) {
    const int32_t rank = std::ssize(lengths_) + 1;
    if (merge.is_string()) {  // as older files write a pair
      const auto [left, right] = SplitMerge(rank, merge.get_ref<const std::string&>());
      Keep(left, right);
    } else if (merge.is_array() && merge.size() == 2) {
      Keep(merge[0].get_ref<const std::string&>(), merge[1].get_ref<const std::string&>());
    } else {
      Refuse("merge ", rank, " is not a pair of tokens");
    }
  }

  void AddTo(Vocabulary& vocabulary) const {
    vocabulary.merges.reserve(lengths_.size());
    std::string_view rest = text_;
    int32_t rank = 0;
    for (const auto& [left, right] : lengths_) {
      vocabulary.AddMerge(++rank, rest.substr(0, left), rest.substr(left, right));
      rest.remove_prefix(left + right);
    }
  }

 private:
  void Keep(std::string_view left, std::string_view right) {
    text_.append(left).append(right);
    lengths_.emplace_back(left.size(), right.size());
  }

  std::string text_;
  std::vector<std::pair<uint32_t, uint32_t>> lengths_;
};

// Returns the rest of the file, without the vocabulary and the merges.
json ReadTokenizerJson(const fs::path& path, const Options& options, Definition& definition) {
  const auto take_id = [&](const std::string& token, const json& id) {
    if (id.is_array()) Refuse("model/type must be BPE");  // Unigram lists tokens with scores
    definition.vocabulary.ids[token] = TokenId(id);
  };
  PendingMerges merges;
  const auto take_merge = [&](const std::string&, const json& merge) { merges.Take(merge); };
  json tokenizer;
  ReadObject(path, [&](json& object) { tokenizer = std::move(object); },
             {{"/model/vocab", take_id}, {"/model/merges", take_merge}});
  Naming(path, [&] {
    definition.pipeline = ReadPipeline(options, tokenizer);
    const json& model = tokenizer.at("model");
    if (!model.at("vocab").is_object()) Refuse("model/vocab must be an object");
    if (!model.at("merges").is_array()) Refuse("model/merges must be a list");
    merges.AddTo(definition.vocabulary);
  });
  return tokenizer;
}

void ReadVocabAndMerges(const fs::path& folder, Vocabulary& vocabulary) {
  ReadObject(folder / "vocab.json", [&](const json& ids) {
    for (const auto& [token, id] : ids.items()) vocabulary.ids[token] = TokenId(id);
  });
  ReadText(folder / "merges.txt", [&](std::string_view text) {
    absl::ConsumePrefix(&text, "\uFEFF");
    int32_t rank = 0;
    for (const std::string_view line :
         absl::StrSplit(text, absl::ByAnyChar("\r\n"), absl::SkipWhitespace())) {
      if (line.starts_with("#version")) continue;
      const auto [left, right] = SplitMerge(++rank, line);
      vocabulary.AddMerge(rank, left, right);
    }
  });
}

}  // namespace

Definition DefinitionFromFolder(const fs::path& folder) {
  Options options(folder);
  Definition definition;
  json tokenizer;
  if (const fs::path path = folder / "tokenizer.json"; exists(path)) {
    tokenizer = ReadTokenizerJson(path, options, definition);
  } else if (options.kind == TokenizerClass::kGeneric || options.kind == TokenizerClass::kLlama) {
    Refuse(folder.native(), ": this tokenizer_class needs a tokenizer.json");
  } else if (exists(folder / "vocab.json")) {
    ReadVocabAndMerges(folder, definition.vocabulary);
    definition.pipeline = ReadPipeline(options, tokenizer);
  } else {
    Refuse(folder.native(), ": the tokenizer is missing: no tokenizer.json, and no vocab.json");
  }
  definition.added_tokens =
      ReadAddedTokens(folder, std::move(options), tokenizer, definition.vocabulary.ids);
  return definition;
}

}  // namespace text
