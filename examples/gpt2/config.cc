#include "examples/gpt2/config.h"

#include <map>
#include <string>

#include "absl/strings/str_join.h"
#include "examples/text/input_file.h"
#include "examples/text/settings.h"
#include "nlohmann/json.hpp"

namespace gpt2 {
namespace {

using nlohmann::json;
using text::ReadObject;
using text::Refuse;
using text::Settings;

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

}  // namespace

Config ReadConfig(const std::filesystem::path& folder) {
  Config config;
  ReadObject(folder / "config.json",
             [&](const json& values) { ReadArchitecture(Settings(values), config); });
  const text::Generation generation = text::ReadGeneration(folder);
  config.stop_tokens = generation.stop_tokens;
  config.rules = generation.rules;
  return config;
}

}  // namespace gpt2
