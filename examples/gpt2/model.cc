#include "examples/gpt2/model.h"

#include <cmath>
#include <utility>

namespace gpt2 {
namespace {

namespace tn = tenuto;
using tn::Tensor;

Tensor Project(const Tensor& x, const Affine& projection) {
  return tn::matmul(x, projection.weight) + projection.bias;
}

}  // namespace

Model::Model(Config config, Weights weights)
    : config_(std::move(config)), weights_(std::move(weights)) {}

Cache Model::EmptyCache() const {
  const auto nothing = [&] { return tn::zeros({0, config_.heads, config_.head_width()}); };
  Cache cache(config_.layers);
  for (BlockCache& block : cache) block = {nothing(), nothing()};
  return cache;
}

Tensor Model::Forward(const Tensor& tokens, Cache& cache) const {
  const tn::SymInt past = cache.front().keys.size(0);
  const tn::SymInt length = past + tokens.size(0);
  const Tensor positions = tn::arange(past, length);
  const Tensor visible = tn::arange(length) <= positions.unsqueeze(1);

  Tensor x = tn::embedding(weights_.token_embedding, tokens) +
             tn::embedding(weights_.position_embedding, positions);
  for (int64_t layer = 0; layer < config_.layers; ++layer) {
    const BlockWeights& block = weights_.blocks[layer];
    x = x + Attend(Normalize(x, block.attention_norm), visible, layer, cache[layer]);
    x = x + Project(Activate(Project(Normalize(x, block.mlp_norm), block.mlp_in)), block.mlp_out);
  }
  return tn::linear(Normalize(x.select(0, -1), weights_.final_norm), weights_.head);
}

Tensor Model::Normalize(const Tensor& x, const Affine& norm) const {
  return tn::layer_norm(x, {config_.width}, norm.weight, norm.bias, config_.epsilon);
}

Tensor Model::Attend(const Tensor& x, const Tensor& visible, int64_t layer,
                     BlockCache& cache) const {
  const BlockWeights& block = weights_.blocks[layer];
  const auto split_heads = [&](const Tensor& part) {
    return part.unflatten(-1, {config_.heads, config_.head_width()});
  };
  const std::vector<Tensor> parts = Project(x, block.query_key_value).chunk(3, -1);
  const Tensor queries = split_heads(parts[0]).transpose(0, 1);
  // With the tokens outermost, the cache grows in place.
  cache.keys = tn::cat({cache.keys, split_heads(parts[1])});
  cache.values = tn::cat({cache.values, split_heads(parts[2])});

  double scale = config_.scale_by_head_width ? 1 / std::sqrt(config_.head_width()) : 1;
  if (config_.scale_by_layer) scale /= static_cast<double>(layer + 1);
  const Tensor mixed = tn::scaled_dot_product_attention(
      queries, cache.keys.transpose(0, 1), cache.values.transpose(0, 1), visible, /*dropout_p=*/0,
      /*is_causal=*/false, scale);
  return Project(mixed.transpose(0, 1).flatten(1), block.attention_out);
}

Tensor Model::Activate(const Tensor& x) const {
  if (config_.activation == Activation::kRelu) return tn::relu(x);
  if (config_.activation == Activation::kSilu) return tn::silu(x);
  return tn::gelu(x, config_.activation == Activation::kGeluTanh ? "tanh" : "none");
}

}  // namespace gpt2
