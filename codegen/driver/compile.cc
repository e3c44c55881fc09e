#include "codegen/driver/compile.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "base/locks.h"
#include "codegen/driver/specialise.h"
#include "codegen/llvm/kernel_compiler.h"
#include "codegen/llvm/matmul_tiles.h"
#include "codegen/schedule.h"
#include "runtime/stored_program.h"
#include "runtime/thread_pool.h"

namespace tenuto::codegen {
namespace {

// The kernels that some program still holds, by their text.
class KernelCache {
 public:
  static KernelCache& Get() {
    static absl::NoDestructor<KernelCache> cache;
    return *cache;
  }

  std::shared_ptr<const CompiledKernel> Find(runtime::Isa isa, const std::string& text) {
    const std::scoped_lock lock(mutex_);
    const auto found = kernels_.find(std::pair(isa, text));
    return found == kernels_.end() ? nullptr : found->second.lock();
  }

  void Add(runtime::Isa isa, const std::string& text,
           const std::shared_ptr<const CompiledKernel>& kernel) {
    const std::scoped_lock lock(mutex_);
    kernels_[{isa, text}] = kernel;
    if (kernels_.size() < sweep_at_) return;
    absl::erase_if(kernels_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = 2 * kernels_.size();
  }

 private:
  std::mutex& mutex_ = base::MutexOf(base::Lock::kKernelCache);
  absl::flat_hash_map<std::pair<runtime::Isa, std::string>, std::weak_ptr<const CompiledKernel>>
      kernels_;
  size_t sweep_at_ = 0;
};

}  // namespace

Compilation Compile(const ir::Graph& graph, std::span<const ir::OpKind> origins, runtime::Isa isa) {
  Schedule schedule = MakeSchedule(graph, origins);
  runtime::Program& program = schedule.program;

  std::vector<runtime::MatmulStep*> matmuls;
  ForEachMatmul(program, [&](runtime::MatmulStep& step) { matmuls.push_back(&step); });
  std::vector<std::shared_ptr<const CompiledKernel>> kernels;
  std::vector<size_t> missing;
  for (const std::shared_ptr<const AbstractKernel>& kernel : schedule.kernels) {
    kernels.push_back(KernelCache::Get().Find(isa, kernel->text));
    if (kernels.back() == nullptr) missing.push_back(kernels.size() - 1);
  }
  // The tiles, which may have to be generated, are one more task.
  const int64_t tile_tasks = matmuls.empty() ? 0 : 1;
  runtime::ParallelFor(tile_tasks + std::ssize(missing), runtime::NumThreads(),
                       [&](int64_t task, int) {
                         if (task < tile_tasks) {
                           for (runtime::MatmulStep* matmul : matmuls)
                             matmul->tiles = &GetMatmulTiles(matmul->dtype, isa);
                           return;
                         }
                         const size_t i = missing[task - tile_tasks];
                         kernels[i] = CompileKernel(*schedule.kernels[i], isa);
                         KernelCache::Get().Add(isa, schedule.kernels[i]->text, kernels[i]);
                       });

  for (const std::shared_ptr<const CompiledKernel>& kernel : kernels) {
    program.functions.push_back(kernel->function);
    program.code.push_back(kernel);
  }
  return {std::move(program), isa, std::move(kernels), std::ssize(missing)};
}

std::string Store(const Compilation& compilation) {
  runtime::MachineCode code;
  for (const auto& kernel : compilation.kernels) code.kernels.push_back(kernel->code->Image());
  ForEachMatmul(compilation.program, [&](const runtime::MatmulStep& step) {
    if (code.tiles.contains(step.dtype)) return;
    code.tiles[step.dtype] = MatmulTileImages(step.dtype, compilation.isa);
  });
  return StoreProgram(compilation.program, code);
}

// Few kernels are ever specialised, so it is cheaper to schedule again than to keep them all.
void AllowSpecialising(runtime::Program& program, std::shared_ptr<const ir::Graph> graph,
                       runtime::Isa isa) {
  const auto find = [kept = std::move(graph)](uint64_t fingerprint) {
    for (const auto& kernel : MakeSchedule(*kept, {}).kernels) {
      if (std::hash<std::string>()(kernel->text) == fingerprint) return kernel;
    }
    return std::shared_ptr<const AbstractKernel>();
  };
  WatchSizes(program, find, isa);
}

}  // namespace tenuto::codegen
