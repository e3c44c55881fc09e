#include "examples/gpt2/tokenizer/tokenizer.h"

#include <functional>
#include <queue>
#include <stdexcept>
#include <utility>

#include "absl/strings/str_cat.h"
#include "examples/gpt2/tokenizer/added_tokens.h"
#include "examples/gpt2/tokenizer/utf8.h"
#include "examples/gpt2/tokenizer/words.h"

namespace gpt2 {
namespace {

// The files write each byte as a visible character: its own in Latin-1 if that is visible, or
// else the next unused one from U+0100 on. That makes a space "Ġ".
std::vector<std::string> SpellBytes() {
  std::vector<std::string> spellings;
  int unused = 0x100;
  for (int byte = 0; byte < 256; ++byte) {
    const bool visible = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    const int code = visible ? byte : unused++;
    if (code < 0x80) {
      spellings.push_back({static_cast<char>(code)});
    } else {
      spellings.push_back(
          {static_cast<char>(0xC0 | (code >> 6)), static_cast<char>(0x80 | (code & 0x3F))});
    }
  }
  return spellings;
}

// A token with any other character, as an added one may have, stands for itself.
std::string Unspell(std::string_view token,
                    const absl::flat_hash_map<std::string_view, char>& byte_of_spelling) {
  std::string bytes;
  for (std::string_view rest = token; !rest.empty();) {
    const size_t length = static_cast<uint8_t>(rest[0]) < 0x80 ? 1 : 2;
    const auto found = byte_of_spelling.find(rest.substr(0, length));
    if (found == byte_of_spelling.end()) return std::string(token);
    bytes += found->second;
    rest.remove_prefix(length);
  }
  return bytes;
}

}  // namespace

Tokenizer::Tokenizer(const std::filesystem::path& folder)
    : vocabulary_(ReadVocabulary(folder)), byte_spellings_(SpellBytes()) {
  absl::flat_hash_map<std::string_view, char> byte_of_spelling;
  for (int byte = 0; byte < 256; ++byte) {
    byte_of_spelling[byte_spellings_[byte]] = static_cast<char>(byte);
  }
  for (const auto& [token, id] : vocabulary_.ids) {
    token_bytes_[id] = Unspell(token, byte_of_spelling);
  }
  for (const AddedToken& token : vocabulary_.added_tokens) {
    token_bytes_[token.id] = Unspell(token.content, byte_of_spelling);
  }
}

std::vector<int64_t> Tokenizer::Encode(std::string_view text) const {
  if (const auto offset = FindInvalidUtf8(text)) {
    throw std::runtime_error(absl::StrCat("the prompt is not valid UTF-8 at byte ", *offset));
  }
  std::vector<int64_t> tokens;
  for (const Piece& piece : SplitAtAddedTokens(text, vocabulary_.added_tokens)) {
    if (piece.token) tokens.push_back(*piece.token);
    for (const std::string_view word : SplitIntoWords(piece.text)) EncodeWord(word, tokens);
  }
  return tokens;
}

std::string_view Tokenizer::Bytes(int64_t token) const {
  const auto found = token_bytes_.find(token);
  return found == token_bytes_.end() ? std::string_view() : found->second;
}

int64_t Tokenizer::TokenOfByte(uint8_t byte) const {
  const auto found = vocabulary_.ids.find(byte_spellings_[byte]);
  if (found == vocabulary_.ids.end()) {
    throw std::runtime_error(
        absl::StrCat("the vocabulary has no token for the prompt's byte 0x", absl::Hex(byte)));
  }
  return found->second;
}

// Starts from single bytes, and merges the pair of lowest rank, leftmost first, while there is one.
void Tokenizer::EncodeWord(std::string_view word, std::vector<int64_t>& tokens) const {
  constexpr int64_t kNone = -1;
  struct Part {
    int64_t token;
    int64_t previous;
    int64_t next;  // kNone for the last part, and for one that has been merged away
  };
  std::vector<Part> parts;
  parts.reserve(word.size());
  for (int64_t i = 0; i < std::ssize(word); ++i) {
    parts.push_back({TokenOfByte(word[i]), i - 1, i + 1});
  }
  parts.back().next = kNone;

  const auto merge_at = [&](int64_t left) -> const Vocabulary::Merge* {
    if (left == kNone || parts[left].next == kNone) return nullptr;
    const auto found = vocabulary_.merges.find({parts[left].token, parts[parts[left].next].token});
    return found == vocabulary_.merges.end() ? nullptr : &found->second;
  };
  using RankAndPlace = std::pair<int64_t, int64_t>;
  std::priority_queue<RankAndPlace, std::vector<RankAndPlace>, std::greater<>> candidates;
  const auto consider = [&](int64_t left) {
    if (const Vocabulary::Merge* merge = merge_at(left)) candidates.emplace(merge->rank, left);
  };

  for (int64_t i = 0; i < std::ssize(parts); ++i) consider(i);
  while (!candidates.empty()) {
    const auto [rank, left] = candidates.top();
    candidates.pop();
    const Vocabulary::Merge* merge = merge_at(left);
    if (merge == nullptr || merge->rank != rank) continue;  // an earlier merge took one of the two
    Part& part = parts[left];
    part.token = merge->result;
    part.next = std::exchange(parts[part.next].next, kNone);
    if (part.next != kNone) parts[part.next].previous = left;
    consider(part.previous);
    consider(left);
  }
  for (int64_t i = 0; i != kNone; i = parts[i].next) tokens.push_back(parts[i].token);
}

}  // namespace gpt2
