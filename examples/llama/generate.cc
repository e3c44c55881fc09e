#include "examples/llama/generate.h"

#include <algorithm>
#include <vector>

#include "absl/algorithm/container.h"

namespace llama {

void Generate(Context& context, std::span<const int64_t> prompt, int64_t count,
              const text::Generation& generation, Sampler& sampler,
              const std::function<void(int64_t)>& emit) {
  // The last token is read in any case, for its logits.
  const auto unread = std::ranges::mismatch(prompt.first(prompt.size() - 1), context.tokens()).in1;
  context.Rewind(unread - prompt.begin());
  std::vector<int64_t> next(unread, prompt.end());
  for (int64_t added = 0; added < count; ++added) {
    const tenuto::Tensor result = context.Read(next);
    const auto* first = result.const_data_ptr<float>();
    std::vector<float> logits(first, first + static_cast<int64_t>(result.numel()));
    if (generation.rules != text::ChoiceRules())
      ApplyRules(generation, context.tokens(), added, logits);
    next = {sampler.Choose(logits)};
    emit(next[0]);
    if (absl::c_linear_search(generation.stop_tokens, next[0])) break;
  }
}

}  // namespace llama
