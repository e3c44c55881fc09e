#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "runtime/cpu/kernel_abi.h"
#include "runtime/cpu/loaded_code.h"
#include "runtime/cpu/matmul/dot_tiles.h"
#include "runtime/cpu/matmul/tiles.h"
#include "runtime/cpu/size_watcher.h"
#include "runtime/device.h"

namespace tenuto::runtime {

// A program's code in executable memory, with the address of each function.
class CpuExecutable final : public Executable {
 public:
  CpuExecutable(Device& device, std::shared_ptr<const CompiledProgram> compiled,
                const Specialiser& specialiser);

  void Launch(const Step& step, Frame& frame) const override;  // in launch.cc
  void Submit(Frame& /*frame*/) const override {}

  KernelFunction Function(const KernelCall& call) const { return functions_[call.kernel]; }
  const MatmulTiles& Tiles(ir::DType dtype) const { return panel_tiles_.at(dtype); }
  const DotTiles& Dots(ir::DType dtype) const { return dot_tiles_.at(dtype); }
  // One of attention/row_functions.h.
  void* RowFunction(const Routine& routine) const { return row_functions_.at(routine); }
  // Null unless the step's kernel may be specialised.
  SizeWatcher* Watcher(const LoopStep& step) const {
    const auto found = watchers_.find(&step);
    return found == watchers_.end() ? nullptr : found->second.get();
  }

 private:
  LoadedCode loaded_;
  std::vector<KernelFunction> functions_;
  std::map<ir::DType, MatmulTiles> panel_tiles_;
  std::map<ir::DType, DotTiles> dot_tiles_;
  std::map<Routine, void*> row_functions_;
  absl::flat_hash_map<const LoopStep*, std::shared_ptr<SizeWatcher>> watchers_;
};

}  // namespace tenuto::runtime
