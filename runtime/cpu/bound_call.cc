#include "runtime/cpu/bound_call.h"

#include <cstddef>
#include <cstdint>

namespace tenuto::runtime {
BoundCall::BoundCall(const CpuExecutable& code, const KernelCall& call, Frame& frame)
    : function(code.Function(call)) {
  const auto add = [&](const void* address) {
    words.push_back(reinterpret_cast<int64_t>(address));
  };
  for (const BufferId id : call.buffers) add(DataOf(id, frame));
  for (const Register size : call.sizes) words.push_back(frame.Size(size));
  for (const int32_t i : call.scalars) {
    words.push_back(static_cast<int64_t>(frame.arguments->scalars[i]));
  }
  for (const int32_t i : call.faults) add(&frame.faults[i]);
}

MatrixView BindMatrix(const MatrixOperand& operand, const Frame& frame) {
  if (operand.is_computed()) return {};
  const int64_t element_bytes = ir::ByteSize(frame.Plan(operand.buffer).dtype);
  const std::byte* start = DataOf(operand.buffer, frame);
  MatrixView view = {start + (frame.Size(operand.offset) * element_bytes)};
  Axis* const axes[] = {&view.batch, &view.rows, &view.columns};
  for (size_t i = 0; i < operand.axes.size(); ++i) {
    for (const auto& [size, stride] : operand.axes[i]) {
      axes[i]->Append(frame.Size(size), frame.Size(stride) * element_bytes);
    }
  }
  const Arguments::Input* input = frame.Input(operand.buffer);
  if (input != nullptr && !input->is_donated) view.keeper = {input->buffer->get(), start};
  return view;
}

MatmulProblem BindMatmul(const MatmulStep& step, const Frame& frame) {
  return {frame.Size(step.batches), frame.Size(step.m),        frame.Size(step.n),
          frame.Size(step.k),       BindMatrix(step.a, frame), BindMatrix(step.b, frame)};
}

}  // namespace tenuto::runtime
