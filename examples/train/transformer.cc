#include "examples/train/transformer.h"

#include <cstdint>
#include <vector>

namespace train {
namespace {

namespace tn = tenuto;
using tn::Tensor;

constexpr int64_t kWidth = 128, kHeads = 4, kLayers = 2;
constexpr double kInitialSpread = 0.02;

}  // namespace

Transformer::Transformer(double dropout) : dropout_(dropout) {
  symbols_ = Parameter(tn::randn({kSymbols, kWidth}) * kInitialSpread);
  positions_ = Parameter(tn::randn({kContext, kWidth}) * kInitialSpread);
  for (int64_t layer = 0; layer < kLayers; ++layer) {
    blocks_.push_back({Norm(), Linear(kWidth, 3 * kWidth), Linear(kWidth, kWidth), Norm(),
                       Linear(kWidth, 4 * kWidth), Linear(4 * kWidth, kWidth)});
  }
  final_norm_ = Norm();
  head_ = Linear(kWidth, kSymbols);
}

Tensor Transformer::Parameter(const Tensor& initial) {
  return parameters_.emplace_back(initial.requires_grad_());
}

Transformer::Affine Transformer::Linear(int64_t inputs, int64_t outputs) {
  return {Parameter(tn::randn({outputs, inputs}) * kInitialSpread),
          Parameter(tn::zeros({outputs}))};
}

Transformer::Affine Transformer::Norm() {
  return {Parameter(tn::ones({kWidth})), Parameter(tn::zeros({kWidth}))};
}

Tensor Transformer::Scores(const Tensor& bytes) const {
  const auto project = [](const Tensor& x, const Affine& a) {
    return tn::linear(x, a.weight, a.bias);
  };
  const auto normalize = [](const Tensor& x, const Affine& a) {
    return tn::layer_norm(x, {kWidth}, a.weight, a.bias);
  };
  const auto drop = [&](const Tensor& x) { return tn::dropout(x, dropout_, /*train=*/true); };

  Tensor x = tn::embedding(symbols_, bytes) + positions_.narrow(0, 0, bytes.size(1));
  for (const Block& block : blocks_) {
    std::vector<Tensor> parts =
        project(normalize(x, block.attention_norm), block.query_key_value).chunk(3, -1);
    for (Tensor& part : parts) part = part.unflatten(-1, {kHeads, -1}).transpose(1, 2);
    const Tensor mixed = tn::scaled_dot_product_attention(parts[0], parts[1], parts[2], {},
                                                          /*dropout_p=*/0, /*is_causal=*/true);
    x = x + drop(project(mixed.transpose(1, 2).flatten(2), block.attention_out));
    const Tensor hidden = tn::gelu(project(normalize(x, block.mlp_norm), block.mlp_in));
    x = x + drop(project(hidden, block.mlp_out));
  }
  return project(normalize(x, final_norm_), head_);
}

}  // namespace train
