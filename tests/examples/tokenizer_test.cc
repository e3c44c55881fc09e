// The expected words and ids are those of transformers 5.9 on the same data, and the expected
// replacement characters those of Python's decoder.

#include "examples/text/tokenizer/tokenizer.h"

#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "examples/text/tokenizer/utf8.h"
#include "examples/text/tokenizer/words.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/examples/model_folder.h"

namespace gpt2 {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using text::TextStream;
using text::Tokenizer;
using text::Utf8Decoder;

constexpr std::string_view kIds = R"({
    "a": 0, "b": 1, "c": 2, "Ġ": 3, "Ċ": 4, "Ã": 5, "©": 6, "#": 7, "bc": 8, "ab": 9, "aa": 10,
    "Ġa": 11, "Ã©": 12, "abc": 13, "##": 14, "<|endoftext|>": 15})";
constexpr std::string_view kMergeLines = "#version: 0.2\nb c\na b\na a\nĠ a\nÃ ©\na bc\n# #\n";

std::string TokenizerJson(std::string_view merges) {
  return absl::StrCat(R"({"pre_tokenizer": {"type": "ByteLevel"}, "added_tokens": [],
                          "model": {"type": "BPE", "vocab": )",
                      kIds, R"(, "merges": )", merges, "}}");
}

ModelFolder PlainFolder(std::string_view merges = kMergeLines) {
  ModelFolder folder;
  folder.Write("vocab.json", kIds);
  folder.Write("merges.txt", merges);
  return folder;
}

void ExpectEncodesLikeTransformers(const ModelFolder& folder) {
  const Tokenizer tokenizer(folder.path());
  for (const auto& [text, ids] : std::vector<std::pair<std::string, std::vector<int64_t>>>{
           {"", {}},
           {"abc", {13}},
           {"aab", {0, 9}},
           {"aaaaa", {10, 10, 0}},
           {"a  a ab\n", {0, 3, 11, 3, 9, 4}},
           {"é###", {12, 14, 7}},
           {"a <|endoftext|><|endoftext|> a", {0, 3, 15, 15, 11}},
       }) {
    EXPECT_EQ(tokenizer.Encode(text), ids) << text;
    TextStream stream(tokenizer);
    std::string decoded;
    for (const int64_t id : ids) decoded += stream.Append(id);
    EXPECT_EQ(decoded, text);
  }
}

TEST(TokenizerTest, ReadsVocabAndMerges) { ExpectEncodesLikeTransformers(PlainFolder()); }

TEST(TokenizerTest, ReadsMergesWithCrlfAndNoVersion) {
  ExpectEncodesLikeTransformers(PlainFolder("b c\r\na b\r\na a\r\nĠ a\r\nÃ ©\r\na bc\r\n# #"));
}

TEST(TokenizerTest, ReadsMergesAfterAByteOrderMark) {
  ExpectEncodesLikeTransformers(PlainFolder(absl::StrCat("\uFEFF", kMergeLines)));
}

TEST(TokenizerTest, TheVersionLineEndsAtAnyLineEnding) {
  EXPECT_THAT(Tokenizer(PlainFolder("#version: 0.2\ra b\r").path()).Encode("ab"), ElementsAre(9));
}

