#include "examples/gpt2/weights.h"

#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace gpt2 {

namespace tn = tenuto;

Weights ReadWeights(const std::filesystem::path& folder, const Config& config) {
  const std::filesystem::path path = folder / "model.safetensors";
  const std::map<std::string, tn::Tensor> file = tn::load_safetensors(path);
  const int64_t width = config.width;
  // GPT2LMHeadModel saves its body under a prefix, and GPT2Model without one.
  const std::string body = file.contains("transformer.wpe.weight") ? "transformer." : "";

  const auto load = [&](const std::string& name, const std::vector<int64_t>& shape) {
    const auto refuse = [&](const auto&... cause) {
      throw std::runtime_error(absl::StrCat(path.native(), ": ", cause...));
    };
    if (!file.contains(name)) refuse("there is no tensor ", name);
    const tn::Tensor& tensor = file.at(name);
    if (tensor.sizes().vec() != shape) {
      refuse(name, " has shape [", absl::StrJoin(tensor.sizes(), ", "),
             "], but the config calls for [", absl::StrJoin(shape, ", "), "]");
    }
    if (!tensor.is_floating_point()) refuse(name, " is not of a floating-point type");
    return tensor.to(tn::kFloat32);
  };
  const auto affine = [&](const std::string& name, const std::vector<int64_t>& shape) {
    return Affine{load(name + ".weight", shape), load(name + ".bias", {shape.back()})};
  };

  // A file holds tied embeddings once, under either name.
  const std::string embedding = body + "wte.weight";
  const std::string head = "lm_head.weight";
  const std::vector<int64_t> table = {config.vocabulary, width};
  Weights weights;
  if (config.tied_embeddings && !(file.contains(embedding) && file.contains(head))) {
    weights.head = weights.token_embedding = load(file.contains(head) ? head : embedding, table);
  } else {
    weights.token_embedding = load(embedding, table);
    weights.head = load(head, table);
  }

  weights.position_embedding = load(body + "wpe.weight", {config.context, width});
  for (int64_t layer = 0; layer < config.layers; ++layer) {
    const std::string block = absl::StrCat(body, "h.", layer, ".");
    weights.blocks.push_back({
        .attention_norm = affine(block + "ln_1", {width}),
        .query_key_value = affine(block + "attn.c_attn", {width, 3 * width}),
        .attention_out = affine(block + "attn.c_proj", {width, width}),
        .mlp_norm = affine(block + "ln_2", {width}),
        .mlp_in = affine(block + "mlp.c_fc", {width, config.mlp_width}),
        .mlp_out = affine(block + "mlp.c_proj", {config.mlp_width, width}),
    });
  }
  weights.final_norm = affine(body + "ln_f", {width});
  return weights;
}

}  // namespace gpt2
