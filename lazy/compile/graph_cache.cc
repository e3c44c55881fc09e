#include "lazy/compile/graph_cache.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "base/locks.h"
#include "lazy/debug/explain.h"

namespace tenuto::lazy {
namespace {

// At either limit, the graphs that have gone unused longest are dropped until half is left.
constexpr size_t kMaxKeys = 2048;
constexpr size_t kMaxBytes = size_t{256} << 20;
// Estimates, which count what is shared for each of its users.
constexpr size_t kBytesPerNode = 512;
constexpr size_t kCopiesOfCode = 2;  // the images, and what the device has loaded

struct Entry {
  std::vector<std::shared_ptr<const Variant>> variants;
  uint64_t last_use = 0;
  size_t bytes = 0;
  // Of one call, to explain how a later graph differs.
  std::vector<int64_t> slots;
  std::vector<ir::Bits> scalars;
};

struct Cache {
  Destination destination;
  absl::flat_hash_map<std::vector<uint32_t>, Entry> by_key;
  uint64_t clock = 0;
  size_t bytes = 0;
};

std::deque<Cache>& Caches() {
  static absl::NoDestructor<std::deque<Cache>> caches;
  return *caches;
}

Cache& CacheFor(const Destination& destination) {
  const auto found = std::ranges::find(Caches(), destination, &Cache::destination);
  return found != Caches().end() ? *found : Caches().emplace_back(destination);
}

size_t BytesOf(const RecordedCall& call, const Variant& variant) {
  return (call.key.size() * sizeof(uint32_t)) + (variant.compiled->graph->size() * kBytesPerNode) +
         (kCopiesOfCode * variant.compiled->executable->code().bytes());
}

void Evict(Cache& cache) {
  if (cache.by_key.size() < kMaxKeys && cache.bytes < kMaxBytes) return;
  std::vector<const Entry*> entries;
  for (const auto& [key, entry] : cache.by_key) entries.push_back(&entry);
  std::ranges::sort(entries, std::greater(), &Entry::last_use);
  uint64_t last_dropped = 0;
  while (entries.size() > kMaxKeys / 2 || cache.bytes > kMaxBytes / 2) {
    last_dropped = entries.back()->last_use;
    cache.bytes -= entries.back()->bytes;
    entries.pop_back();
  }
  absl::erase_if(cache.by_key,
                 [&](const auto& item) { return item.second.last_use <= last_dropped; });
}

void ExplainMiss(const Cache& cache, const RecordedCall& call) {
  if (const auto found = cache.by_key.find(call.key); found != cache.by_key.end()) {
    return ExplainNewBroadcast(found->second.variants.back()->binding, call.slots);
  }
  const auto nearest = std::ranges::max_element(cache.by_key, {}, [&](const auto& entry) {
    return std::pair(Likeness(entry.first, call.key), entry.second.last_use);
  });
  if (nearest == cache.by_key.end()) return Explain("  a new graph, and the first");
  const auto& [key, entry] = *nearest;
  ExplainDifference(call.ToGraph(), RecordedCall{key, entry.slots, entry.scalars}.ToGraph());
}

}  // namespace

std::shared_ptr<const Variant> FindVariant(const RecordedCall& call, runtime::Device& device,
                                           std::vector<int64_t>& symbols) {
  const std::scoped_lock lock(base::MutexOf(base::Lock::kGraphCache));
  Cache& cache = CacheFor(Destination::Of(device));
  const auto found = cache.by_key.find(call.key);
  if (found == cache.by_key.end()) return nullptr;
  found->second.last_use = ++cache.clock;
  for (const std::shared_ptr<const Variant>& variant : found->second.variants) {
    if (variant->binding.Bind(call.slots, symbols)) return variant;
  }
  return nullptr;
}

std::shared_ptr<const Variant> AddVariant(const RecordedCall& call, runtime::Device& device,
                                          std::vector<int64_t>& symbols) {
  const Destination destination = Destination::Of(device);
  std::unique_lock lock(base::MutexOf(base::Lock::kGraphCache));
  if (IsExplaining()) ExplainMiss(CacheFor(destination), call);
  lock.unlock();
  auto variant = std::make_shared<const Variant>(CompileVariant(call, {}, destination, symbols));
  lock.lock();
  Cache& cache = CacheFor(destination);
  Evict(cache);
  Entry& entry = cache.by_key[call.key];
  entry.last_use = ++cache.clock;
  const size_t bytes = BytesOf(call, *variant);
  entry.bytes += bytes;
  cache.bytes += bytes;
  entry.slots = call.slots;
  entry.scalars = call.scalars;
  return entry.variants.emplace_back(std::move(variant));
}

void ForgetCompiledGraphs() {
  const std::scoped_lock lock(base::MutexOf(base::Lock::kGraphCache));
  Caches().clear();
}

}  // namespace tenuto::lazy
