#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "examples/text/tokenizer/added_tokens.h"
#include "examples/text/tokenizer/definition.h"
#include "examples/text/tokenizer/utf8.h"
#include "nlohmann/json_fwd.hpp"

namespace text {

// Byte-pair encoding, byte-level or in SentencePiece's style. The ids are those of transformers'
// AutoTokenizer, and a setting that is not followed is refused by name. See docs/tokenizers.md.
class Tokenizer {
 public:
  explicit Tokenizer(const std::filesystem::path& folder);
  // From the metadata of a GGUF file: one object, with keys such as "tokenizer.ggml.tokens".
  static Tokenizer FromGguf(const nlohmann::json& metadata);

  // Throws unless the text is valid UTF-8. `add_special` adds the tokens that the model expects
  // around a text, such as "<s>".
  std::vector<int64_t> Encode(std::string_view text, bool add_special = true) const;

 private:
  friend class TextStream;

  explicit Tokenizer(Definition definition);

  void EncodeWord(std::string_view word, std::vector<int64_t>& tokens) const;

  // On the heap, so that `spellings_` can point into it from any copy.
  std::shared_ptr<const Definition> definition_;
  absl::flat_hash_map<int64_t, const std::string*> spellings_;
  AddedTokenSearch in_raw_text_, in_normalized_text_;
};

// Turns tokens into printable UTF-8 as they arrive. Together the pieces are what transformers'
// `decode` gives for all the tokens. The tokenizer must outlive the stream.
class TextStream {
 public:
  explicit TextStream(const Tokenizer& tokenizer);

  // The text that the token completes. An id that only pads the model's vocabulary has none.
  std::string Append(int64_t token);
  // What was held back.
  std::string Finish();

 private:
  std::string TakeFallbackBytes();
  std::string StripFirstSpace(std::string text);

  const Tokenizer& tokenizer_;
  Utf8Decoder decoder_;         // for a byte-level tokenizer
  std::string fallback_bytes_;  // for SentencePiece
  bool strips_space_;           // until there has been text
};

}  // namespace text
