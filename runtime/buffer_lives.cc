#include "runtime/buffer_lives.h"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <variant>
#include <vector>

namespace tenuto::runtime {
namespace {

struct Uses {
  void Add(std::initializer_list<BufferId> more) { buffers.insert(buffers.end(), more); }
  void Add(const KernelCall& call) {
    buffers.insert(buffers.end(), call.buffers.begin(), call.buffers.end());
  }
  void Add(const MatrixOperand& operand) {
    operand.is_computed() ? Add(operand.prologue) : buffers.push_back(operand.buffer);
  }
  void Add(const LoopStep& step) { Add(step.call); }
  void Add(const MatmulStep& step) {
    Add(step.a);
    Add(step.b);
    Add(step.epilogue);
    if (step.row_product) Add(*step.row_product);
  }
  void Add(const ChainStep& step) {
    Add(step.first);
    Add(step.middle);
    Add(step.second);
    buffers.insert(buffers.end(), step.windows.begin(), step.windows.end());
  }
  void Add(const AttentionStep& step) {
    Add({step.query.buffer, step.key.buffer, step.value.buffer, step.scale, step.result});
    if (step.mask) Add(*step.mask);
    if (step.backward) Add({step.backward->forward_result, step.backward->gradient.buffer});
  }
  void Add(const CopyStep& step) { Add({step.from, step.to}); }
  void Add(const SortStep& step) { Add({step.from, step.to}); }
  void Add(const CountStep& step) { buffers.push_back(step.from); }
  void Add(const NonzeroStep& step) { Add({step.mask, step.to}); }
  void Add(const CallStep& step) {
    for (const CallStep::Operand& operand : step.operands) buffers.push_back(operand.buffer);
    buffers.push_back(step.result);
  }
  void Add(const GridStep& step) {
    for (const GridStep::Part& part : step.parts) Add(part.call);
  }
  void Add(const BlasStep& step) { Add({step.a.buffer, step.b.buffer, step.result}); }

  std::vector<BufferId> buffers;
};

}  // namespace

BufferLives LivesOf(const Program& program) {
  BufferLives lives;
  lives.reserve(program.segments.size());
  std::vector<bool> is_unborn(program.buffers.size());
  std::vector<StepLives*> last(program.buffers.size());
  std::vector<std::pair<BufferId, StepLives*>> unused;
  for (const Segment& segment : program.segments) {
    std::vector<StepLives>& steps = lives.emplace_back(segment.steps.size());
    for (const BufferId id : segment.new_buffers) is_unborn[id] = true;
    for (size_t i = 0; i < steps.size(); ++i) {
      Uses uses;
      std::visit([&](const auto& step) { uses.Add(step); }, segment.steps[i]);
      for (const BufferId id : uses.buffers) {
        if (is_unborn[id]) steps[i].born.push_back(id);
        is_unborn[id] = false;
        last[id] = &steps[i];
      }
    }
    for (const BufferId id : segment.new_buffers) {
      if (is_unborn[id] && !steps.empty()) unused.emplace_back(id, &steps.back());
      is_unborn[id] = false;
    }
  }
  // What its own segment does not use is empty, but an output or a later step needs a buffer all
  // the same. Any other must not get one, as a live buffer may have its allocation by then.
  for (const auto& [id, step] : unused) {
    if (last[id] != nullptr || std::ranges::count(program.outputs, id) > 0)
      step->born.push_back(id);
  }
  for (const BufferId output : program.outputs) last[output] = nullptr;
  for (BufferId id = 0; id < std::ssize(last); ++id) {
    if (last[id] != nullptr) last[id]->dead.push_back(id);
  }
  return lives;
}

}  // namespace tenuto::runtime
