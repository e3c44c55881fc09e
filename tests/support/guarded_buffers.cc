// Sanitizers do not see generated code. Linking this makes a third of all buffers begin at a guard
// page and a third end at one, so that a stray access is fatal. Every buffer starts as NaNs.

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <mutex>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "runtime/host/allocator.h"

namespace tenuto::test {

using runtime::Allocator;

// The linker's --wrap sends the library's calls to the last two.
Allocator::Block RealAllocate(Allocator*,
                              int64_t) asm("__real__ZN6tenuto7runtime9Allocator8AllocateEl");
void RealFree(Allocator*,
              Allocator::Block) asm("__real__ZN6tenuto7runtime9Allocator4FreeENS1_5BlockE");
Allocator::Block Allocate(Allocator* allocator,
                          int64_t bytes) asm("__wrap__ZN6tenuto7runtime9Allocator8AllocateEl");
void Free(Allocator* allocator,
          Allocator::Block block) asm("__wrap__ZN6tenuto7runtime9Allocator4FreeENS1_5BlockE");

namespace {

constexpr int64_t kPage = 4096;
// A process has a limited number of mappings.
constexpr size_t kMaxGuarded = 8192;

struct Guarded {
  Allocator::Block real;  // so that the allocator's limits and counts hold
  void* pages;
  int64_t bytes;
};

struct State {
  std::mutex mutex;
  absl::flat_hash_map<std::byte*, Guarded> guarded;
  uint64_t count = 0;
};

State& GetState() {
  static absl::NoDestructor<State> state;
  return *state;
}

}  // namespace

Allocator::Block Allocate(Allocator* allocator, int64_t bytes) {
  Allocator::Block block = RealAllocate(allocator, bytes);
  State& state = GetState();
  const std::scoped_lock lock(state.mutex);
  const uint64_t place = (state.count++ * 0x9e3779b97f4a7c15 >> 40) % 3;
  if (place > 0 && state.guarded.size() < kMaxGuarded) {
    const int64_t room = (bytes + kPage - 1) / kPage * kPage, all = room + (2 * kPage);
    void* pages = mmap(nullptr, all, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    std::byte* open = static_cast<std::byte*>(pages) + kPage;
    mprotect(open, room, PROT_READ | PROT_WRITE);
    std::byte* data = place == 1 ? open : open + room - bytes;
    state.guarded[data] = {block, pages, all};
    block = {data, bytes};
  }
  std::memset(block.data, 0xff, bytes);
  return block;
}

void Free(Allocator* allocator, Allocator::Block block) {
  State& state = GetState();
  const std::scoped_lock lock(state.mutex);
  if (const auto entry = state.guarded.extract(block.data)) {
    munmap(entry.mapped().pages, entry.mapped().bytes);
    block = entry.mapped().real;
  }
  RealFree(allocator, block);
}

}  // namespace tenuto::test
