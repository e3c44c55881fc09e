#pragma once

#include <cstdint>
#include <random>
#include <span>

namespace llama {

// Draws a token from softmax(logits / temperature), among the likeliest ones that together have
// `top_p` of the probability. A temperature of 0 takes the likeliest of all.
class Sampler {
 public:
  Sampler(double temperature, double top_p, uint64_t seed);

  int64_t Choose(std::span<const float> logits);

 private:
  double temperature_, top_p_;
  std::mt19937_64 random_;
};

}  // namespace llama
