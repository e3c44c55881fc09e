#include "runtime/cuda/gpu_executable.h"

#include <memory>
#include <utility>
#include <variant>

#include "runtime/cuda/run.h"
#include "runtime/cuda/steps/steps.h"
#include "tenuto/error.h"

namespace tenuto::runtime::cuda {

GpuExecutable::GpuExecutable(Gpu& gpu, std::shared_ptr<const CompiledProgram> compiled)
    : Executable(gpu, std::move(compiled)), gpu_(gpu), graphs_(gpu) {
  for (const CodeImagePtr& image : code().kernels) {
    if (image->functions.size() != 1) throw Error("the code is damaged");
    modules_.push_back(gpu.modules().Load(gpu.context(), image->bytes));
    functions_.push_back(
        modules_.back()->Function(image->functions.begin()->first.c_str(), MostCacheBytes(gpu)));
  }
  for (const Segment& segment : program().segments) {
    for (const Step& step : segment.steps) {
      std::visit(
          [&](const auto& particular) {
            if constexpr (requires { KernelsOf(particular, program()); }) {
              for (const Builtin& kernel : KernelsOf(particular, program()))
                Run::FunctionOf(gpu, kernel);
            }
          },
          step);
    }
  }
}

void GpuExecutable::Launch(const Step& step, Frame& frame) const {
  Run& run = Run::Of(gpu_, graphs_, frame);
  if (const auto* grid = std::get_if<GridStep>(&step)) {
    return Add(*grid, functions_[grid->parts[0].call.kernel], run);
  }
  const ContextScope scope(gpu_.context());
  std::visit(
      [&](const auto& particular) {
        if constexpr (requires { Add(particular, run); }) {
          Add(particular, run);
        } else {
          throw Error("the code is not for a GPU");
        }
      },
      step);
}

void GpuExecutable::Submit(Frame& frame) const {
  if (frame.fault_log == nullptr) return;
  Run& run = Run::Of(gpu_, graphs_, frame);
  const ContextScope scope(gpu_.context());
  run.Flush();
  run.MarkEnd();
  frame.scratch.clear();
}

}  // namespace tenuto::runtime::cuda
