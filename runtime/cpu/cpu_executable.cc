#include "runtime/cpu/cpu_executable.h"

#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include "runtime/cpu/attention/row_functions.h"
#include "tenuto/error.h"

namespace tenuto::runtime {
CpuExecutable::CpuExecutable(Device& device, std::shared_ptr<const CompiledProgram> compiled,
                             const Specialiser& specialiser)
    : Executable(device, std::move(compiled)), loaded_(code().images()) {
  for (const CodeImagePtr& image : code().kernels) {
    if (image->functions.size() != 1) throw Error("the code is damaged");
    void* const function = loaded_.Find({&image, 1}, image->functions.begin()->first);
    functions_.push_back(reinterpret_cast<KernelFunction>(function));
  }
  for (const Routine& routine : RoutinesOf(program())) {
    const auto found = code().routines.find(routine);
    if (found == code().routines.end()) throw Error("the code is damaged");
    if (routine.kind == Routine::Kind::kPanelTiles) {
      panel_tiles_[routine.dtype] = FindTiles(found->second, loaded_);
    } else if (routine.kind == Routine::Kind::kDotTiles) {
      dot_tiles_[routine.dtype] = FindDotTiles(found->second, loaded_);
    } else {
      row_functions_[routine] = loaded_.Find(found->second.images, kRowFunctionName);
    }
  }
  if (specialiser == nullptr) return;
  for (const Segment& segment : program().segments) {
    for (const Step& step : segment.steps) {
      const auto* loops = std::get_if<LoopStep>(&step);
      if (loops == nullptr || loops->lane_extent < 0) continue;
      watchers_[loops] = std::make_shared<SizeWatcher>(specialiser, loops->call.fingerprint);
    }
  }
}

}  // namespace tenuto::runtime
