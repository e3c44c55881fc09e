#include "lazy/eval/repeats.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace tenuto::lazy {
namespace {

// A period is guessed from where the last few ops were seen before. A long window finds a body that
// has repeats of its own, and a short one a body that runs only twice.
constexpr int32_t kWindows[] = {1, 4, 16, 64};

// Of a body that is followed by itself. Two candidates race, and the loser skips all that it
// matched.
int32_t LeastRotation(std::span<const uint64_t> twice, int32_t period) {
  int32_t a = 0, b = 1;
  for (int32_t matched = 0; a < period && b < period && matched < period;) {
    if (twice[a + matched] == twice[b + matched]) {
      ++matched;
      continue;
    }
    (twice[a + matched] > twice[b + matched] ? a : b) += std::exchange(matched, 0) + 1;
    if (a == b) ++b;
  }
  return std::min(a, b);
}

class Finder {
 public:
  explicit Finder(std::span<const uint64_t> ops) : ops_(ops), tried_until_(ops.size()) {}

  std::vector<Repeat> Run() {
    for (const int32_t window : kWindows) Scan(window);
    return std::move(repeats_);
  }

 private:
  void Scan(int32_t window) {
    absl::flat_hash_map<uint64_t, int32_t> last_seen;
    std::ranges::fill(tried_until_, 0);
    for (const Repeat& known : repeats_) found_.try_emplace({known.begin, known.period}, known.end);
    uint64_t hash = 0;
    for (int32_t i = 0; i < std::ssize(ops_); ++i) {
      hash = (window == 1 ? 0 : hash << (64 / window)) + ops_[i];  // older ops drop off the top
      const auto [entry, is_new] = last_seen.try_emplace(hash, i);
      const int32_t period = i - std::exchange(entry->second, i);
      if (!is_new && i >= tried_until_[period]) Try(i, period);
    }
  }

  void Try(int32_t at, int32_t period) {
    int32_t begin = at, end = at;
    while (begin > period && ops_[begin - 1] == ops_[begin - 1 - period]) --begin;
    begin -= period;
    if (const auto known = found_.find({begin, period}); known != found_.end()) {
      tried_until_[period] = known->second;
      return;
    }
    while (end < std::ssize(ops_) && ops_[end] == ops_[end - period]) ++end;
    tried_until_[period] = end;
    if (end - begin < 2 * period) return;
    Repeat repeat = {begin, end, period, begin + LeastRotation(ops_.subspan(begin), period), 0};
    for (const uint64_t op : ops_.subspan(repeat.anchor, period))
      repeat.body = Mix(repeat.body, op);
    repeats_.push_back(repeat);
  }

  std::span<const uint64_t> ops_;
  std::vector<int32_t> tried_until_;  // by period
  absl::flat_hash_map<std::pair<int32_t, int32_t>, int32_t> found_;
  std::vector<Repeat> repeats_;
};

}  // namespace

std::vector<Repeat> FindRepeats(std::span<const uint64_t> ops) { return Finder(ops).Run(); }

}  // namespace tenuto::lazy
