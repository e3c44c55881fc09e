#include "lazy/graph_cache.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "codegen/driver/compile.h"
#include "ir/canonicalize.h"
#include "ir/resolve.h"
#include "ir/text.h"
#include "lazy/disk_cache.h"
#include "lazy/dumps.h"
#include "lazy/explain.h"
#include "lazy/graph_lock.h"
#include "lazy/metrics.h"
#include "runtime/isa.h"
#include "tenuto/error.h"

namespace tenuto::lazy {
namespace {

// At either limit, the graphs that have gone unused longest are dropped until half is left. The
// bytes also keep the kernels' mappings well below the 65,530 that Linux gives a process.
constexpr size_t kMaxKeys = 2048;
constexpr size_t kMaxBytes = size_t{256} << 20;
// Estimates, which count what is shared for each of its users.
constexpr size_t kBytesPerNode = 512;
constexpr size_t kBytesPerKernel = 16 << 10;

struct Entry {
  std::vector<Variant> variants;  // one for each way that the operands broadcast
  uint64_t last_use = 0;
  size_t bytes = 0;
  // Of one call, to explain how a later graph differs.
  std::vector<int64_t> slots;
  std::vector<ir::Bits> scalars;
};

struct Cache {
  absl::flat_hash_map<std::vector<uint32_t>, Entry> by_key;
  absl::flat_hash_map<std::string, std::weak_ptr<const CompiledGraph>> by_text;
  uint64_t clock = 0;
  size_t bytes = 0;
};

Cache& CacheFor(runtime::Isa isa) {
  static absl::NoDestructor<std::array<Cache, static_cast<size_t>(runtime::Isa::kAvx512) + 1>>
      caches;
  return (*caches)[static_cast<size_t>(isa)];
}

size_t BytesOf(const Call& call, const Variant& variant) {
  return (call.key.size() * sizeof(uint32_t)) + (variant.compiled->graph->size() * kBytesPerNode) +
         (variant.compiled->program.functions.size() * kBytesPerKernel);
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
  absl::erase_if(cache.by_text, [](const auto& item) { return item.second.expired(); });
}

std::shared_ptr<const CompiledGraph> Compile(ir::Canonical canonical, runtime::Isa isa) {
  const std::string text = ir::Print(canonical.graph);
  std::weak_ptr<const CompiledGraph>& known = CacheFor(isa).by_text[text];
  if (auto compiled = known.lock()) {
    Explain("  not compiled: an equal graph has been");
    return compiled;
  }
  std::optional<runtime::Program> program = LoadFromDisk(text, isa);
  if (program) {
    Explain("  loaded from the disk cache");
    const GraphLock lock;
    ++Counters().cache_loads;
  } else {
    codegen::Compilation compilation = codegen::Compile(canonical.graph, canonical.origins, isa);
    SaveToDisk(text, compilation);
    program = std::move(compilation.program);
    Explain("  compiled; new kernels: ", compilation.new_kernels);
    const GraphLock lock;
    ++Counters().compiles;
    Counters().kernels_compiled += compilation.new_kernels;
  }
  ExplainFusion(canonical);
  const auto graph = std::make_shared<const ir::Graph>(std::move(canonical.graph));
  codegen::AllowSpecialising(*program, graph, isa);
  auto compiled = std::make_shared<CompiledGraph>(graph, std::move(*program), isa);
  known = compiled;
  return compiled;
}

void ExplainMiss(const Cache& cache, const Call& call) {
  if (const auto found = cache.by_key.find(call.key); found != cache.by_key.end()) {
    return ExplainNewBroadcast(found->second.variants.back().binding, call.slots);
  }
  const auto nearest = std::ranges::max_element(cache.by_key, {}, [&](const auto& entry) {
    return std::pair(Likeness(entry.first, call.key), entry.second.last_use);
  });
  if (nearest == cache.by_key.end()) return Explain("  a new graph, and the first");
  const auto& [key, entry] = *nearest;
  ExplainDifference(call.ToGraph(), Call{key, entry.slots, entry.scalars}.ToGraph());
}

}  // namespace

void Variant::AddCallSites(runtime::Results& results, std::span<const SitedNode> sites) const {
  for (auto& [node, error] : results.faults) {
    const auto found = recorded_nodes.find(node);
    error = WithCallSite(error, sites, found == recorded_nodes.end() ? -1 : found->second);
  }
  if (results.fatal) results.fatal = WithCallSite(results.fatal, sites);
}

Generalised Generalise(ir::Graph recorded, const Assumptions& assumptions) {
  for (ir::Node& node : recorded.nodes) {
    if (node.kind != prim::scalar || !assumptions.has_fixed_scalars) continue;
    node.kind = prim::constant;
    node.attrs.clear();
  }
  const ir::Resolved resolved = ir::Resolve(recorded, assumptions.slots);
  Generalised result = {ir::Canonicalize(resolved.graph, resolved.origins)};
  const ir::Canonical& canonical = result.canonical;
  for (ir::NodeId id = 0; id < recorded.size(); ++id) {
    if (!ir::CanFail(recorded[id].kind, recorded[id].type.dtype)) continue;
    result.variant.recorded_nodes.emplace(canonical.nodes[resolved.nodes[id]], id);
  }
  runtime::Binding& binding = result.variant.binding;
  binding = {canonical.inputs, canonical.scalars};
  symint::Tape& tape = binding.tape;
  for (const ir::Expr& slot : resolved.slots) binding.slots.push_back(tape.Input(slot));
  for (const auto& [symbol, value] : resolved.definitions) tape.Bind(symbol, tape.Add(value));
  for (const ir::Check& guard : resolved.guards) {
    binding.guards.push_back({guard, tape.Add(guard.a), tape.Add(guard.b)});
  }
  for (const ir::Expr& symbol : canonical.symbols) binding.symbols.push_back(tape.Add(symbol));
  return result;
}

Variant CompileVariant(const Call& call, const Assumptions& assumptions,
                       std::vector<int64_t>& symbols) {
  const auto start = std::chrono::steady_clock::now();
  auto [canonical, variant] = Generalise(call.ToGraph(), assumptions);
  DumpIfAsked(call, canonical);
  variant.compiled = Compile(std::move(canonical), runtime::ActiveIsa());
  if (!variant.binding.Bind(call.slots, symbols)) throw Error("sync: a size overflows int64");

  const GraphLock lock;
  Counters().compile_seconds +=
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return std::move(variant);
}

const Variant& FindOrCompile(const Call& call, std::vector<int64_t>& symbols) {
  Cache& cache = CacheFor(runtime::ActiveIsa());
  if (auto found = cache.by_key.find(call.key); found != cache.by_key.end()) {
    found->second.last_use = ++cache.clock;
    for (const Variant& variant : found->second.variants) {
      if (variant.binding.Bind(call.slots, symbols)) return variant;
    }
  }

  if (IsExplaining()) ExplainMiss(cache, call);
  Evict(cache);
  Variant variant = CompileVariant(call, {}, symbols);
  Entry& entry = cache.by_key[call.key];
  entry.last_use = ++cache.clock;
  const size_t bytes = BytesOf(call, variant);
  entry.bytes += bytes;
  cache.bytes += bytes;
  entry.slots = call.slots;
  entry.scalars = call.scalars;
  return entry.variants.emplace_back(std::move(variant));
}

void ForgetCompiledGraphs() {
  for (const runtime::Isa isa : runtime::SupportedIsas()) CacheFor(isa) = {};
}

}  // namespace tenuto::lazy
