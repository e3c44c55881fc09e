#include "examples/llama/source.h"

#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

#include "examples/text/hub.h"
#include "examples/text/input_file.h"

namespace llama {
namespace {

using nlohmann::json;

json AsJson(tenuto::GgufValue entry) {
  const auto convert = []<typename T>(T& value) -> json {
    if constexpr (std::is_same_v<T, std::vector<tenuto::GgufValue>>) {
      json list = json::array();
      for (tenuto::GgufValue& item : value) list.push_back(AsJson(std::move(item)));
      return list;
    } else if constexpr (std::is_same_v<T, int64_t>) {
      return value < 0 ? json(value) : json(static_cast<uint64_t>(value));  // as if it were parsed
    } else {
      return std::move(value);
    }
  };
  return std::visit(convert, entry.value);
}

text::Generation GenerationOfGguf(const json& metadata) {
  text::Generation generation;
  for (const char* role : {"eos", "eot", "eom"}) {
    const std::string key = std::string("tokenizer.ggml.") + role + "_token_id";
    if (metadata.contains(key)) generation.stop_tokens.push_back(text::TokenId(metadata[key]));
  }
  return generation;
}

}  // namespace

template <typename Result>
Result Source::FromMetadata(Result (*work)(const json&)) const {
  std::optional<Result> result;
  text::Naming(path_, [&] { result.emplace(work(metadata_)); });
  return std::move(result).value();
}

Source::Source(const std::string& model)
    : is_gguf_(std::filesystem::is_regular_file(model) ||
               (model.ends_with(".gguf") && !std::filesystem::is_directory(model))),
      path_(is_gguf_ ? std::filesystem::path(model) : text::LocateModel(model)) {
  if (!is_gguf_) {
    config_ = ReadConfig(path_);
    return;
  }
  tenuto::GgufFile file = tenuto::load_gguf(path_);
  tensors_ = std::move(file.tensors);
  for (auto& [key, value] : file.metadata) metadata_[key] = AsJson(std::move(value));
  config_ = FromMetadata(ConfigOfGguf);
}

text::Tokenizer Source::ReadTokenizer() const {
  return is_gguf_ ? FromMetadata(text::Tokenizer::FromGguf) : text::Tokenizer(path_);
}

text::ChatTemplate Source::ReadChatTemplate() const {
  return is_gguf_ ? FromMetadata(text::ChatTemplate::FromGguf) : text::ChatTemplate(path_);
}

text::Generation Source::ReadGeneration() const {
  return is_gguf_ ? FromMetadata(GenerationOfGguf) : text::ReadGeneration(path_);
}

Model Source::ReadModel() && {
  metadata_ = {};
  if (!is_gguf_) return {config_, ReadWeights(path_, config_)};
  Weights weights;
  text::Naming(path_, [&] { weights = WeightsOfGguf(std::move(tensors_), config_); });
  return {config_, std::move(weights)};
}

}  // namespace llama
