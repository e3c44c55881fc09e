#include "examples/llama/config.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include "examples/text/input_file.h"
#include "examples/text/settings.h"

namespace llama {
namespace {

using nlohmann::json;
using text::Refuse;
using text::Settings;

constexpr double kTurn = 2 * std::numbers::pi;
constexpr int64_t kMaxLayers = 1024, kMaxHeadWidth = 4096;

int64_t RequiredSize(const Settings& settings, const std::string& key) {
  if (!settings.Has(key.c_str())) Refuse(key, " is missing");
  int64_t size = 0;
  settings.ReadSize(key.c_str(), size);
  return size;
}

double Positive(const Settings& settings, const std::string& key, double value = 0) {
  settings.Read(key.c_str(), value);
  if (!(value > 0)) Refuse(key, " must be a positive number");
  return value;
}

void CheckSizes(const Config& config) {
  if (config.layers > kMaxLayers)
    Refuse(config.layers, " layers are past the limit of ", kMaxLayers);
  if (config.heads % config.key_heads != 0) {
    Refuse(config.key_heads, " heads of keys do not divide the ", config.heads, " of queries");
  }
  if (config.head_width % 2 != 0 || config.head_width < 2 || config.head_width > kMaxHeadWidth) {
    Refuse("the width of a head must be even and at most ", kMaxHeadWidth, ", but is ",
           config.head_width);
  }
}

// `rope` has the keys of transformers' rope_parameters. Each kind of scaling slows some of the
// pairs by `factor`, and blends the pairs between those and the others.
void SetRotation(const json& rope, Config& config) {
  const Settings settings(rope);
  settings.RequireNeutral("partial_rotary_factor", 1);
  std::string kind = "default";
  settings.Read("type", kind);
  settings.Read("rope_type", kind);
  if (kind != "default" && kind != "linear" && kind != "llama3" && kind != "yarn") {
    Refuse("rotary positions of the type '", kind,
           "' are not supported; default, linear, llama3 and yarn are");
  }
  const double base = Positive(settings, "rope_theta", 10000);
  const double factor = kind == "default" ? 1 : Positive(settings, "factor");
  const double trained =
      Positive(settings, "original_max_position_embeddings", static_cast<double>(config.context));
  const auto width = static_cast<double>(config.head_width);

  const auto slowed_share = [&](double pair, double rate) -> double {
    if (kind == "llama3") {
      const double low = Positive(settings, "low_freq_factor"),
                   high = Positive(settings, "high_freq_factor");
      return (high - (trained * rate / kTurn)) / (high - low);
    }
    if (kind != "yarn") return 1;
    const auto pair_that_turns = [&](double turns) {
      return width * std::log(trained / (turns * kTurn)) / (2 * std::log(base));
    };
    const double first =
        std::max(std::floor(pair_that_turns(Positive(settings, "beta_fast", 32))), 0.0);
    const double last =
        std::min(std::ceil(pair_that_turns(Positive(settings, "beta_slow", 1))), width - 1);
    return (pair - first) / std::max(last - first, 1e-3);
  };
  for (int64_t i = 0; i < config.head_width / 2; ++i) {
    const auto pair = static_cast<double>(i);
    const double rate = std::pow(base, -2 * pair / width);
    config.rotation_rates.push_back(static_cast<float>(
        std::lerp(rate, rate / factor, std::clamp(slowed_share(pair, rate), 0.0, 1.0))));
  }
  if (kind != "yarn") return;
  text::RequireOff(rope, {"/mscale", "/mscale_all_dim"});
  settings.RequireNeutral("truncate", true);
  config.rotation_scale =
      Positive(settings, "attention_factor", 1 + (0.1 * std::log(std::max(factor, 1.0))));
}

// Within its window, a model with a sliding one sees every token, as this one does.
void LimitToWindow(const Settings& settings, const std::string& key, Config& config) {
  int64_t window = config.context;
  settings.ReadSize(key.c_str(), window);
  if (window >= config.context) return;
  config.context = window;
  config.context_name = "sliding window";
}

bool HasSlidingLayer(const json& qwen2, int64_t layers) {
  if (!text::IsSet(qwen2, "/use_sliding_window")) return false;
  const Settings settings(qwen2);
  int64_t full_layers = 28;  // the default in transformers
  settings.ReadSize("max_window_layers", full_layers, /*least=*/0);
  std::vector<std::string> types;
  settings.Read("layer_types", types);
  return types.empty() ? full_layers < layers : std::ranges::count(types, "sliding_attention") > 0;
}

Config ConfigOf(const json& values) {
  const Settings settings(values);
  std::string type;
  settings.Read("model_type", type);
  if (type != "llama" && type != "mistral" && type != "qwen2") {
    Refuse("model_type '", type, "' is not supported; llama, mistral and qwen2 are");
  }
  settings.RequireNeutral("hidden_act", "silu");
  settings.RequireNeutral("is_causal", true);
  text::RequireOff(values, {"/quantization_config"});
  Config config = {.vocabulary = RequiredSize(settings, "vocab_size"),
                   .context = RequiredSize(settings, "max_position_embeddings"),
                   .layers = RequiredSize(settings, "num_hidden_layers"),
                   .width = RequiredSize(settings, "hidden_size"),
                   .mlp_width = RequiredSize(settings, "intermediate_size"),
                   .heads = RequiredSize(settings, "num_attention_heads"),
                   .epsilon = Positive(settings, "rms_norm_eps", 1e-6)};
  config.key_heads = config.heads;
  config.head_width = config.width / config.heads;
  settings.ReadSize("num_key_value_heads", config.key_heads);
  settings.ReadSize("head_dim", config.head_width);
  settings.Read("tie_word_embeddings", config.tied_embeddings);
  CheckSizes(config);

  // Older files keep some of these outside.
  json rope = json::object();
  for (const char* key : {"rope_theta", "partial_rotary_factor"}) {
    if (settings.Has(key)) rope[key] = values[key];
  }
  for (const char* key : {"rope_parameters", "rope_scaling"}) {
    if (settings.Has(key)) rope.update(values[key]);
  }
  SetRotation(rope, config);
  if (type == "mistral" || (type == "qwen2" && HasSlidingLayer(values, config.layers))) {
    LimitToWindow(settings, "sliding_window", config);
  }
  return config;
}

}  // namespace

Config ReadConfig(const std::filesystem::path& folder) {
  Config config;
  text::ReadObject(folder / "config.json", [&](const json& values) { config = ConfigOf(values); });
  return config;
}

Config ConfigOfGguf(const json& metadata) {
  const Settings settings(metadata);
  std::string type;
  settings.Read("general.architecture", type);
  if (type != "llama" && type != "qwen2")
    Refuse("the architecture '", type, "' is not supported; llama and qwen2 are");
  const auto key = [&](const char* name) { return type + "." + name; };
  settings.RequireNeutral("split.count", 1);
  settings.RequireNeutral(key("expert_count").c_str(), 0);
  Config config = {.context = RequiredSize(settings, key("context_length")),
                   .layers = RequiredSize(settings, key("block_count")),
                   .width = RequiredSize(settings, key("embedding_length")),
                   .mlp_width = RequiredSize(settings, key("feed_forward_length")),
                   .heads = RequiredSize(settings, key("attention.head_count")),
                   .epsilon = Positive(settings, key("attention.layer_norm_rms_epsilon")),
                   .rotates_neighbours = type == "llama"};
  config.key_heads = config.heads;
  config.head_width = config.width / config.heads;
  settings.ReadSize(key("attention.head_count_kv").c_str(), config.key_heads);
  settings.ReadSize(key("attention.key_length").c_str(), config.head_width);
  for (const char* name : {"attention.value_length", "rope.dimension_count"}) {
    settings.RequireNeutral(key(name).c_str(), config.head_width);
  }
  settings.RequireNeutral(key("rope.scaling.attn_factor").c_str(), 1);
  CheckSizes(config);

  json rope = json::object();
  const std::pair<const char*, const char*> names[] = {
      {"rope.freq_base", "rope_theta"},
      {"rope.scale_linear", "factor"},
      {"rope.scaling.factor", "factor"},
      {"rope.scaling.type", "rope_type"},
      {"rope.scaling.original_context_length", "original_max_position_embeddings"},
      {"rope.scaling.yarn_attn_factor", "attention_factor"},
      {"rope.scaling.yarn_beta_fast", "beta_fast"},
      {"rope.scaling.yarn_beta_slow", "beta_slow"}};
  for (const auto& [theirs, ours] : names) {
    if (metadata.contains(key(theirs))) rope[ours] = metadata[key(theirs)];
  }
  if (rope.contains("factor")) rope.emplace("rope_type", "linear");
  if (rope.value("rope_type", "") == "none") rope.erase("rope_type");
  SetRotation(rope, config);
  LimitToWindow(settings, key("attention.sliding_window"), config);
  return config;
}

}  // namespace llama
