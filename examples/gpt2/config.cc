#include "examples/gpt2/config.h"

#include <limits>
#include <map>
#include <string>

#include "absl/strings/str_join.h"
#include "examples/gpt2/input_file.h"
#include "nlohmann/json.hpp"

namespace gpt2 {
namespace {

using nlohmann::json;

// The keys of a JSON file. Reading one that is absent leaves its default in place.
class Settings {
 public:
  explicit Settings(const std::filesystem::path& path)
      : file_(path), values_(file_.ParseObject()) {}

  const InputFile& file() const { return file_; }

  template <typename T>
  void Read(const char* key, T& value) const {
    if (!IsSet(key)) return;
    try {
      values_[key].get_to(value);
    } catch (const json::exception& error) {
      file_.Refuse(key, " has the wrong type: ", error.what());
    }
  }

  void ReadSize(const char* key, int64_t& size) const {
    if (IsSet(key)) size = Integer(key, values_[key], 1);
  }

  // The key holds null, one id or a list of them.
  void ReadTokens(const char* key, std::vector<int64_t>& tokens) const {
    if (!values_.contains(key)) return;
    tokens.clear();
    for (const json& token : values_[key]) tokens.push_back(Integer(key, token, 0));
  }

 private:
  bool IsSet(const char* key) const { return values_.contains(key) && !values_[key].is_null(); }

  int64_t Integer(const char* key, const json& value, int64_t least) const {
    constexpr int64_t kMost = std::numeric_limits<int32_t>::max();
    if (!value.is_number_integer() || value.get<int64_t>() < least ||
        value.get<int64_t>() > kMost) {
      file_.Refuse(key, " must be an integer from ", least, " to ", kMost);
    }
    return value.get<int64_t>();
  }

  InputFile file_;
  json values_;
};

Activation ReadActivation(const Settings& settings) {
  const std::map<std::string, Activation> activations = {
      {"gelu_new", Activation::kGeluTanh},  {"gelu_pytorch_tanh", Activation::kGeluTanh},
      {"gelu_fast", Activation::kGeluTanh}, {"gelu", Activation::kGelu},
      {"relu", Activation::kRelu},          {"silu", Activation::kSilu},
      {"swish", Activation::kSilu},
  };
  std::string name = "gelu_new";
  settings.Read("activation_function", name);
  if (!activations.contains(name)) {
    const auto append_name = [](std::string* out, const auto& entry) { *out += entry.first; };
    settings.file().Refuse("activation_function '", name, "' is not supported; use one of ",
                           absl::StrJoin(activations, ", ", append_name));
  }
  return activations.at(name);
}

}  // namespace

Config ReadConfig(const std::filesystem::path& folder) {
  const Settings settings(folder / "config.json");
  std::string model_type = "gpt2";
  settings.Read("model_type", model_type);
  if (model_type != "gpt2") settings.file().Refuse("model_type is '", model_type, "', not 'gpt2'");

  Config config;
  settings.ReadSize("vocab_size", config.vocabulary);
  settings.ReadSize("n_positions", config.context);
  settings.ReadSize("n_embd", config.width);
  settings.ReadSize("n_layer", config.layers);
  settings.ReadSize("n_head", config.heads);
  // transformers also knows these four by the names that its other models use.
  settings.ReadSize("max_position_embeddings", config.context);
  settings.ReadSize("hidden_size", config.width);
  settings.ReadSize("num_hidden_layers", config.layers);
  settings.ReadSize("num_attention_heads", config.heads);
  if (config.width % config.heads != 0) {
    settings.file().Refuse("n_embd (", config.width, ") is not a multiple of n_head (",
                           config.heads, ")");
  }
  config.mlp_width = 4 * config.width;
  settings.ReadSize("n_inner", config.mlp_width);

  config.activation = ReadActivation(settings);
  settings.Read("layer_norm_epsilon", config.epsilon);
  if (config.epsilon < 0) settings.file().Refuse("layer_norm_epsilon must not be negative");
  settings.Read("scale_attn_weights", config.scale_by_head_width);
  settings.Read("scale_attn_by_inverse_layer_idx", config.scale_by_layer);
  settings.Read("tie_word_embeddings", config.tied_embeddings);

  settings.ReadTokens("eos_token_id", config.stop_tokens);
  if (const auto path = folder / "generation_config.json"; std::filesystem::exists(path)) {
    Settings(path).ReadTokens("eos_token_id", config.stop_tokens);
  }
  return config;
}

}  // namespace gpt2
