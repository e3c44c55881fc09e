#include "examples/gpt2/generate.h"

#include <algorithm>
#include <stdexcept>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "examples/text/generation.h"
#include "tenuto/tenuto.h"

namespace gpt2 {

namespace tn = tenuto;

namespace {

int64_t ChooseToken(const tn::Tensor& result, const std::vector<int64_t>& tokens, int64_t added,
                    const Config& config) {
  const auto* first = result.const_data_ptr<float>();
  std::vector<float> logits(first, first + config.vocabulary);
  text::ApplyRules({config.stop_tokens, config.rules}, tokens, added, logits);
  return std::ranges::max_element(logits) - logits.begin();
}

}  // namespace

void CheckRequest(const Config& config, const std::vector<int64_t>& prompt, int64_t count) {
  const auto refuse = [](const auto&... cause) {
    throw std::runtime_error(absl::StrCat(cause...));
  };
  const int64_t room = config.context - std::ssize(prompt);
  if (prompt.empty()) refuse("the prompt is empty; to start from nothing, use '<|endoftext|>'");
  if (count < 0) refuse("--tokens must not be negative, but is ", count);
  if (room < 0) {
    refuse("the prompt has ", prompt.size(), " tokens, past the model's context of ",
           config.context);
  }
  if (count > room) {
    refuse("the prompt (", prompt.size(), " tokens) and ", count,
           " more are past the model's context of ", config.context, "; --tokens can be at most ",
           room);
  }
  for (const int64_t token : prompt) {
    if (token < 0 || token >= config.vocabulary) {
      refuse("the prompt has token ", token, ", outside the model's vocabulary of ",
             config.vocabulary);
    }
  }
}

void Generate(const Model& model, const std::vector<int64_t>& prompt, int64_t count,
              const std::function<void(int64_t)>& emit) {
  CheckRequest(model.config(), prompt, count);
  Cache cache = model.EmptyCache();
  // With the weights and the cache computed, the prompt is the same graph as every later token.
  tn::sync();

  const bool has_rules = model.config().rules != text::ChoiceRules();
  std::vector<int64_t> tokens = prompt, unread = prompt;
  for (int64_t step = 0; step < count; ++step) {
    tn::Tensor result = model.Forward(tn::tensor(unread), cache);
    if (!has_rules) result = result.argmax(-1);
    tn::sync();  // computes the result and the longer cache together
    const int64_t token =
        has_rules ? ChooseToken(result, tokens, step, model.config()) : result.item<int64_t>();
    tokens.push_back(token);
    emit(token);
    if (absl::c_linear_search(model.config().stop_tokens, token)) break;
    unread = {token};
  }
}

}  // namespace gpt2
