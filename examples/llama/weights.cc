#include "examples/llama/weights.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "examples/text/input_file.h"

namespace llama {
namespace {

namespace tn = tenuto;
using text::Refuse;
using Tensors = std::map<std::string, tn::GgufTensor>;

// What the two kinds of file call the parts of a model.
struct Names {
  const char *embedding, *final_norm, *head, *block;
  const char *attention_norm, *query, *key, *value, *attention_out;
  const char *mlp_norm, *gate, *up, *down;
};
constexpr Names kHubNames = {"model.embed_tokens",
                             "model.norm",
                             "lm_head",
                             "model.layers.",
                             "input_layernorm",
                             "self_attn.q_proj",
                             "self_attn.k_proj",
                             "self_attn.v_proj",
                             "self_attn.o_proj",
                             "post_attention_layernorm",
                             "mlp.gate_proj",
                             "mlp.up_proj",
                             "mlp.down_proj"};
constexpr Names kGgufNames = {"token_embd", "output_norm", "output",  "blk.",        "attn_norm",
                              "attn_q",     "attn_k",      "attn_v",  "attn_output", "ffn_norm",
                              "ffn_gate",   "ffn_up",      "ffn_down"};

tn::GgufTensor Take(Tensors& tensors, const std::string& name, const std::vector<int64_t>& shape) {
  auto entry = tensors.extract(name);
  if (!entry) Refuse("there is no tensor ", name);
  const tn::GgufTensor& tensor = entry.mapped();
  const bool is_quantised = tensor.type.starts_with('Q');
  if (!tensor.data.is_floating_point() && !(is_quantised && shape.size() == 2))
    Refuse(name, " is not of a floating-point type");
  if (tensor.sizes() != shape) {
    Refuse(name, " has shape [", absl::StrJoin(tensor.sizes(), ", "),
           "], but the config calls for [", absl::StrJoin(shape, ", "), "]");
  }
  return tensor;
}

Weights Arrange(Tensors tensors, const Names& names, const Config& config) {
  const int64_t width = config.width;
  const auto norm = [&](const std::string& name) {
    return Take(tensors, name + ".weight", {width}).data;
  };
  const auto projection = [&](const std::string& name, int64_t outputs, int64_t inputs) {
    const std::string bias = name + ".bias";
    return Projection{Take(tensors, name + ".weight", {outputs, inputs}),
                      tensors.contains(bias) ? Take(tensors, bias, {outputs}).data : tn::Tensor()};
  };
  const auto has = [&](const char* name) {
    return tensors.contains(absl::StrCat(name, ".weight"));
  };

  // A file holds tied embeddings once, under either name.
  Weights weights;
  const bool is_held_once = config.tied_embeddings && has(names.embedding) != has(names.head);
  weights.head = projection(is_held_once && !has(names.head) ? names.embedding : names.head,
                            config.vocabulary, width);
  weights.embedding = is_held_once ? weights.head.weight
                                   : projection(names.embedding, config.vocabulary, width).weight;
  weights.final_norm = norm(names.final_norm);
  const int64_t queries = config.heads * config.head_width,
                keys = config.key_heads * config.head_width;
  for (int64_t layer = 0; layer < config.layers; ++layer) {
    const std::string block = absl::StrCat(names.block, layer, ".");
    weights.blocks.push_back(
        {.attention_norm = norm(block + names.attention_norm),
         .query = projection(block + names.query, queries, width),
         .key = projection(block + names.key, keys, width),
         .value = projection(block + names.value, keys, width),
         .attention_out = projection(block + names.attention_out, width, queries),
         .mlp_norm = norm(block + names.mlp_norm),
         .gate = projection(block + names.gate, config.mlp_width, width),
         .up = projection(block + names.up, config.mlp_width, width),
         .down = projection(block + names.down, width, config.mlp_width)});
  }
  if (!tensors.empty()) Refuse("the model has no place for the tensor ", tensors.begin()->first);
  return weights;
}

}  // namespace

Weights ReadWeights(const std::filesystem::path& folder, const Config& config) {
  const std::filesystem::path path = folder / "model.safetensors";
  const std::map<tn::ScalarType, std::string> types = {
      {tn::kFloat64, "F64"}, {tn::kFloat32, "F32"}, {tn::kFloat16, "F16"}, {tn::kBFloat16, "BF16"}};
  Tensors tensors;
  for (const auto& [name, tensor] : tn::load_safetensors(path)) {
    // Older files also hold the rates of the rotary positions, which the config gives.
    if (name.ends_with(".inv_freq")) continue;
    tensors[name] = {tensor.is_floating_point() ? types.at(tensor.dtype()) : "", tensor};
  }
  Weights weights;
  text::Naming(path, [&] { weights = Arrange(std::move(tensors), kHubNames, config); });
  return weights;
}

Weights WeightsOfGguf(Tensors tensors, Config& config) {
  const auto embedding = tensors.find("token_embd.weight");
  if (embedding == tensors.end() || embedding->second.sizes().empty())
    Refuse("there is no tensor token_embd.weight");
  config.vocabulary = embedding->second.sizes()[0];
  config.tied_embeddings = true;
  // Llama 3's scaling comes as a divisor for each pair.
  if (tensors.contains("rope_freqs.weight")) {
    const tn::Tensor divisors =
        Take(tensors, "rope_freqs.weight", {config.head_width / 2}).dequantize();
    const auto* divisor = divisors.const_data_ptr<float>();
    for (float& rate : config.rotation_rates) rate /= *divisor++;
  }
  return Arrange(std::move(tensors), kGgufNames, config);
}

}  // namespace llama
