#include "examples/text/tokenizer/byte_spelling.h"

#include <array>
#include <charconv>
#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_format.h"

namespace text {
namespace {

struct Alphabet {
  Alphabet() {
    int unused = 0x100;
    for (int byte = 0; byte < 256; ++byte) {
      const bool visible = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
      const int code = visible ? byte : unused++;
      if (code < 0x80) {
        spellings[byte] = {static_cast<char>(code)};
      } else {
        spellings[byte] = {static_cast<char>(0xC0 | (code >> 6)),
                           static_cast<char>(0x80 | (code & 0x3F))};
      }
      bytes[spellings[byte]] = static_cast<char>(byte);
    }
  }

  std::array<std::string, 256> spellings;
  absl::flat_hash_map<std::string, char> bytes;
};

const Alphabet& ByteLevelAlphabet() {
  static const Alphabet kAlphabet;
  return kAlphabet;
}

}  // namespace

std::string SpellBytes(std::string_view bytes) {
  const Alphabet& alphabet = ByteLevelAlphabet();
  std::string spelled;
  for (const uint8_t byte : bytes) spelled += alphabet.spellings[byte];
  return spelled;
}

std::string UnspellBytes(std::string_view token) {
  const Alphabet& alphabet = ByteLevelAlphabet();
  std::string bytes;
  for (std::string_view rest = token; !rest.empty();) {
    const size_t length = static_cast<uint8_t>(rest[0]) < 0x80 ? 1 : 2;
    const auto found = alphabet.bytes.find(rest.substr(0, length));
    if (found == alphabet.bytes.end()) return std::string(token);
    bytes += found->second;
    rest.remove_prefix(length);
  }
  return bytes;
}

std::string FallbackToken(char byte) {
  return absl::StrFormat("<0x%02X>", static_cast<uint8_t>(byte));
}

std::optional<char> ByteOfFallbackToken(std::string_view token) {
  if (token.size() != 6 || !token.starts_with("<0x") || !token.ends_with('>')) return std::nullopt;
  uint8_t byte = 0;
  if (std::from_chars(&token[3], &token[5], byte, 16).ptr != &token[5]) return std::nullopt;
  return static_cast<char>(byte);
}

}  // namespace text
