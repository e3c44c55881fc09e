#pragma once

// The two ways in which a vocabulary writes bytes as text.

#include <optional>
#include <string>
#include <string_view>

namespace text {

// A byte-level vocabulary writes each byte as a visible character: its own in Latin-1 if that is
// visible, or else the next unused one from U+0100 on. That makes a space "Ġ".
std::string SpellBytes(std::string_view bytes);
// A token with any other character, as an added one may have, stands for itself.
std::string UnspellBytes(std::string_view token);

// SentencePiece has tokens such as "<0x0A>" for the bytes of characters that it has no token for.
std::string FallbackToken(char byte);
std::optional<char> ByteOfFallbackToken(std::string_view token);

}  // namespace text
