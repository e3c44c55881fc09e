#include "examples/text/generation.h"
#include "examples/text/input_file.h"
#include "examples/text/settings.h"
#include "nlohmann/json.hpp"

#include <algorithm>
#include <limits>
#include <set>
#include <span>

namespace text {
namespace {

using nlohmann::json;

// Those that only sampling reads, such as the temperature, are left to flags.
void ReadSettings(const json& values, Generation& generation) {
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

  settings.ReadTokens("eos_token_id", generation.stop_tokens);
  ChoiceRules& rules = generation.rules;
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

// The tokens that would complete a run of `length` tokens that has been seen before.
std::vector<int64_t> Repeats(std::span<const int64_t> tokens, int64_t length) {
  std::vector<int64_t> repeats;
  for (int64_t start = 0; length > 0 && start + length <= std::ssize(tokens); ++start) {
    if (std::ranges::equal(tokens.subspan(start, length - 1), tokens.last(length - 1))) {
      repeats.push_back(tokens[start + length - 1]);
    }
  }
  return repeats;
}

}  // namespace

Generation ReadGeneration(const std::filesystem::path& folder) {
  Generation generation;
  const std::filesystem::path own = folder / "generation_config.json";
  // Older models keep these settings in config.json. As in transformers, the two are never merged.
  ReadObject(exists(own) ? own : folder / "config.json",
             [&](const json& values) { ReadSettings(values, generation); });
  return generation;
}

void ApplyRules(const Generation& generation, std::span<const int64_t> tokens, int64_t added,
                std::span<float> logits) {
  const ChoiceRules& rules = generation.rules;
  for (const int64_t token : std::set(tokens.begin(), tokens.end())) {
    float& logit = logits[token];
    logit = logit < 0 ? logit * rules.repetition_penalty : logit / rules.repetition_penalty;
  }
  const auto forbid = [&](const std::vector<int64_t>& forbidden) {
    for (const int64_t token : forbidden) {
      if (token < std::ssize(logits)) logits[token] = -std::numeric_limits<float>::infinity();
    }
  };
  forbid(Repeats(tokens, rules.no_repeat_ngram_size));
  forbid(rules.suppress_tokens);
  if (added == 0) forbid(rules.begin_suppress_tokens);
  if (rules.min_new_tokens ? added < *rules.min_new_tokens
                           : std::ssize(tokens) < rules.min_length) {
    forbid(generation.stop_tokens);
  }
}

}  // namespace text
