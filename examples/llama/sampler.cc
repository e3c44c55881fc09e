#include "examples/llama/sampler.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "examples/text/input_file.h"

namespace llama {

Sampler::Sampler(double temperature, double top_p, uint64_t seed)
    : temperature_(temperature), top_p_(top_p), random_(seed) {
  if (!(temperature >= 0) || std::isinf(temperature))
    text::Refuse("--temperature must be finite and 0 or more, but is ", temperature);
  if (!(top_p > 0 && top_p <= 1))
    text::Refuse("--top_p must be above 0 and at most 1, but is ", top_p);
}

int64_t Sampler::Choose(std::span<const float> logits) {
  int64_t best = 0;
  float largest = logits[0];
  for (int64_t token = 0; token < std::ssize(logits); ++token) {
    if (logits[token] > largest) largest = logits[best = token];
  }
  if (!std::isfinite(largest)) text::Refuse("the rules of generation leave no token to choose");
  if (temperature_ == 0) return best;

  std::vector<std::pair<float, int64_t>> weights(logits.size());
  double total = 0;
  for (int64_t token = 0; token < std::ssize(logits); ++token) {
    weights[token] = {std::exp(static_cast<float>((logits[token] - largest) / temperature_)),
                      token};
    total += weights[token].first;
  }
  if (top_p_ < 1) {
    // Tokens below this cannot add up to what top_p leaves out, so they need no sorting.
    const double least = (1 - top_p_) * total / static_cast<double>(logits.size());
    std::erase_if(weights, [&](const auto& entry) { return entry.first < least; });
    std::ranges::sort(weights, std::greater());
    const double wanted = top_p_ * std::exchange(total, 0);
    size_t kept = 0;
    while (kept < weights.size() && total < wanted) total += weights[kept++].first;
    weights.resize(kept);
  }
  double left = std::uniform_real_distribution<double>(0, total)(random_);
  for (const auto& [weight, token] : weights) {
    left -= weight;
    if (left < 0) return token;
  }
  return best;
}

}  // namespace llama
