#include "examples/text/tokenizer/added_tokens.h"

#include <cstddef>
#include <utility>

#include "examples/text/tokenizer/words.h"

namespace text {

void AddedTokenSearch::Add(AddedToken token) {
  if (!token.content.empty()) by_first_byte_[token.content[0]].push_back(std::move(token));
}

const AddedToken* AddedTokenSearch::LongestAtStartOf(std::string_view text) const {
  const auto candidates = by_first_byte_.find(text[0]);
  if (candidates == by_first_byte_.end()) return nullptr;
  const AddedToken* longest = nullptr;
  for (const AddedToken& token : candidates->second) {
    if (!text.starts_with(token.content)) continue;
    if (longest == nullptr || token.content.size() > longest->content.size()) longest = &token;
  }
  return longest;
}

std::vector<Piece> AddedTokenSearch::Split(std::string_view text) const {
  std::vector<Piece> pieces;
  size_t done = 0;  // the text before this is in a piece
  for (size_t at = 0; at < text.size();) {
    const AddedToken* token = LongestAtStartOf(text.substr(at));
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

}  // namespace text
