#include "lazy/graph_cache.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "codegen/compile.h"
#include "ir/canonicalize.h"
#include "ir/resolve.h"
#include "ir/text.h"
#include "lazy/graph_lock.h"
#include "lazy/metrics.h"
#include "runtime/isa.h"
#include "tenuto/error.h"

namespace tenuto::lazy {
namespace {

// Past this many keys, the half that has gone unused longest is dropped.
constexpr size_t kMaxKeys = 2048;

struct Entry {
  std::vector<Variant> variants;  // one for each way that the operands broadcast
  uint64_t last_use = 0;
};

struct Cache {
  absl::flat_hash_map<std::vector<uint32_t>, Entry> by_key;
  absl::flat_hash_map<std::string, std::weak_ptr<const CompiledGraph>> by_text;
  uint64_t clock = 0;
};

Cache& CacheFor(runtime::Isa isa) {
  static absl::NoDestructor<std::array<Cache, static_cast<size_t>(runtime::Isa::kAvx512) + 1>>
      caches;
  return (*caches)[static_cast<size_t>(isa)];
}

void Evict(Cache& cache) {
  if (cache.by_key.size() < kMaxKeys) return;
  std::vector<uint64_t> uses;
  for (const auto& [key, entry] : cache.by_key) uses.push_back(entry.last_use);
  const auto median = uses.begin() + (std::ssize(uses) / 2);
  std::ranges::nth_element(uses, median);
  absl::erase_if(cache.by_key, [&](const auto& item) { return item.second.last_use < *median; });
  absl::erase_if(cache.by_text, [](const auto& item) { return item.second.expired(); });
}

std::shared_ptr<const CompiledGraph> Compile(ir::Graph graph, std::span<const ir::OpKind> origins,
                                             runtime::Isa isa) {
  std::weak_ptr<const CompiledGraph>& known = CacheFor(isa).by_text[ir::Print(graph)];
  if (auto compiled = known.lock()) return compiled;
  codegen::Compilation compilation = codegen::Compile(graph, origins, isa);
  auto compiled =
      std::make_shared<CompiledGraph>(std::move(graph), std::move(compilation.program), isa);
  known = compiled;
  const GraphLock lock;
  ++Counters().compiles;
  Counters().kernels_compiled += compilation.new_kernels;
  return compiled;
}

}  // namespace

bool Variant::Bind(const std::vector<int64_t>& slot_values,
                   std::vector<int64_t>& symbol_values) const {
  thread_local std::vector<int64_t> registers;
  registers.resize(tape.size());
  for (size_t i = 0; i < slots.size(); ++i) registers[slots[i]] = slot_values[i];
  if (!tape.Run(registers, 0, tape.size())) return false;
  for (const Guard& guard : guards) {
    if (!ir::Holds(guard.kind, registers[guard.a], registers[guard.b])) return false;
  }
  symbol_values.clear();
  for (const symint::Tape::Register symbol : symbols) symbol_values.push_back(registers[symbol]);
  return true;
}

Variant CompileVariant(const Call& call, const Assumptions& assumptions,
                       std::vector<int64_t>& symbols) {
  const auto start = std::chrono::steady_clock::now();
  ir::Graph recorded = call.ToGraph();
  for (ir::Node& node : recorded.nodes) {
    if (node.kind != prim::scalar || !assumptions.has_fixed_scalars) continue;
    node.kind = prim::constant;
    node.attrs.clear();
  }
  const ir::Resolved resolved = ir::Resolve(recorded, assumptions.slots);
  ir::Canonical canonical = ir::Canonicalize(resolved.graph, resolved.origins);
  Variant variant = {
      .compiled = Compile(std::move(canonical.graph), canonical.origins, runtime::ActiveIsa()),
      .inputs = std::move(canonical.inputs),
      .scalars = std::move(canonical.scalars)};
  symint::Tape& tape = variant.tape;
  for (const ir::Expr& slot : resolved.slots) variant.slots.push_back(tape.Input(slot));
  for (const auto& [symbol, value] : resolved.definitions) tape.Bind(symbol, tape.Add(value));
  for (const ir::Check& guard : resolved.guards) {
    variant.guards.push_back({guard.kind, tape.Add(guard.a), tape.Add(guard.b)});
  }
  for (const ir::Expr& symbol : canonical.symbols) variant.symbols.push_back(tape.Add(symbol));
  if (!variant.Bind(call.slots, symbols)) throw Error("sync: a size overflows int64");

  const GraphLock lock;
  Counters().compile_seconds +=
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return variant;
}

const Variant& FindOrCompile(const Call& call, std::vector<int64_t>& symbols) {
  Cache& cache = CacheFor(runtime::ActiveIsa());
  if (auto found = cache.by_key.find(call.key); found != cache.by_key.end()) {
    found->second.last_use = ++cache.clock;
    for (const Variant& variant : found->second.variants) {
      if (variant.Bind(call.slots, symbols)) return variant;
    }
  }

  Evict(cache);
  Variant variant = CompileVariant(call, {}, symbols);
  Entry& entry = cache.by_key[call.key];
  entry.last_use = ++cache.clock;
  return entry.variants.emplace_back(std::move(variant));
}

void ForgetCompiledGraphs() {
  for (const runtime::Isa isa : runtime::SupportedIsas()) CacheFor(isa) = {};
}

}  // namespace tenuto::lazy
