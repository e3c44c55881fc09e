#include <string>
#include <utility>
#include <vector>

#include "examples/gpt2/config.h"
#include "examples/gpt2/safetensors.h"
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

Safetensors Open(std::string_view contents) {
  return Safetensors(ModelFolder().Write("model.safetensors", contents));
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

TEST(SafetensorsTest, FindsEachTensorsBytes) {
  const Safetensors file = Open(SafetensorsFile({
      {"a", {"F32", {1, 2}, "aaaabbbb"}},
      {"b", {"BF16", {1}, "cc"}},
      {"c", {"F16", {2}, "ddee"}},
      {"unused", {"BOOL", {1}, "f"}},
  }));
  EXPECT_TRUE(file.Get("a", {1, 2}).dtype == tenuto::kFloat32);
  EXPECT_TRUE(file.Get("b", {1}).dtype == tenuto::kBFloat16);
  EXPECT_TRUE(file.Get("c", {2}).dtype == tenuto::kFloat16);
  EXPECT_EQ(std::string(static_cast<const char*>(file.Get("c", {2}).data), 4), "ddee");
}

TEST(SafetensorsTest, RefusesAFileCutOffAnywhere) {
  const std::string whole = SafetensorsFile({{"a", {"F32", {2}, "aaaabbbb"}}});
  for (size_t size = 1; size < whole.size(); ++size) {
    EXPECT_THAT([&] { Open(whole.substr(0, size)); },
                Refuses("model.safetensors: the file is cut off"));
  }
}

TEST(SafetensorsTest, RefusesOtherBadFiles) {
  EXPECT_THAT([] { Safetensors(ModelFolder().path() / "model.safetensors"); },
              Refuses("model.safetensors: the file is missing"));
  const std::string a = R"({"a": {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]})";
  const std::string b = R"(, "b": {"dtype": "F32", "shape": [1], "data_offsets": )";
  for (const auto& [contents, cause] : InputsAndCauses{
           {"", "the file is empty"},
           {"<!DOCTYPE html>", "not a safetensors file"},
           {"version 1\noid sha256:00\nsize 4\n", "Git LFS pointer"},
           {SafetensorsFile(a, "aaaa"), "not valid JSON"},
           {SafetensorsFile(R"({"a": {"dtype": "F32"}})", ""), "entry for a is malformed"},
           {SafetensorsFile(a + "}", "aaaabb"), "the last 2 bytes belong to no tensor"},
           {SafetensorsFile(a + b + "[2, 6]}}", "aaaabb"), "b claims bytes 2 to 6"},
           {SafetensorsFile(a + b + "[4, 0]}}", ""), "b claims bytes 4 to 0"},
           {SafetensorsFile(a + b + "[4, -1]}}", "aaaa"), "cut off"},
       }) {
    EXPECT_THAT([&] { Open(contents); }, Refuses(cause));
  }
}

TEST(SafetensorsTest, RefusesBadTensorsByName) {
  constexpr int64_t kHuge = int64_t{1} << 62;
  const Safetensors file = Open(SafetensorsFile({
      {"good", {"F32", {1, 2}, "aaaabbbb"}},
      {"short", {"F32", {2}, "aaaa"}},
      {"bytes", {"I8", {1}, "a"}},
      {"huge", {"F32", {kHuge}, ""}},
  }));
  EXPECT_THAT([&] { file.Get("other", {1}); }, Refuses("there is no tensor other"));
  EXPECT_THAT([&] { file.Get("good", {2}); },
              Refuses("good has shape [1, 2], but the config calls for [2]"));
  EXPECT_THAT([&] { file.Get("short", {2}); }, Refuses("short has 4 bytes"));
  EXPECT_THAT([&] { file.Get("bytes", {1}); }, Refuses("bytes is I8"));
  EXPECT_THAT([&] { file.Get("huge", {kHuge}); }, Refuses("huge has 0 bytes"));
}

}  // namespace
}  // namespace gpt2
