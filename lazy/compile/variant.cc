#include "lazy/compile/variant.h"

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>
#include "absl/base/no_destructor.h"
#include "base/locks.h"
#include "codegen/compile.h"
#include "ir/text/text.h"
#include "lazy/compile/disk_cache.h"
#include "lazy/compile/self_check.h"
#include "lazy/debug/counters.h"
#include "lazy/debug/dumps.h"
#include "lazy/debug/explain.h"
#include "tenuto/error.h"

namespace tenuto::lazy {

namespace {

// The graphs that some variant still holds, by their canonical text. Programs that differ only in
// their spelling meet here.
class EqualGraphs {
 public:
  struct Entry {
    std::mutex mutex;  // held while it is compiled
    std::weak_ptr<const CompiledGraph> compiled;
  };

  static std::shared_ptr<Entry> Find(const Destination& destination, const std::string& text) {
    static absl::NoDestructor<EqualGraphs> table;
    const std::scoped_lock lock(base::MutexOf(base::Lock::kGraphCache));
    auto& graphs = table->graphs_;
    if (graphs.size() >= table->sweep_at_) {
      absl::erase_if(graphs, [](const auto& item) {
        const std::unique_lock is_idle(item.second->mutex, std::try_to_lock);
        return is_idle && item.second.use_count() == 1 && item.second->compiled.expired();
      });
      table->sweep_at_ = graphs.size() + (graphs.size() / 4) + 1;
    }
    std::shared_ptr<Entry>& entry = graphs[{destination.device, destination.target, text}];
    if (entry == nullptr) entry = std::make_shared<Entry>();
    return entry;
  }

 private:
  using Key = std::tuple<runtime::Device*, std::string_view, std::string>;

  absl::flat_hash_map<Key, std::shared_ptr<Entry>> graphs_;
  size_t sweep_at_ = 0;
};

runtime::Specialiser SpecialiserFor(std::shared_ptr<const ir::Graph> graph,
                                    const codegen::Target& target) {
  return [graph = std::move(graph), &target](uint64_t fingerprint,
                                             std::span<const runtime::PinnedSize> pins) {
    std::optional<runtime::CodeImage> image = CompileSpecialised(*graph, target, fingerprint, pins);
    if (image) ++counters.specializations;
    return image;
  };
}

std::shared_ptr<const CompiledGraph> CodeFor(ir::Canonical canonical,
                                             const Destination& destination) {
  const std::string text = ir::Print(canonical.graph);
  const std::shared_ptr<EqualGraphs::Entry> known = EqualGraphs::Find(destination, text);
  const std::scoped_lock lock(known->mutex);
  if (auto compiled = known->compiled.lock()) {
    Explain("  not compiled: an equal graph has been");
    return compiled;
  }
  if (destination.device->cuda_index() >= 0) CheckGpuFor(canonical.graph, *destination.device);
  const codegen::Target& target = codegen::TargetNamed(destination.target);
  const auto graph = std::make_shared<const ir::Graph>(std::move(canonical.graph));
  const auto load = [&](std::shared_ptr<const runtime::CompiledProgram> compiled) {
    return destination.device->Load(std::move(compiled), SpecialiserFor(graph, target));
  };
  std::unique_ptr<runtime::Executable> executable = LoadFromDisk(text, target.name, load);
  if (executable != nullptr) {
    Explain("  loaded from the disk cache");
    ++counters.cache_loads;
  } else {
    const codegen::Compilation compilation = codegen::Compile(*graph, canonical.origins, target);
    executable = load(compilation.compiled);
    SaveToDisk(text, target.name, *compilation.compiled);
    Explain("  compiled; new kernels: ", compilation.new_kernels);
    ++counters.compiles;
    counters.kernels_compiled += compilation.new_kernels;
  }
  ExplainFusion(*graph, canonical.origins, target.name);
  auto compiled = std::make_shared<CompiledGraph>(graph, destination, std::move(executable));
  known->compiled = compiled;
  return compiled;
}

}  // namespace

Variant CompileVariant(const RecordedCall& call, const Assumptions& assumptions,
                       const Destination& destination, std::vector<int64_t>& symbols) {
  const auto start = std::chrono::steady_clock::now();
  auto [canonical, binding, recorded_nodes] = Generalise(call.ToGraph(), assumptions);
  if (IsDumping()) DumpAllStages(call.ToGraph(), canonical, destination.target);
  Variant variant = {CodeFor(std::move(canonical), destination), std::move(binding),
                     std::move(recorded_nodes)};
  if (!variant.binding.Bind(call.slots, symbols)) throw Error("sync: a size overflows int64");
  counters.compile_seconds +=
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return variant;
}

}  // namespace tenuto::lazy
