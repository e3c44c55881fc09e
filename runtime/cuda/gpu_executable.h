#pragma once

#include <memory>
#include <vector>

#include "runtime/cuda/launches.h"
#include "runtime/cuda/modules.h"
#include "runtime/device.h"

namespace tenuto::runtime::cuda {

// A program whose kernels the driver has compiled, all of them, so that no size will wait for it.
class GpuExecutable final : public Executable {
 public:
  // The context must be current.
  GpuExecutable(Gpu& gpu, std::shared_ptr<const CompiledProgram> compiled);

  void Launch(const Step& step, Frame& frame) const override;
  void Submit(Frame& frame) const override;

 private:
  Gpu& gpu_;
  std::vector<std::shared_ptr<const Module>> modules_;
  std::vector<CUfunction> functions_;
  mutable Graphs graphs_;
};

}  // namespace tenuto::runtime::cuda
