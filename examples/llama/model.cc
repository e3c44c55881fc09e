#include "examples/llama/model.h"

#include <utility>

namespace llama {
namespace {

namespace tn = tenuto;
using tn::Tensor;

Tensor Wide(const Tensor& x) { return x.to(tn::kFloat32); }
Tensor Rounded(const Tensor& x) { return Wide(x.to(tn::kBFloat16)); }

// Sums, and all that lies between the products, are float32. Where both factors are bfloat16, a
// processor may multiply twice as fast. That repays rounding a quantised weight only if there are
// many rows, since one row waits for memory in any case.
Tensor Project(const Tensor& x, const Projection& projection, bool has_many_rows) {
  const tn::GgufTensor& weight = projection.weight;
  const Tensor bias = projection.bias.defined() ? Wide(projection.bias) : Tensor();
  if (weight.type == "BF16") return tn::linear(Rounded(x), weight.dequantize(), bias);
  const bool rounds = has_many_rows && !weight.data.is_floating_point();
  return rounds ? tn::linear(Rounded(x), Rounded(weight.dequantize()), bias)
                : tn::linear(x, weight.dequantize(), bias);
}

}  // namespace

// What the layers of one pass share.
class Model::Step {
 public:
  Step(const Model& model, Pass pass, const tn::SymInt& past, const tn::SymInt& count)
      : config_(model.config_),
        has_many_rows_(pass != Pass::kOneToken),
        past_(past),
        count_(count) {
    const Tensor positions = tn::arange(count) + past;
    const Tensor angles = Wide(positions).reshape({count, 1, 1, 1}) * model.rotation_rates_;
    const Tensor signs = (2 * tn::arange(2, tn::kFloat32).unsqueeze(1)) - 1;
    cosines_ = angles.cos() * config_.rotation_scale;
    sines_ = angles.sin() * config_.rotation_scale * signs;
    if (has_many_rows_) visible_ = tn::arange(past + count) <= positions.unsqueeze(1);
  }

  Tensor Normalize(const Tensor& x, const Tensor& weight) const {
    return x * tn::rsqrt((x * x).mean(-1, /*keepdim=*/true) + config_.epsilon) * Wide(weight);
  }

  Tensor Attend(const Tensor& x, const BlockWeights& block, const Tensor& keys,
                const Tensor& values) const {
    const auto heads = [&](const Projection& projection) {
      return Project(x, projection, has_many_rows_).unflatten(-1, {-1, config_.head_width});
    };
    const auto appended = [&](const Tensor& cache, const Tensor& more) {
      cache.narrow(1, past_, count_).copy_(more.transpose(0, 1));
      return cache.narrow(1, 0, past_ + count_);
    };
    const Tensor queries = Rotate(heads(block.query)).to(keys.dtype()).transpose(0, 1);
    const Tensor mixed = tn::scaled_dot_product_attention(
        queries, appended(keys, Rotate(heads(block.key))), appended(values, heads(block.value)),
        visible_,
        /*dropout_p=*/0, /*is_causal=*/false, /*scale=*/{}, /*enable_gqa=*/true);
    return Project(Wide(mixed).transpose(0, 1).flatten(1), block.attention_out, has_many_rows_);
  }

  Tensor FeedForward(const Tensor& x, const BlockWeights& block) const {
    const Tensor hidden =
        tn::silu(Project(x, block.gate, has_many_rows_)) * Project(x, block.up, has_many_rows_);
    return Project(hidden, block.down, has_many_rows_);
  }

 private:
  // Neighbours come out half a head apart. Queries and keys are reordered alike, so no score
  // changes.
  Tensor Rotate(const Tensor& x) const {
    const int64_t half = config_.head_width / 2;
    const Tensor pairs = config_.rotates_neighbours ? x.unflatten(-1, {half, 2}).transpose(-1, -2)
                                                    : x.unflatten(-1, {2, half});
    return ((pairs * cosines_) + (pairs.flip(-2) * sines_)).flatten(-2);
  }

  const Config& config_;
  const bool has_many_rows_;
  const tn::SymInt past_, count_;
  Tensor cosines_, sines_, visible_;
};

Model::Model(Config config, Weights weights)
    : config_(std::move(config)),
      weights_(std::move(weights)),
      rotation_rates_(tn::tensor(config_.rotation_rates)) {}

tn::ScalarType Model::cache_dtype() const {
  return weights_.blocks[0].key.weight.data.element_size() >= 4 ? tn::kFloat32 : tn::kFloat16;
}

Tensor Model::Forward(Pass pass, const Tensor& tokens, const tn::SymInt& past,
                      std::span<const Tensor> cache) const {
  const Step step(*this, pass, past, tokens.size(0));
  const tn::GgufTensor& table = weights_.embedding;
  Tensor x = tn::GgufTensor{table.type, table.data.index_select(0, tokens)}.dequantize();
  for (const BlockWeights& block : weights_.blocks) {
    x = x + step.Attend(step.Normalize(x, block.attention_norm), block, cache[0], cache[1]);
    x = x + step.FeedForward(step.Normalize(x, block.mlp_norm), block);
    cache = cache.subspan(2);
  }
  if (pass != Pass::kAllLogits) x = x.narrow(0, -1, 1);
  return Project(step.Normalize(x, weights_.final_norm), weights_.head, pass == Pass::kAllLogits);
}

}  // namespace llama
