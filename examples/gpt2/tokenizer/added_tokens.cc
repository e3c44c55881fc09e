#include "examples/gpt2/tokenizer/added_tokens.h"

#include <algorithm>
#include <cstddef>
#include <iterator>

#include "examples/gpt2/tokenizer/words.h"

namespace gpt2 {
namespace {

const AddedToken* LongestAtStartOf(std::string_view text, const std::vector<AddedToken>& tokens,
                                   bool normalized) {
  const AddedToken* longest = nullptr;
  for (const AddedToken& token : tokens) {
    if (token.normalized != normalized || !text.starts_with(token.content)) continue;
    if (longest == nullptr || token.content.size() > longest->content.size()) longest = &token;
  }
  return longest;
}

std::vector<Piece> Split(std::string_view text, const std::vector<AddedToken>& tokens,
                         bool normalized) {
  std::vector<Piece> pieces;
  size_t done = 0;  // the text before this is in a piece
  for (size_t at = 0; at < text.size();) {
    const AddedToken* token = LongestAtStartOf(text.substr(at), tokens, normalized);
    if (token == nullptr) {
      ++at;
      continue;
    }
    std::string_view before = text.substr(0, at);
    at += token->content.size();
    std::string_view after = text.substr(at);
    if (token->single_word && (EndsInWord(before) || StartsInWord(after))) continue;
    if (token->lstrip) before = StripTrailingSpace(before);
    if (token->rstrip) after = StripLeadingSpace(after);
    if (done < before.size()) pieces.push_back({before.substr(done)});
    pieces.push_back({{}, token->id});
    done = text.size() - after.size();
  }
  if (done < text.size()) pieces.push_back({text.substr(done)});
  return pieces;
}

}  // namespace

std::vector<Piece> SplitAtAddedTokens(std::string_view text,
                                      const std::vector<AddedToken>& tokens) {
  std::vector<Piece> pieces;
  for (const Piece& piece : Split(text, tokens, /*normalized=*/false)) {
    if (piece.token) pieces.push_back(piece);
    std::ranges::copy(Split(piece.text, tokens, /*normalized=*/true), std::back_inserter(pieces));
  }
  return pieces;
}

}  // namespace gpt2
