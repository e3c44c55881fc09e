#include "examples/text/tokenizer/vocabulary.h"

#include <array>
#include <functional>
#include <queue>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "examples/text/input_file.h"

namespace text {

void Vocabulary::AddMerge(int32_t rank, std::string_view left, std::string_view right) {
  const auto id_of = [&](std::string_view token) {
    const auto found = ids.find(token);
    if (found == ids.end()) {
      Refuse("merge ", rank, " needs '", token, "', which is not in the vocabulary");
    }
    return found->second;
  };
  const std::pair<int32_t, int32_t> parts = {id_of(left), id_of(right)};
  merges[parts] = {rank, id_of(absl::StrCat(left, right))};
}

void Vocabulary::AppendMerged(const std::vector<int32_t>& word,
                              std::vector<int64_t>& tokens) const {
  if (word.empty()) return;
  constexpr int64_t kNone = -1;
  struct Part {
    int32_t token;
    int64_t previous;
    int64_t next;  // kNone for the last part, and for one that has been merged away
  };
  std::vector<Part> parts;
  parts.reserve(word.size());
  for (int64_t i = 0; i < std::ssize(word); ++i) {
    parts.push_back({word[i], i - 1, i + 1});
  }
  parts.back().next = kNone;

  const auto merge_at = [&](int64_t left) -> const Merge* {
    if (left == kNone || parts[left].next == kNone) return nullptr;
    const auto found = merges.find({parts[left].token, parts[parts[left].next].token});
    return found == merges.end() ? nullptr : &found->second;
  };
  using RankAndPlace = std::pair<int64_t, int64_t>;
  std::priority_queue<RankAndPlace, std::vector<RankAndPlace>, std::greater<>> candidates;
  const auto consider = [&](int64_t left) {
    if (const Merge* merge = merge_at(left)) candidates.emplace(merge->rank, left);
  };

  for (int64_t i = 0; i < std::ssize(parts); ++i) consider(i);
  while (!candidates.empty()) {
    const auto [rank, left] = candidates.top();
    candidates.pop();
    const Merge* merge = merge_at(left);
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

std::pair<std::string_view, std::string_view> SplitMerge(int32_t rank, std::string_view line) {
  const std::array<std::string_view, 3> words = absl::StrSplit(line, ' ', absl::SkipEmpty());
  if (words[1].empty() || !words[2].empty()) Refuse("merge ", rank, " is not a pair of tokens");
  return {words[0], words[1]};
}

}  // namespace text
