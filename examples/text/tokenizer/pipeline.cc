#include "examples/text/tokenizer/pipeline.h"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>

#include <limits>
#include <utility>

#include "absl/strings/str_replace.h"
#include "examples/text/input_file.h"
#include "examples/text/tokenizer/byte_spelling.h"

namespace text {
namespace {

std::string Nfc(const std::string& text) {
  if (text.size() > std::numeric_limits<int32_t>::max()) Refuse("the prompt is too long for NFC");
  std::string composed;
  icu::StringByteSink<std::string> sink(&composed);
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* nfc = icu::Normalizer2::getNFCInstance(status);
  if (U_SUCCESS(status)) nfc->normalizeUTF8(0, text, sink, nullptr, status);
  if (U_FAILURE(status)) Refuse("cannot normalize the prompt: ", u_errorName(status));
  return composed;
}

std::string MarkSpaces(std::string_view text) {
  return absl::StrReplaceAll(text, {{" ", kSpaceMark}});
}

}  // namespace

Pipeline Pipeline::ByteLevel(std::vector<Pattern> splits) {
  return {.splits = std::move(splits), .byte_level = true};
}

Pipeline Pipeline::SentencePiece(Prefix prefix) {
  return {.marks_spaces = true, .prefix = prefix, .strips_first_space = prefix != Prefix::kNever};
}

std::string Pipeline::Normalize(std::string_view text) const {
  std::string result(text);
  if (text.empty()) return result;
  for (const Normalizer normalizer : normalizers) {
    switch (normalizer) {
      case Normalizer::kNfc:
        result = Nfc(result);
        break;
      case Normalizer::kPrependSpaceMark:
        result.insert(0, kSpaceMark);
        break;
      case Normalizer::kMarkSpaces:
        result = MarkSpaces(result);
        break;
    }
  }
  return result;
}

std::vector<std::string> Pipeline::Words(std::string_view piece, bool starts_text) const {
  if (piece.empty()) return {};
  std::string marked = marks_spaces ? MarkSpaces(piece) : std::string(piece);
  const bool wants_prefix = prefix == Prefix::kAlways || (prefix == Prefix::kFirst && starts_text);
  if (wants_prefix && !marked.starts_with(kSpaceMark)) marked.insert(0, kSpaceMark);

  std::vector<std::string_view> words = {marked};
  for (const Pattern& pattern : splits) {
    for (const std::string_view word : std::exchange(words, {})) pattern.Split(word, words);
  }
  std::vector<std::string> spelled;
  spelled.reserve(words.size());
  for (const std::string_view word : words) {
    spelled.push_back(byte_level ? SpellBytes(word) : std::string(word));
  }
  return spelled;
}

}  // namespace text
