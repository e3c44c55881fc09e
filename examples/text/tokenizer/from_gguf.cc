#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "examples/text/input_file.h"
#include "examples/text/tokenizer/definition.h"
#include "examples/text/tokenizer/gguf_keys.h"
#include "examples/text/tokenizer/utf8.h"
#include "nlohmann/json.hpp"

namespace text {
namespace {

using nlohmann::json;

// Finding a token's merges from the scores takes time in the square of its length.
constexpr size_t kMaxTokenBytes = 1024;

// The values of token_type whose tokens are found whole in the text.
constexpr int kUnknown = 2, kControl = 3, kUserDefined = 4;

// A file has only a name for its steps.
Pipeline PipelineNamed(const std::string& pre) {
  if (pre == "gpt-2") return Pipeline::ByteLevel({Pattern(kGpt2Words)});
  if (pre == "smollm") return Pipeline::ByteLevel({Pattern(kEachDigit), Pattern(kGpt2Words)});
  if (pre == "qwen2") {
    Pipeline pipeline = Pipeline::ByteLevel({Pattern(kQwen2Words)});
    pipeline.normalizers = {Normalizer::kNfc};
    return pipeline;
  }
  if (pre != "llama-bpe" && pre != "tekken") {
    Refuse(GgufKeys::FullName("pre"), " '", pre, "' is not supported");
  }
  Pipeline pipeline = Pipeline::ByteLevel({Pattern(pre == "tekken" ? kTekkenWords : kLlama3Words)});
  pipeline.ignore_merges = true;
  return pipeline;
}

Pipeline ReadPipeline(const GgufKeys& keys) {
  const auto require_off = [&](const char* key) {
    if (keys.Flag(key, false)) Refuse(GgufKeys::FullName(key), " is not supported");
  };
  require_off("remove_extra_whitespaces");
  require_off("add_sep_token");
  for (const char* key : {"precompiled_charsmap", "added_tokens"}) {
    if (keys.Has(key)) Refuse(GgufKeys::FullName(key), " is not supported");
  }

  Pipeline pipeline;
  if (const std::string& model = keys.Text("model"); model == "gpt2") {
    require_off("add_space_prefix");
    pipeline = PipelineNamed(keys.Text("pre"));
  } else if (model == "llama") {
    if (keys.Has("pre") && keys.Text("pre") != "default") {
      Refuse(GgufKeys::FullName("pre"), " '", keys.Text("pre"), "' is not supported for 'llama'");
    }
    pipeline = Pipeline::SentencePiece(keys.Flag("add_space_prefix", true) ? Prefix::kFirst
                                                                           : Prefix::kNever);
  } else {
    Refuse(GgufKeys::FullName("model"), " '", model, "' is not supported");
  }
  // Older files of Llama and Mistral leave out that their texts start with that token.
  if (keys.Flag("add_bos_token", !pipeline.byte_level || pipeline.ignore_merges)) {
    pipeline.before = {keys.Id("bos_token_id")};
  }
  if (keys.Flag("add_eos_token", false)) pipeline.after = {keys.Id("eos_token_id")};
  return pipeline;
}

void ReadTokens(const GgufKeys& keys, Definition& definition) {
  const json& tokens = keys.Texts("tokens");
  const json& types = keys.Numbers("token_type");
  definition.vocabulary.ids.reserve(tokens.size());
  for (int32_t id = 0; id < std::ssize(tokens); ++id) {
    const auto& token = tokens[id].get_ref<const std::string&>();
    if (token.size() > kMaxTokenBytes || FindInvalidUtf8(token)) {
      Refuse(GgufKeys::FullName("tokens"), ": token ", id, " is not UTF-8 of at most ",
             kMaxTokenBytes, " bytes");
    }
    definition.vocabulary.ids[token] = id;
    if (types[id] == kUnknown || types[id] == kControl || types[id] == kUserDefined) {
      definition.added_tokens.push_back({.content = token, .id = id});
    }
  }
}

void ReadMerges(const GgufKeys& keys, Vocabulary& vocabulary) {
  const json& merges = keys.Texts("merges");
  vocabulary.merges.reserve(merges.size());
  Naming(GgufKeys::FullName("merges"), [&] {
    int32_t rank = 0;
    for (const json& merge : merges) {
      const auto [left, right] = SplitMerge(++rank, merge.get_ref<const std::string&>());
      vocabulary.AddMerge(rank, left, right);
    }
  });
}

// SentencePiece joins any two tokens that spell a third, the third of highest score first. Ties are
// broken as transformers breaks them: by its id, and then by the scores of the two.
void DeriveMerges(const GgufKeys& keys, Vocabulary& vocabulary) {
  struct Candidate {
    int32_t result, left, right;
  };
  const json& tokens = keys.Texts("tokens");
  const std::vector<double> scores = keys.Numbers("scores");
  std::vector<Candidate> candidates;
  for (int32_t id = 0; id < std::ssize(tokens); ++id) {
    const std::string_view token = tokens[id].get_ref<const std::string&>();
    for (size_t cut = 1; cut < token.size(); ++cut) {
      const auto left = vocabulary.ids.find(token.substr(0, cut));
      if (left == vocabulary.ids.end()) continue;
      const auto right = vocabulary.ids.find(token.substr(cut));
      if (right != vocabulary.ids.end()) candidates.push_back({id, left->second, right->second});
    }
  }
  std::ranges::stable_sort(candidates, {}, [&](const Candidate& one) {
    return std::tuple(-scores[one.result], one.result, -scores[one.left], -scores[one.right]);
  });
  vocabulary.merges.reserve(candidates.size());
  int32_t rank = 0;
  for (const auto& [result, left, right] : candidates) {
    vocabulary.merges[{left, right}] = {++rank, result};
  }
}

}  // namespace

Definition DefinitionFromGguf(const json& metadata) {
  const GgufKeys keys(metadata);
  keys.Texts("tokens");  // first, since the ids of the pipeline are checked against them
  Definition definition = {.pipeline = ReadPipeline(keys)};
  ReadTokens(keys, definition);
  if (definition.pipeline.byte_level || keys.Has("merges")) {
    ReadMerges(keys, definition.vocabulary);
  } else {
    DeriveMerges(keys, definition.vocabulary);
  }
  return definition;
}

}  // namespace text
