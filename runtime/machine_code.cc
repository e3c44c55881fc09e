#include "runtime/machine_code.h"

#include <variant>

namespace tenuto::runtime {

Routine TilesOf(const MatmulStep& step) {
  const bool has_dots = step.form == MatmulStep::Form::kDots;
  return {has_dots ? Routine::Kind::kDotTiles : Routine::Kind::kPanelTiles, step.dtype};
}

Routine SoftmaxOf(const AttentionStep& step, const Program& program) {
  const ir::DType wide = ir::ComputeType(step.dtype);
  if (!step.mask) return {Routine::Kind::kSoftmax, wide};
  return {Routine::Kind::kMaskedSoftmax, wide, program.buffers.at(step.mask->buffer).dtype};
}

std::set<Routine> RoutinesOf(const Program& program) {
  std::set<Routine> routines;
  for (const Segment& segment : program.segments) {
    for (const Step& step : segment.steps) {
      if (const auto* matmul = std::get_if<MatmulStep>(&step)) routines.insert(TilesOf(*matmul));
      if (const auto* chain = std::get_if<ChainStep>(&step)) {
        routines.insert({TilesOf(chain->first), TilesOf(chain->second)});
      }
      if (const auto* attention = std::get_if<AttentionStep>(&step)) {
        const ir::DType dtype = attention->dtype;
        routines.insert({Routine::Kind::kPanelTiles, ir::ComputeType(dtype)});
        routines.insert(SoftmaxOf(*attention, program));
        if (ir::IsHalf(dtype)) routines.insert({Routine::Kind::kWiden, dtype});
      }
    }
  }
  return routines;
}

std::vector<CodeImagePtr> MachineCode::images() const {
  std::vector<CodeImagePtr> all = kernels;
  for (const auto& [routine, code] : routines) {
    all.insert(all.end(), code.images.begin(), code.images.end());
  }
  return all;
}

int64_t MachineCode::bytes() const {
  int64_t total = 0;
  for (const CodeImagePtr& image : images()) total += std::ssize(image->bytes);
  return total;
}

}  // namespace tenuto::runtime
