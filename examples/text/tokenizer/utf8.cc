#include "examples/text/tokenizer/utf8.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

namespace text {
namespace {

struct ByteRange {
  uint8_t low;
  uint8_t high;

  bool Contains(uint8_t byte) const { return low <= byte && byte <= high; }
};

constexpr ByteRange kContinuation = {0x80, 0xBF};

// The second byte's range rules out overlong forms, surrogates and values past U+10FFFF.
struct Form {
  ByteRange first;
  ByteRange second;
  size_t length;
};

constexpr std::array<Form, 9> kForms = {{
    {{0x00, 0x7F}, {}, 1},
    {{0xC2, 0xDF}, kContinuation, 2},
    {{0xE0, 0xE0}, {0xA0, 0xBF}, 3},
    {{0xE1, 0xEC}, kContinuation, 3},
    {{0xED, 0xED}, {0x80, 0x9F}, 3},
    {{0xEE, 0xEF}, kContinuation, 3},
    {{0xF0, 0xF0}, {0x90, 0xBF}, 4},
    {{0xF1, 0xF3}, kContinuation, 4},
    {{0xF4, 0xF4}, {0x80, 0x8F}, 4},
}};

struct Character {
  enum State : uint8_t { kValid, kBroken, kUnfinished } state;
  size_t length;
};

Character Classify(std::string_view bytes) {
  const auto* form =
      std::ranges::find_if(kForms, [&](const Form& form) { return form.first.Contains(bytes[0]); });
  if (form == kForms.end()) return {Character::kBroken, 1};
  for (size_t i = 1; i < form->length; ++i) {
    if (i == bytes.size()) return {Character::kUnfinished, i};
    const ByteRange allowed = i == 1 ? form->second : kContinuation;
    if (!allowed.Contains(bytes[i])) return {Character::kBroken, i};
  }
  return {Character::kValid, form->length};
}

}  // namespace

std::optional<size_t> FindInvalidUtf8(std::string_view text) {
  for (size_t offset = 0; offset < text.size();) {
    const Character next = Classify(text.substr(offset));
    if (next.state != Character::kValid) return offset;
    offset += next.length;
  }
  return std::nullopt;
}

std::string_view FirstCharacter(std::string_view text) {
  return text.substr(0, Classify(text).length);
}

std::string Utf8Decoder::Append(std::string_view bytes) {
  pending_ += bytes;
  std::string text;
  std::string_view rest = pending_;
  while (!rest.empty()) {
    const Character next = Classify(rest);
    if (next.state == Character::kUnfinished) break;
    text += next.state == Character::kValid ? rest.substr(0, next.length) : kReplacement;
    rest.remove_prefix(next.length);
  }
  pending_.erase(0, pending_.size() - rest.size());
  return text;
}

std::string Utf8Decoder::Finish() {
  return std::string(std::exchange(pending_, {}).empty() ? "" : kReplacement);
}

}  // namespace text
