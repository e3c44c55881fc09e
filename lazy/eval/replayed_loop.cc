#include "lazy/eval/replayed_loop.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "lazy/eval/foreign_arrays.h"
#include "lazy/eval/function.h"
#include "lazy/eval/materialize.h"
#include "lazy/eval/run.h"
#include "lazy/tensor/access.h"
#include "lazy/tensor/placement.h"
#include "lazy/tensor/record.h"
#include "lazy/tensor/shared_memory.h"
#include "runtime/interrupts.h"

namespace tenuto::lazy {
namespace {

constexpr int64_t kUnrolledSteps = 4;  // which share the cost of a call

// A placeholder's size must be a parameter itself, so each multiple is one. The times come last.
std::unique_ptr<const Function> Trace(const ReplayedLoop& loop, ir::DType dtype, int64_t steps) {
  std::vector<SymInt> parameters;
  std::map<std::pair<size_t, int64_t>, SymInt> known;
  std::vector<Tensor> placeholders, tensors;
  for (const std::vector<ReplayedLoop::Axis>& shape : loop.shapes) {
    std::vector<SymInt> sizes;
    for (const auto& [size, factor] : shape) {
      const SymInt& own = parameters.emplace_back(NewParameter(/*may_be_negative=*/false));
      sizes.push_back(known.try_emplace({size, factor}, own).first->second);
    }
    tensors.push_back(Copy(placeholders.emplace_back(NewPlaceholder(sizes, dtype))));
  }
  const SymInt first_time = parameters.emplace_back(NewParameter(/*may_be_negative=*/false));
  for (int64_t i = 0; i < steps; ++i) {
    loop.step(parameters.emplace_back(NewParameter(/*may_be_negative=*/false)), first_time,
              tensors);
  }
  tensors.resize(loop.carried);
  return std::make_unique<Function>(parameters, placeholders, tensors);
}

const Function& TracedOnce(const ReplayedLoop& loop, ir::DType dtype, int64_t steps) {
  using Key = std::tuple<uintptr_t, ir::DType, int64_t>;
  static auto& known = *new std::map<Key, std::unique_ptr<const Function>>;
  const Key key(reinterpret_cast<uintptr_t>(loop.step), dtype, steps);
  if (!known.contains(key)) known.try_emplace(key, Trace(loop, dtype, steps));
  return *known.at(key);
}

// It lets go of the carried tensors, so that a buffer has no other owner if its tensor had none.
std::vector<Function::Input> TakeInputs(std::span<Tensor> tensors, size_t carried) {
  std::vector<NodeRef> nodes;
  for (const Tensor& tensor : tensors) nodes.emplace_back(Use(Access::Impl(tensor)));
  std::ranges::fill(tensors.first(carried), Tensor());
  std::vector<Function::Input> inputs;
  for (NodeRef& node : nodes) {
    Materialize(node);
    inputs.push_back({std::exchange(node, {})->buffer});
  }
  return inputs;
}

}  // namespace

void ReplayedLoop::Run(std::span<const int64_t> sizes, int64_t first_time, bool is_reversed,
                       std::span<Tensor> tensors) const {
  const ir::DType dtype = tensors[0].dtype();
  std::vector<int64_t> parameters;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const size_t first = parameters.size();
    for (const auto& [size, factor] : shapes[i]) parameters.push_back(sizes[size] * factor);
    const IntArrayRef expected(&parameters[first], shapes[i].size());
    if (tensors[i].dtype() != dtype || !std::ranges::equal(tensors[i].sizes(), expected)) {
      Fail("an operand of shape ", ShapeString(tensors[i]), " does not suit the others");
    }
  }
  parameters.push_back(first_time);
  const size_t fixed_parameters = parameters.size();
  runtime::Device& device = DeviceOf(*Access::Impl(tensors[0]).value());
  const Function &one = TracedOnce(*this, dtype, 1),
                 &many = TracedOnce(*this, dtype, kUnrolledSteps);
  std::vector<Function::Input> inputs = TakeInputs(tensors, carried);
  std::vector<Function::Output> outputs;
  const GraphUnlock unlock;
  for (int64_t done = 0; done < sizes[0];) {
    const runtime::Interrupts* host = runtime::interrupts.load();
    if (host != nullptr && host->is_pending()) HandleInterrupt();
    for (size_t i = 0; i < carried; ++i) {
      if (done > 0) inputs[i].buffer = std::move(outputs[i].buffer);
      inputs[i].may_overwrite =
          inputs[i].buffer.use_count() == 1 && !inputs[i].buffer->is_borrowed();
    }
    // The last step goes alone, so that the first lengths to come compile both functions.
    const int64_t steps = sizes[0] - done > kUnrolledSteps ? kUnrolledSteps : 1;
    parameters.resize(fixed_parameters);
    for (const int64_t end = done + steps; done < end; ++done) {
      parameters.push_back(first_time + (is_reversed ? sizes[0] - 1 - done : done));
    }
    outputs = (steps == 1 ? one : many).Run(parameters, inputs, device);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    tensors[i] = TensorOver(std::move(outputs[i].buffer), dtype, outputs[i].sizes, &device);
  }
}

}  // namespace tenuto::lazy
