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
  explicit Settings(const json& values) : values_(values) {}

  template <typename T>
  void Read(const char* key, T& value) const {
    if (!Has(key)) return;
    try {
      values_[key].get_to(value);
    } catch (const json::exception& error) {
      Refuse(key, " has the wrong type: ", error.what());
    }
  }

  void ReadSize(const char* key, int64_t& size, int64_t least = 1) const {
    if (Has(key)) size = Integer(key, values_[key], least);
  }

  // The key holds null, one id or a list of them.
  void ReadTokens(const char* key, std::vector<int64_t>& tokens) const {
    if (!values_.contains(key)) return;
    tokens.clear();
    for (const json& token : values_[key]) tokens.push_back(Integer(key, token, 0));
  }

  bool Has(const char* key) const { return values_.contains(key) && !values_[key].is_null(); }

  // Refuses the key, unless it is absent or has the value at which it does nothing.
  void RequireNeutral(const char* key, const json& neutral) const {
    if (Has(key) && values_[key] != neutral)
      Refuse(key, " is not supported, unless it is ", neutral.dump());
  }

 private:
  int64_t Integer(const char* key, const json& value, int64_t least) const {
    constexpr int64_t kMost = std::numeric_limits<int32_t>::max();
    if (!value.is_number_integer() || value.get<int64_t>() < least ||
        value.get<int64_t>() > kMost) {
      Refuse(key, " must be an integer from ", least, " to ", kMost);
    }
    return value.get<int64_t>();
  }

  const json& values_;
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
    Refuse("activation_function '", name, "' is not supported; use one of ",
           absl::StrJoin(activations, ", ", append_name));
  }
  return activations.at(name);
}

void ReadArchitecture(const Settings& settings, Config& config) {
  std::string model_type = "gpt2";
  settings.Read("model_type", model_type);
  if (model_type != "gpt2") Refuse("model_type is '", model_type, "', not 'gpt2'");
  settings.RequireNeutral("is_causal", true);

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
    Refuse("n_embd (", config.width, ") is not a multiple of n_head (", config.heads, ")");
  }
  config.mlp_width = 4 * config.width;
  settings.ReadSize("n_inner", config.mlp_width);

  config.activation = ReadActivation(settings);
  settings.Read("layer_norm_epsilon", config.epsilon);
  if (config.epsilon < 0) Refuse("layer_norm_epsilon must not be negative");
  settings.Read("scale_attn_weights", config.scale_by_head_width);
  settings.Read("scale_attn_by_inverse_layer_idx", config.scale_by_layer);
  settings.Read("tie_word_embeddings", config.tied_embeddings);
}

// Those that only sampling reads, such as the temperature, do not matter to a greedy choice.
void ReadGeneration(const json& values, Config& config) {
  const Settings settings(values);
  for (const char* key : {"num_beams", "guidance_scale", "encoder_repetition_penalty"}) {
    settings.RequireNeutral(key, 1);
  }
  for (const char* key : {"forced_bos_token_id", "forced_eos_token_id", "watermarking_config"}) {
    settings.RequireNeutral(key, nullptr);
  }
  RequireOff(values, {"/bad_words_ids", "/force_words_ids", "/constraints", "/sequence_bias",
                      "/stop_strings", "/exponential_decay_length_penalty", "/penalty_alpha",
                      "/encoder_no_repeat_ngram_size", "/dola_layers", "/token_healing",
                      "/remove_invalid_values", "/max_time"});
  if (values.value("cache_implementation", json()) == "quantized") {
    Refuse("cache_implementation 'quantized' is not supported");
  }

  settings.ReadTokens("eos_token_id", config.stop_tokens);
  ChoiceRules& rules = config.rules;
  settings.Read("repetition_penalty", rules.repetition_penalty);
  if (rules.repetition_penalty <= 0) Refuse("repetition_penalty must be positive");
  settings.ReadSize("no_repeat_ngram_size", rules.no_repeat_ngram_size, 0);
  settings.ReadSize("min_length", rules.min_length, 0);
  if (settings.Has("min_new_tokens")) {
    settings.ReadSize("min_new_tokens", rules.min_new_tokens.emplace(), 0);
  }
  settings.ReadTokens("suppress_tokens", rules.suppress_tokens);
  settings.ReadTokens("begin_suppress_tokens", rules.begin_suppress_tokens);
}

}  // namespace

Config ReadConfig(const std::filesystem::path& folder) {
  Config config;
  const std::filesystem::path architecture = folder / "config.json";
  const std::filesystem::path generation = folder / "generation_config.json";
  ReadObject(architecture, [&](const json& values) { ReadArchitecture(Settings(values), config); });
  // Older models keep these settings in config.json. As in transformers, the two are never merged.
  ReadObject(exists(generation) ? generation : architecture,
             [&](const json& values) { ReadGeneration(values, config); });
  return config;
}

}  // namespace gpt2
