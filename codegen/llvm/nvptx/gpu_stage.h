#pragma once

// A stage on a GPU: how it reaches global memory, and the elements that it keeps in shared memory.

#include <cstddef>
#include <optional>

#include "codegen/gpu/thread_plan.h"
#include "codegen/llvm/nvptx/threads.h"
#include "codegen/llvm/stage_emitter.h"

namespace tenuto::codegen {

class GpuStage final : public StageEmitter {
 public:
  // Where the loop is, for the elements that are kept.
  struct CachePlace {
    Lanes iteration, slots;
    Lanes is_first_row;
    Lanes rows_ahead;  // to the thread's next row, or 0 if it has none
  };

  GpuStage(KernelContext& context, const Threads& threads, const KernelVersion& version,
           size_t stage);

  std::optional<CachePlace> cache_place;

  // One iteration of a scan by a team, each of whose members has the next few elements. `so_far`
  // combines all the earlier ones. The whole block must reach it.
  void EmitScanStep(Position& at, Lanes is_live, Lanes team, llvm::Value*& so_far);

 private:
  llvm::Value* Read(const Value& load, const MemoryAccess& access) override;
  void Write(const Statement& statement, const MemoryAccess& access, llvm::Value* value) override;
  void Update(const Statement& statement, const MemoryAccess& access, llvm::Value* value) override;

  // A load, or with `stored` a store, of elements as they lie in memory.
  llvm::Value* Transfer(const MemoryAccess& access, const Expr& address, llvm::Value* stored);
  llvm::Value* Slot(const KeptElements& kept, const CachePlace& place) const;
  void FetchNextRow(const Value& load, const MemoryAccess& access, const CachePlace& place);

  const Threads& threads_;
  const KernelVersion& version_;
  size_t number_;
};

}  // namespace tenuto::codegen
