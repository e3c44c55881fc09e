#pragma once

#include <cstdint>
#include <vector>

#include "tenuto/tenuto.h"

namespace train {

inline constexpr int64_t kSymbols = 256;  // the model reads bytes, so any encoding will do
inline constexpr int64_t kContext = 128;

// A causal transformer with random weights.
class Transformer {
 public:
  explicit Transformer(double dropout);

  // From [batch, length] bytes to the [batch, length, kSymbols] scores of each one's successor.
  tenuto::Tensor Scores(const tenuto::Tensor& bytes) const;
  const std::vector<tenuto::Tensor>& parameters() const { return parameters_; }

 private:
  struct Affine {
    tenuto::Tensor weight, bias;
  };
  struct Block {
    Affine attention_norm, query_key_value, attention_out, mlp_norm, mlp_in, mlp_out;
  };

  tenuto::Tensor Parameter(const tenuto::Tensor& initial);
  Affine Linear(int64_t inputs, int64_t outputs);
  Affine Norm();

  double dropout_;
  std::vector<tenuto::Tensor> parameters_;
  tenuto::Tensor symbols_, positions_;
  std::vector<Block> blocks_;
  Affine final_norm_, head_;
};

}  // namespace train