TEST(TokenizerTest, ReadsBothFormsOfTokenizerJson) {
  for (const char* merges :
       {R"(["b c", "a b", "a a", "Ġ a", "Ã ©", "a bc", "# #"])",
        R"([["b","c"], ["a","b"], ["a","a"], ["Ġ","a"], ["Ã","©"], ["a","bc"], ["#","#"]])"}) {
    const ModelFolder folder;
    folder.Write("tokenizer.json", TokenizerJson(merges));
    ExpectEncodesLikeTransformers(folder);
  }
}

TEST(TokenizerTest, TheLongestAddedTokenWins) {
  const ModelFolder folder = PlainFolder();
  folder.Write("added_tokens.json", R"({"<x>": 16, "<x> b": 17})");
  const Tokenizer tokenizer(folder.path());
  EXPECT_THAT(tokenizer.Encode("<x>a<x> bc"), ElementsAre(16, 0, 17, 2));
  EXPECT_EQ(TextStream(tokenizer).Append(17), "<x> b");
  EXPECT_THAT(TextStream(tokenizer).Append(18), IsEmpty());
}

TEST(TokenizerTest, RefusesPromptsThatItCannotEncode) {
  const Tokenizer tokenizer(PlainFolder().path());
  EXPECT_THAT([&] { tokenizer.Encode("ab\xE9 c"); }, Refuses("not valid UTF-8 at byte 2"));
  EXPECT_THAT([&] { tokenizer.Encode("a\xC3"); }, Refuses("not valid UTF-8 at byte 1"));
  EXPECT_THAT([&] { tokenizer.Encode("z"); }, Refuses("no token for the prompt's byte 0x7a"));
}

TEST(TokenizerTest, RefusesBadFilesByName) {
  EXPECT_THAT([] { Tokenizer(ModelFolder().path()); }, Refuses("the tokenizer is missing"));
  for (const auto& [name, contents, cause] :
       std::vector<std::tuple<std::string, std::string, std::string>>{
           {"merges.txt", "a b\nb a\n", "merges.txt: merge 2 needs 'ba'"},
           {"merges.txt", "a b c\n", "merges.txt: merge 1 is not a pair"},
           {"vocab.json", R"({"a": "b"})", "vocab.json: \"b\" is not a token's id"},
           {"vocab.json", R"({"a": 1.5})", "vocab.json: 1.5 is not a token's id"},
           {"vocab.json", std::string(100, '['), "vocab.json: the JSON nests more than 64 deep"},
           {"vocab.json", std::string(3'000'000, ','), "vocab.json: this has too many values"},
           {"special_tokens_map.json", R"({"eos_token": 7})", "special_tokens_map.json: not as"},
           {"tokenizer.json", R"({"normalizer": {"type": "NFC"}})", "normalizer is not supported"},
           {"tokenizer.json", R"({"pre_tokenizer": {"type": "Split"}})", "must be ByteLevel"},
           {"tokenizer_config.json", R"({"add_prefix_space": true})", "add_prefix_space is not"},
       }) {
    const ModelFolder folder = PlainFolder();
    folder.Write(name, contents);
    EXPECT_THAT([&] { Tokenizer(folder.path()); }, Refuses(cause));
  }
}

std::vector<std::string_view> SplitIntoWords(std::string_view sentence) {
  std::vector<std::string_view> words;
  text::Pattern(text::kGpt2Words).Split(sentence, words);
  return words;
}

TEST(WordsTest, SplitsLikeTransformers) {
  EXPECT_THAT(SplitIntoWords("It's  42! WE'LL"),
              ElementsAre("It", "'s", " ", " 42", "!", " WE", "'", "LL"));
  EXPECT_THAT(SplitIntoWords("a\n\n b\t\tc  "),
              ElementsAre("a", "\n\n", " b", "\t", "\t", "c", "  "));
  EXPECT_THAT(SplitIntoWords("naïve 東京٣½ 🙂!"), ElementsAre("naïve", " 東京", "٣½", " 🙂!"));
  EXPECT_THAT(SplitIntoWords("!\u180E!\u00A0!"), ElementsAre("!\u180E!", "\u00A0", "!"));
}

TEST(Utf8DecoderTest, HoldsACharacterBackUntilItIsWhole) {
  Utf8Decoder decoder;
  EXPECT_EQ(decoder.Append("a\xF0\x9F"), "a");
  EXPECT_EQ(decoder.Append("\x99"), "");
  EXPECT_EQ(decoder.Append("\x82!"), "🙂!");
  EXPECT_EQ(decoder.Finish(), "");
}

TEST(Utf8DecoderTest, ReplacesBrokenCharactersWhereverTheBytesAreSplit) {
  for (const auto& [bytes, text] : std::vector<std::pair<std::string, std::string>>{
           {"\xF0\x9F\x99", "\uFFFD"},
           {"\xE6\x9D!\x80", "\uFFFD!\uFFFD"},
           {"\xC0\xAF", "\uFFFD\uFFFD"},
           {"\xED\xA0\x80", "\uFFFD\uFFFD\uFFFD"},
           {"\xF4\x90\xC3\xA9", "\uFFFD\uFFFDé"},
       }) {
    for (size_t split = 0; split <= bytes.size(); ++split) {
      Utf8Decoder decoder;
      std::string decoded = decoder.Append(bytes.substr(0, split));
      decoded += decoder.Append(bytes.substr(split));
      EXPECT_EQ(decoded + decoder.Finish(), text);
    }
  }
}

}  // namespace
}  // namespace gpt2
