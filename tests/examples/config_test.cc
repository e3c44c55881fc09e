#include <string>
#include <utility>
#include <vector>

#include "examples/gpt2/config.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/examples/model_folder.h"

namespace gpt2 {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using InputsAndCauses = std::vector<std::pair<std::string, std::string>>;

Config ConfigOf(std::string_view text) {
  const ModelFolder folder;
  folder.Write("config.json", text);
  return ReadConfig(folder.path());
}

TEST(ConfigTest, AbsentKeysAreThoseOfGpt2) {
  const Config config = ConfigOf(R"({"n_embd": 24, "n_inner": null})");
  EXPECT_EQ(config.mlp_width, 96);
  EXPECT_EQ(config.head_width(), 2);
  EXPECT_EQ(config.context, 1024);
  EXPECT_EQ(config.activation, Activation::kGeluTanh);
}

TEST(ConfigTest, ReadsTheOtherNamesOfSizes) {
  EXPECT_EQ(ConfigOf(R"({"hidden_size": 24, "num_attention_heads": 3})").head_width(), 8);
}

TEST(ConfigTest, StopTokensAreNoneOneOrMany) {
  EXPECT_THAT(ConfigOf(R"({"eos_token_id": null})").stop_tokens, IsEmpty());
  EXPECT_THAT(ConfigOf(R"({"eos_token_id": 0})").stop_tokens, ElementsAre(0));
  EXPECT_THAT(ConfigOf(R"({"eos_token_id": [3, 4]})").stop_tokens, ElementsAre(3, 4));
}

TEST(ConfigTest, GenerationConfigOverridesStopTokens) {
  const ModelFolder folder;
  folder.Write("config.json", R"({"eos_token_id": 1})");
  folder.Write("generation_config.json", R"({"eos_token_id": 2})");
  EXPECT_THAT(ReadConfig(folder.path()).stop_tokens, ElementsAre(2));
}

TEST(ConfigTest, RefusesByName) {
  EXPECT_THAT([] { ReadConfig(ModelFolder().path()); },
              Refuses("config.json: the file is missing"));
  for (const auto& [text, cause] : InputsAndCauses{
           {R"({"n_embd": 7)", "config.json: not valid JSON"},
           {"[]", "expected a JSON object"},
           {R"({"model_type": "llama"})", "model_type is 'llama'"},
           {R"({"activation_function": "mish"})", "activation_function 'mish' is not supported"},
           {R"({"n_head": 0})", "n_head must be an integer from 1"},
           {R"({"n_layer": 1.5})", "n_layer must be an integer"},
           {R"({"n_embd": 4611686018427387904})", "n_embd must be an integer"},
           {R"({"n_head": 5})", "n_embd (768) is not a multiple of n_head (5)"},
           {R"({"scale_attn_weights": "no"})", "scale_attn_weights has the wrong type"},
           {R"({"layer_norm_epsilon": -1})", "layer_norm_epsilon must not be negative"},
       }) {
    EXPECT_THAT([&] { ConfigOf(text); }, Refuses(cause));
  }
}

}  // namespace
}  // namespace gpt2
