#include "runtime/host/page_heap.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "gtest/gtest.h"

namespace tenuto::runtime {
namespace {

constexpr int64_t kPage = PageHeap::kPage;

TEST(PageHeapTest, FreedNeighboursServeALargerBlockAndThenSmallerOnes) {
  PageHeap heap(1 << 26);
  std::byte *first = heap.Take(3 * kPage), *second = heap.Take(5 * kPage);
  heap.Give(second, 5 * kPage);
  heap.Give(first, 3 * kPage);
  EXPECT_EQ(heap.Take(20 * kPage), first);
  heap.Give(first, 20 * kPage);
  EXPECT_EQ(heap.Take(kPage), first);
  EXPECT_EQ(heap.free_bytes(), 19 * kPage);
}

TEST(PageHeapTest, BlocksKeepTheirContentsWhateverHappensAroundThem) {
  PageHeap heap(1 << 21);
  std::mt19937 random(0);
  std::vector<std::span<std::byte>> blocks(40);
  for (int round = 0; round < 3000; ++round) {
    const size_t i = random() % blocks.size();
    const auto mark = static_cast<std::byte>(i + 1);
    ASSERT_EQ(std::ranges::count(blocks[i], mark), std::ssize(blocks[i]));
    if (!blocks[i].empty()) heap.Give(blocks[i].data(), std::ssize(blocks[i]));
    if (random() % 20 == 0) {
      const auto kept = static_cast<int64_t>(random() % 3) * 10 * kPage;
      heap.Trim(kept);
      ASSERT_LE(heap.free_bytes(), kept);
    }
    const size_t bytes = (1 + (random() % 12)) * kPage;
    blocks[i] = {heap.Take(static_cast<int64_t>(bytes)), bytes};
    std::ranges::fill(blocks[i], mark);
  }
}

}  // namespace
}  // namespace tenuto::runtime
