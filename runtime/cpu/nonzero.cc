// Compaction, which reads a mask 64 bytes at a time.

#include <emmintrin.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "runtime/cpu/selection.h"
#include "runtime/host/thread_pool.h"

namespace tenuto::runtime {
namespace {

constexpr int64_t kVector = 16;
constexpr int64_t kGroup = 64;
constexpr int64_t kPart = 1 << 15;  // of the mask, for one task
constexpr int64_t kShortestSharedCount = 1 << 19;

// All ones in the bytes that are false.
__m128i FalseBytes(const std::byte* mask) {
  const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(mask));
  return _mm_cmpeq_epi8(bytes, _mm_setzero_si128());
}

uint64_t TrueBits(const std::byte* group) {
  uint64_t false_bits = 0;
  for (int64_t i = 0; i < kGroup; i += kVector) {
    false_bits |= static_cast<uint64_t>(_mm_movemask_epi8(FalseBytes(group + i))) << i;
  }
  return ~false_bits;
}

template <typename Visitor>
void ForEachTrue(const std::byte* mask, int64_t length, Visitor visit) {
  const auto visit_group = [&](const std::byte* group, int64_t start) {
    for (uint64_t bits = TrueBits(group); bits != 0; bits &= bits - 1) {
      visit(start + std::countr_zero(bits));
    }
  };
  int64_t start = 0;
  for (; start + kGroup <= length; start += kGroup) visit_group(mask + start, start);
  std::byte tail[kGroup] = {};
  std::memcpy(tail, mask + start, length - start);
  visit_group(tail, start);
}

// Divides by multiplying. Unlike carrying from one coordinate to the next, it has no branch for an
// irregular mask to mispredict.
class Divisor {
 public:
  explicit Divisor(int64_t size) : size_(size), reciprocal_(UINT64_MAX / size) {}

  // Returns the remainder, and leaves the quotient in `position`.
  int64_t Split(int64_t& position) const {
    // The estimate is the quotient or one less.
    const auto estimate = static_cast<int64_t>(
        static_cast<unsigned __int128>(reciprocal_) * static_cast<uint64_t>(position) >> 64);
    const int64_t rest = position - (estimate * size_);
    const auto carry = static_cast<int64_t>(rest >= size_);
    position = estimate + carry;
    return rest - (size_ & -carry);
  }

 private:
  int64_t size_;
  uint64_t reciprocal_;
};

int64_t CountInPart(const std::byte* mask, int64_t length) {
  constexpr int64_t kLongestRun = 255 / (kGroup / kVector) * kGroup;  // before a byte overflows
  const int64_t whole = length - (length % kGroup);
  int64_t falses = std::count(mask + whole, mask + length, std::byte{0});
  for (int64_t start = 0; start < whole; start += kLongestRun) {
    const int64_t end = std::min(whole, start + kLongestRun);
    __m128i counts = _mm_setzero_si128();
    for (const std::byte* group = mask + start; group < mask + end; group += kGroup) {
      const __m128i low = _mm_add_epi8(FalseBytes(group), FalseBytes(group + kVector));
      const __m128i high =
          _mm_add_epi8(FalseBytes(group + (2 * kVector)), FalseBytes(group + (3 * kVector)));
      counts = _mm_sub_epi8(counts, _mm_add_epi8(low, high));
    }
    const __m128i halves = _mm_sad_epu8(counts, _mm_setzero_si128());
    falses += _mm_extract_epi16(halves, 0) + _mm_extract_epi16(halves, 4);
  }
  return length - falses;
}

// Of the mask's elements from `begin` to `end`.
void WritePart(const std::byte* mask, int64_t begin, int64_t end, std::span<const int64_t> sizes,
               int64_t* coordinates) {
  if (sizes.size() == 1) {
    ForEachTrue(mask + begin, end - begin,
                [&](int64_t offset) { *coordinates++ = begin + offset; });
    return;
  }
  const Divisor last(sizes.back());
  const absl::InlinedVector<Divisor, 6> middle(sizes.rbegin() + 1, sizes.rend() - 1);
  ForEachTrue(mask + begin, end - begin, [&](int64_t offset) {
    int64_t position = begin + offset;
    coordinates += sizes.size();
    int64_t* coordinate = coordinates;
    *--coordinate = last.Split(position);
    for (const Divisor& size : middle) *--coordinate = size.Split(position);
    *--coordinate = position;
  });
}

std::vector<int64_t> CountEachPart(const std::byte* mask, int64_t length) {
  std::vector<int64_t> counts((length + kPart - 1) / kPart);
  const int threads = length < kShortestSharedCount ? 1 : NumThreads();
  ParallelFor(std::ssize(counts), threads, [&](int64_t part, int /*thread*/) {
    counts[part] = CountInPart(mask + (part * kPart), std::min(kPart, length - (part * kPart)));
  });
  return counts;
}

}  // namespace

int64_t CountTrue(const std::byte* mask, int64_t length) {
  if (length < kShortestSharedCount) return CountInPart(mask, length);
  const std::vector<int64_t> counts = CountEachPart(mask, length);
  return std::reduce(counts.begin(), counts.end());
}

void WriteTrueCoordinates(const std::byte* mask, std::span<const int64_t> sizes,
                          int64_t* coordinates) {
  if (sizes.empty() || std::ranges::count(sizes, 0) > 0) return;
  const int64_t length = std::reduce(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies());
  if (length < 2 * kPart || NumThreads() == 1)
    return WritePart(mask, 0, length, sizes, coordinates);
  std::vector<int64_t> starts = CountEachPart(mask, length);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), int64_t{0});
  ParallelFor(std::ssize(starts), NumThreads(), [&](int64_t part, int /*thread*/) {
    WritePart(mask, part * kPart, std::min((part + 1) * kPart, length), sizes,
              coordinates + (starts[part] * std::ssize(sizes)));
  });
}

}  // namespace tenuto::runtime
