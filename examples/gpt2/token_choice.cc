#include "examples/gpt2/token_choice.h"

#include <algorithm>
#include <limits>
#include <set>
#include <span>

namespace gpt2 {
namespace {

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

int64_t ChooseToken(std::vector<float> logits, const std::vector<int64_t>& tokens, int64_t added,
                    const Config& config) {
  const ChoiceRules& rules = config.rules;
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
    forbid(config.stop_tokens);
  }
  return std::ranges::max_element(logits) - logits.begin();
}

}  // namespace gpt2
