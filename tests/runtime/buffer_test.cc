#include "runtime/buffer.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <thread>
#include <vector>

#include "runtime/devices.h"
#include "runtime/host/allocator.h"
#include "tenuto/error.h"

namespace tenuto::runtime {
namespace {

constexpr int64_t kMiB = 1 << 20;

TEST(AllocatorTest, BlocksAreAlignedAndWasteLittle) {
  Allocator allocator(64 * kMiB, 0);
  for (int64_t bytes = 0; bytes < 10 * kMiB; bytes += 1 + (bytes / 7)) {
    const Allocator::Block block = allocator.Allocate(bytes);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(block.data) % 64, 0);
    EXPECT_GE(block.capacity, bytes);
    EXPECT_LE(block.capacity, 64 + (bytes * 5 / 4));
    block.data[0] = block.data[block.capacity - 1] = std::byte{1};
    allocator.Free(block);
  }
  EXPECT_EQ(allocator.usage().live_bytes, 0);
}

TEST(AllocatorTest, AFreedBlockServesOtherSizes) {
  Allocator allocator(64 * kMiB, 16 * kMiB);
  const Allocator::Block first = allocator.Allocate(4 * kMiB);
  allocator.Free(first);
  const Allocator::Block small = allocator.Allocate(kMiB);
  const Allocator::Block similar = allocator.Allocate(3 * kMiB);
  EXPECT_EQ(small.data, first.data);
  EXPECT_EQ(similar.data, first.data + kMiB);
  allocator.Free(small);
  allocator.Free(similar);
}

TEST(AllocatorTest, KeepsNoMoreThanItsLimit) {
  Allocator allocator(64 * kMiB, 8 * kMiB);
  const Allocator::Block blocks[] = {allocator.Allocate(2 * kMiB), allocator.Allocate(4 * kMiB),
                                     allocator.Allocate(3 * kMiB), allocator.Allocate(10 * kMiB)};
  for (const Allocator::Block& block : blocks) allocator.Free(block);
  EXPECT_EQ(allocator.usage().cached_bytes, 8 * kMiB);
  EXPECT_EQ(allocator.usage().peak_live_bytes, 19 * kMiB);
}

TEST(AllocatorTest, GivesUpItsCacheBeforeItRunsOut) {
  Allocator allocator(8 * kMiB, 8 * kMiB);
  allocator.Free(allocator.Allocate(2 * kMiB));
  const Allocator::Block large = allocator.Allocate(7 * kMiB);
  EXPECT_EQ(allocator.usage().cached_bytes, 0);
  EXPECT_THROW(allocator.Allocate(2 * kMiB), OutOfMemoryError);
  allocator.Free(allocator.Allocate(kMiB));
  allocator.Free(large);
}

TEST(BufferTest, RefusesAbsurdSizes) {
  EXPECT_THAT(
      [] { Buffer(Host(), int64_t{1} << 50); },
      testing::ThrowsMessage<OutOfMemoryError>(testing::HasSubstr("1125899906842624 bytes")));
  EXPECT_THROW(Buffer(Host(), INT64_MAX), OutOfMemoryError);
  EXPECT_THROW(Buffer(Host(), -1), OutOfMemoryError);
  EXPECT_NE(Buffer(Host(), 0).HostView(), nullptr);
}

TEST(BufferTest, ThreadsNeverShareMemory) {
  std::vector<std::jthread> threads(4);
  for (int thread = 0; thread < 4; ++thread) {
    threads[thread] = std::jthread([thread] {
      std::mt19937 random(thread);
      const auto mark = static_cast<std::byte>(thread);
      for (int round = 0; round < 20000; ++round) {
        Buffer buffer(Host(), static_cast<int64_t>(random() % 300));
        std::fill_n(buffer.HostMemory(), buffer.size(), mark);
        ASSERT_EQ(std::count(buffer.HostView(), buffer.HostView() + buffer.size(), mark),
                  buffer.size());
      }
    });
  }
}

class PackedCopyTest : public testing::Test {
 protected:
  const std::byte* Request(int64_t layout, int64_t bytes = 1) {
    return buffer_.PackedCopy(
        {layout}, bytes, [&](std::byte* copy) { *copy = static_cast<std::byte>(++packings_); });
  }

  Buffer buffer_{Host(), 8};
  int packings_ = 0;
};

TEST_F(PackedCopyTest, IsMadeOnTheSecondRequestAndDroppedByAWrite) {
  for (int version = 1; version <= 2; ++version) {
    EXPECT_EQ(Request(0), nullptr);
    const std::byte* copy = Request(0);
    ASSERT_NE(copy, nullptr);
    EXPECT_EQ(Request(0), copy);
    EXPECT_EQ(*copy, static_cast<std::byte>(version));
    buffer_.PrepareWrite();
  }
}

TEST_F(PackedCopyTest, WaitsForAsManyRequestsAsItIsTold) {
  for (int request = 1; request <= 5; ++request) {
    EXPECT_EQ(
        buffer_.PackedCopy({0}, 1, [](std::byte*) {}, /*patience=*/3) != nullptr, request > 3);
  }
}

TEST_F(PackedCopyTest, IsRefusedPastTheLimitOnLayouts) {
  for (int layout = 0; layout <= Buffer::kMaxLayouts; ++layout) {
    Request(layout);
    EXPECT_EQ(Request(layout) != nullptr, layout < Buffer::kMaxLayouts);
  }
}

TEST_F(PackedCopyTest, IsRefusedWithoutMemory) {
  for (int request = 0; request < 3; ++request) EXPECT_EQ(Request(0, INT64_MAX), nullptr);
  EXPECT_EQ(packings_, 0);
}

}  // namespace
}  // namespace tenuto::runtime
