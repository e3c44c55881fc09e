#include "examples/gpt2/model.h"

#include <map>
#include <string>
#include <vector>

#include "examples/gpt2/generate.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/examples/model_folder.h"
#include "tests/examples/reference_model.h"

namespace gpt2 {
namespace {

namespace tn = tenuto;
using Tokens = std::vector<int64_t>;
using Tensors = std::map<std::string, StoredTensor>;

Config TinyConfig() {
  return {.vocabulary = 67,
          .context = 24,
          .width = 18,
          .mlp_width = 40,
          .layers = 2,
          .heads = 3,
          .stop_tokens = {}};
}

Model Load(const Config& config, const Tensors& tensors) {
  const ModelFolder folder;
  folder.Write("model.safetensors", SafetensorsFile(tensors));
  return {config, ReadWeights(folder.path(), config)};
}

Tokens Continue(const Model& model, const Tokens& prompt, int64_t count) {
  Tokens tokens;
  Generate(model, prompt, count, [&](int64_t token) { tokens.push_back(token); });
  return tokens;
}

// Feeds the model a prompt, then one token, then several on top of its cache.
void ExpectSameLogits(const Model& model, const ReferenceModel& reference) {
  Cache cache = model.EmptyCache();
  tn::sync();
  Tokens seen;
  for (const Tokens& next : {Tokens{5, 66, 0, 5}, Tokens{31}, Tokens{2, 9, 40}}) {
    seen.insert(seen.end(), next.begin(), next.end());
    const tn::Tensor logits = model.Forward(tn::tensor(next), cache);
    tn::sync();
    const auto* first = logits.const_data_ptr<float>();
    EXPECT_THAT(std::vector<double>(first, first + logits.sizes().at(0)),
                testing::Pointwise(testing::DoubleNear(5e-5), reference.NextLogits(seen)));
  }
}

void ExpectSameLogits(const Config& config, const std::string& dtype = "F32") {
  const ReferenceModel reference(config);
  ExpectSameLogits(Load(config, reference.Store(dtype)), reference);
}

TEST(GenerateTest, EveryPromptAndLengthShareAFewCompilations) {
  const ReferenceModel reference(TinyConfig());
  tn::reset_metrics();
  const Model model = Load(TinyConfig(), reference.Store("F32"));
  for (const Tokens& prompt : {Tokens{3, 1, 4, 1, 5}, Tokens{9}, Tokens{2, 60}}) {
    const int64_t count = TinyConfig().context - std::ssize(prompt);
    EXPECT_EQ(Continue(model, prompt, count), reference.Continue(prompt, count));
  }
  EXPECT_LE(tn::metrics().compiles, 4);
}

TEST(GenerateTest, EndsWithTheFirstStopToken) {
  Config config = TinyConfig();
  const ReferenceModel reference(config);
  const Tokens first = reference.Continue({7, 8}, 1);
  config.stop_tokens = {config.vocabulary, first[0]};
  EXPECT_EQ(Continue(Load(config, reference.Store("F32")), {7, 8}, 10), first);
}

TEST(GenerateTest, RefusesWhatDoesNotFit) {
  const auto request = [](const Tokens& prompt, int64_t count) {
    return [=] { CheckRequest(TinyConfig(), prompt, count); };
  };
  EXPECT_THAT(request({}, 1), Refuses("the prompt is empty"));
  EXPECT_THAT(request({1}, -1), Refuses("--tokens must not be negative"));
  EXPECT_THAT(request(Tokens(25), 1), Refuses("has 25 tokens, past the model's context of 24"));
  EXPECT_THAT(request(Tokens(20), 5), Refuses("context of 24; --tokens can be at most 4"));
  EXPECT_THAT(request({67}, 1), Refuses("token 67, outside the model's vocabulary of 67"));
}

TEST(ModelTest, ReadsEveryStoredType) {
  for (const char* dtype : {"F32", "F16", "BF16"}) {
    SCOPED_TRACE(dtype);
    ExpectSameLogits(TinyConfig(), dtype);
  }
}

TEST(ModelTest, HonoursTheActivation) {
  for (const Activation activation : {Activation::kGelu, Activation::kRelu, Activation::kSilu}) {
    Config config = TinyConfig();
    config.activation = activation;
    ExpectSameLogits(config);
  }
}

TEST(ModelTest, HonoursEpsilonScalingAndASeparateHead) {
  Config config = TinyConfig();
  config.epsilon = 0.1;
  config.scale_by_head_width = false;
  config.scale_by_layer = true;
  config.tied_embeddings = false;
  ExpectSameLogits(config);
}

TEST(ModelTest, ReadsPrefixedNamesAndEmbeddingsStoredAsTheHead) {
  const ReferenceModel reference(TinyConfig());
  Tensors renamed;
  for (const auto& [name, tensor] : reference.Store("F32")) {
    renamed[name == "wte.weight" ? "lm_head.weight" : "transformer." + name] = tensor;
  }
  ExpectSameLogits(Load(TinyConfig(), renamed), reference);
}

TEST(ModelTest, RefusesWeightsThatDisagreeWithTheConfig) {
  const Tensors tensors = ReferenceModel(TinyConfig()).Store("F32");
  Config config = TinyConfig();
  const auto load = [&] { Load(config, tensors); };
  config.layers = 3;
  EXPECT_THAT(load, Refuses("there is no tensor h.2.ln_1.weight"));
  config.mlp_width = 41;
  EXPECT_THAT(load, Refuses("h.0.mlp.c_fc.weight has shape [18, 40]"));
  config.tied_embeddings = false;
  EXPECT_THAT(load, Refuses("there is no tensor lm_head.weight"));
}

}  // namespace
}  // namespace gpt2
