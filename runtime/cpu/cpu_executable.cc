#include "runtime/cpu/cpu_executable.h"

#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include "tenuto/error.h"

namespace tenuto::runtime {
namespace {

std::vector<CodeImagePtr> ImagesOf(const MachineCode& code) {
  std::vector<CodeImagePtr> images = code.kernels;
  for (const auto& [dtype, matmul] : code.matmuls) {
    images.insert(images.end(), matmul.images.begin(), matmul.images.end());
  }
  return images;
}

}  // namespace

CpuExecutable::CpuExecutable(Device& device, std::shared_ptr<const CompiledProgram> compiled,
                             const Specialiser& specialiser)
    : Executable(device, std::move(compiled)), loaded_(ImagesOf(code())) {
  for (const CodeImagePtr& image : code().kernels) {
    if (image->functions.size() != 1) throw Error("the code is damaged");
    void* const function = loaded_.Find({&image, 1}, image->functions.begin()->first);
    functions_.push_back(reinterpret_cast<KernelFunction>(function));
  }
  for (const auto& [dtype, matmul] : code().matmuls) tiles_[dtype] = FindTiles(matmul, loaded_);
  ForEachMatmul(program(), [&](const MatmulStep& step) {
    if (!tiles_.contains(step.dtype)) throw Error("the code is damaged");
  });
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
