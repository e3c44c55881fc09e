#include "examples/text/tokenizer/tokenizer.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "examples/text/input_file.h"
#include "examples/text/tokenizer/byte_spelling.h"

namespace text {

Tokenizer::Tokenizer(const std::filesystem::path& folder)
    : Tokenizer(DefinitionFromFolder(folder)) {}

Tokenizer Tokenizer::FromGguf(const nlohmann::json& metadata) {
  return Tokenizer(DefinitionFromGguf(metadata));
}

Tokenizer::Tokenizer(Definition definition)
    : definition_(std::make_shared<const Definition>(std::move(definition))) {
  spellings_.reserve(definition_->vocabulary.ids.size() + definition_->added_tokens.size());
  for (const auto& [token, id] : definition_->vocabulary.ids) spellings_[id] = &token;
  for (const AddedToken& token : definition_->added_tokens) {
    spellings_[token.id] = &token.content;
    if (token.normalized) {
      AddedToken normalized = token;
      normalized.content = definition_->pipeline.Normalize(token.content);
      in_normalized_text_.Add(std::move(normalized));
    } else {
      in_raw_text_.Add(token);
    }
  }
}

std::vector<int64_t> Tokenizer::Encode(std::string_view text, bool add_special) const {
  if (const auto offset = FindInvalidUtf8(text)) {
    Refuse("the prompt is not valid UTF-8 at byte ", *offset);
  }
  const Pipeline& pipeline = definition_->pipeline;
  std::vector<int64_t> tokens;
  for (const Piece& raw : in_raw_text_.Split(text)) {
    if (raw.token) tokens.push_back(*raw.token);
    const std::string normalized = pipeline.Normalize(raw.text);
    for (const Piece& piece : in_normalized_text_.Split(normalized)) {
      if (piece.token) tokens.push_back(*piece.token);
      for (const std::string& word : pipeline.Words(piece.text, /*starts_text=*/tokens.empty())) {
        EncodeWord(word, tokens);
      }
    }
  }
  if (add_special) {
    tokens.insert(tokens.begin(), pipeline.before.begin(), pipeline.before.end());
    tokens.insert(tokens.end(), pipeline.after.begin(), pipeline.after.end());
  }
  return tokens;
}

void Tokenizer::EncodeWord(std::string_view word, std::vector<int64_t>& tokens) const {
  const Pipeline& pipeline = definition_->pipeline;
  const Vocabulary::Ids& ids = definition_->vocabulary.ids;
  if (const auto whole = ids.find(word); pipeline.ignore_merges && whole != ids.end()) {
    tokens.push_back(whole->second);
    return;
  }
  const auto refuse = [](uint8_t byte) {
    Refuse("the vocabulary has no token for the prompt's byte 0x", absl::Hex(byte));
  };
  std::vector<int32_t> parts;
  while (!word.empty()) {
    const std::string_view character = FirstCharacter(word);
    word.remove_prefix(character.size());
    if (const auto found = ids.find(character); found != ids.end()) {
      parts.push_back(found->second);
      continue;
    }
    if (pipeline.byte_level) refuse(UnspellBytes(character)[0]);
    for (const char byte : character) {
      const auto found = ids.find(FallbackToken(byte));
      if (found == ids.end()) refuse(byte);
      parts.push_back(found->second);
    }
  }
  definition_->vocabulary.AppendMerged(parts, tokens);
}

TextStream::TextStream(const Tokenizer& tokenizer)
    : tokenizer_(tokenizer), strips_space_(tokenizer.definition_->pipeline.strips_first_space) {}

std::string TextStream::Append(int64_t token) {
  const auto found = tokenizer_.spellings_.find(token);
  if (found == tokenizer_.spellings_.end()) return "";
  const std::string& spelling = *found->second;
  if (tokenizer_.definition_->pipeline.byte_level) return decoder_.Append(UnspellBytes(spelling));
  if (const auto byte = ByteOfFallbackToken(spelling)) {
    fallback_bytes_ += *byte;
    return "";
  }
  return StripFirstSpace(TakeFallbackBytes() + absl::StrReplaceAll(spelling, {{kSpaceMark, " "}}));
}

std::string TextStream::Finish() {
  return StripFirstSpace(TakeFallbackBytes()) + decoder_.Finish();
}

// One bad byte makes transformers replace every byte of the run, so none is known before its end.
std::string TextStream::TakeFallbackBytes() {
  std::string bytes = std::exchange(fallback_bytes_, {});
  if (!FindInvalidUtf8(bytes)) return bytes;
  std::string replaced;
  for (size_t i = 0; i < bytes.size(); ++i) replaced += kReplacement;
  return replaced;
}

std::string TextStream::StripFirstSpace(std::string text) {
  if (!text.empty() && std::exchange(strips_space_, false) && text[0] == ' ') text.erase(0, 1);
  return text;
}

}  // namespace text
