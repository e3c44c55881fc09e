#include "runtime/executor.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "runtime/matmul.h"
#include "runtime/selection.h"
#include "runtime/thread_pool.h"
#include "tenuto/error.h"

namespace tenuto::runtime {
namespace {

// Element operations, a few microseconds' worth, that pay for handing a task to another thread.
constexpr double kWorkPerTask = 1 << 17;
// More tasks than threads even out a thread that falls behind.
constexpr int64_t kTasksPerThread = 4;

using Sizes = absl::InlinedVector<int64_t, ir::kMaxRank>;

// Kept between runs, so that a run allocates only its buffers.
struct Frame {
  std::vector<int64_t> registers, slot_bytes, kernel_arguments;
  std::vector<BufferPtr> slots;
  std::vector<std::byte*> addresses;
  std::vector<Fault> faults;
};

class Run {
 public:
  Run(const Program& program, const Arguments& arguments, Frame& frame)
      : program_(program), arguments_(arguments), frame_(frame), threads_(NumThreads()) {
    frame.registers.resize(program.tape.size());
    frame.slot_bytes.assign(program.slot_count, 0);
    frame.slots.resize(program.slot_count);
    frame.addresses.resize(program.slot_count);
    frame.faults.assign(program.fault_sites.size(), {});
    for (size_t i = 0; i < program.symbols.size(); ++i) {
      frame.registers[program.symbols[i]] = arguments.symbols[i];
    }
    for (size_t i = 0; i < arguments.inputs.size(); ++i) {
      // Only a buffer that takes the input over is ever written.
      frame.addresses[i] = const_cast<std::byte*>((*arguments.inputs[i].buffer)->data());
    }
  }

  void Go(Results& results) {
    Register tape_begin = 0;
    for (const Segment& segment : program_.segments) {
      if (!program_.tape.Run(frame_.registers, tape_begin, segment.tape_end)) {
        throw OutOfMemoryError("a size overflows int64");
      }
      tape_begin = segment.tape_end;
      for (const auto& [check, a, b] : segment.checks) {
        if (!ir::Holds(check.kind, Size(a), Size(b))) ir::ThrowFailedCheck(check, Size(a), Size(b));
      }
      Allocate(segment);
      for (const Step& step : segment.steps) std::visit([&](const auto& s) { Launch(s); }, step);
      results.launches += std::ssize(segment.steps);
      for (const int32_t slot : segment.dead_slots) frame_.slots[slot].reset();
    }
    for (const BufferId output : program_.outputs) {
      const BufferPtr& buffer = Owner(output);
      const bool is_foreign = IsInput(output) && buffer->is_borrowed();
      results.outputs.push_back(is_foreign ? CopyOf(buffer->data(), buffer->size()) : buffer);
    }
    for (const Register size : program_.output_sizes) results.sizes.push_back(Size(size));
  }

  void CollectFaults(Results& results) const {
    for (size_t i = 0; i < frame_.faults.size(); ++i) {
      if (frame_.faults[i].happened == 0) continue;
      const FaultSite& site = program_.fault_sites[i];
      const std::string_view op = site.origin.short_name();
      results.faults.emplace_back(
          site.node,
          site.dim < 0
              ? std::make_exception_ptr(
                    ZeroDivisionError(absl::StrCat(op, ": integer division by zero")))
              : std::make_exception_ptr(IndexError(absl::StrCat(
                    op, ": index ", frame_.faults[i].index, " is out of bounds for dimension ",
                    site.dim, " with size ", Size(site.size)))));
    }
  }

  bool has_overwritten_input() const { return has_overwritten_input_; }

 private:
  int64_t Size(Register size) const { return frame_.registers[size]; }
  Sizes SizesIn(std::span<const Register> registers) const {
    Sizes sizes;
    for (const Register size : registers) sizes.push_back(Size(size));
    return sizes;
  }
  std::byte* Address(BufferId id) const { return frame_.addresses[program_.buffers[id].slot]; }
  int64_t Elements(BufferId id) const { return Size(program_.buffers[id].elements); }
  bool IsInput(BufferId id) const {
    return program_.buffers[id].slot < std::ssize(arguments_.inputs);
  }
  const BufferPtr& Owner(BufferId id) const {
    const int32_t slot = program_.buffers[id].slot;
    return IsInput(id) ? *arguments_.inputs[slot].buffer : frame_.slots[slot];
  }
  bool TakesOver(const PlannedBuffer& buffer) const {
    return buffer.donor >= 0 && arguments_.inputs[buffer.donor].is_given_up;
  }

  void Allocate(const Segment& segment) {
    for (const BufferId id : segment.new_buffers) {
      const PlannedBuffer& buffer = program_.buffers[id];
      const int64_t unit =
          int64_t{ir::ByteSize(buffer.dtype)} * (buffer.is_per_thread ? threads_ : 1);
      int64_t bytes = 0;
      if (__builtin_mul_overflow(Elements(id), unit, &bytes)) {
        throw OutOfMemoryError("a size overflows int64");
      }
      frame_.slot_bytes[buffer.slot] = std::max(frame_.slot_bytes[buffer.slot], bytes);
    }
    for (const BufferId id : segment.new_buffers) {
      const PlannedBuffer& buffer = program_.buffers[id];
      BufferPtr& slot = frame_.slots[buffer.slot];
      if (slot != nullptr || TakesOver(buffer)) continue;
      slot = std::make_shared<Buffer>(frame_.slot_bytes[buffer.slot]);
      frame_.addresses[buffer.slot] = slot->mutable_data();
    }
  }

  const int64_t* Bind(const KernelCall& call) {
    std::vector<int64_t>& words = frame_.kernel_arguments;
    words.clear();
    for (const BufferId id : call.buffers) words.push_back(reinterpret_cast<int64_t>(Address(id)));
    for (const Register size : call.sizes) words.push_back(Size(size));
    for (const int32_t i : call.scalars)
      words.push_back(static_cast<int64_t>(arguments_.scalars[i]));
    for (const int32_t i : call.faults)
      words.push_back(reinterpret_cast<int64_t>(&frame_.faults[i]));
    return words.data();
  }

  int64_t TasksFor(double work, int64_t limit) const {
    if (threads_ == 1 || work < 2 * kWorkPerTask) return 1;
    const auto worth =
        static_cast<int64_t>(std::min<double>(work / kWorkPerTask, threads_ * kTasksPerThread));
    return std::min(worth > threads_ ? worth / threads_ * threads_ : worth, limit);
  }

  void Launch(const LoopStep& step) {
    if (Size(step.rows) == 0) return;
    const KernelFunction kernel = program_.functions[step.call.function];
    const int64_t* words = Bind(step.call);
    const int64_t tasks =
        TasksFor(static_cast<double>(Size(step.elements)) * step.cost, Size(step.rows));
    const auto run = [&](int64_t index, int thread) {
      const Task task = {index, tasks, thread};
      kernel(words, &task);
    };
    tasks == 1 ? run(0, 0) : ParallelFor(tasks, threads_, run);
  }

  void Launch(const MatmulStep& step) {
    const auto view = [&](const MatmulStep::Operand& operand, const Sizes& strides) -> MatrixView {
      const size_t batch = step.batch.size();
      return {Address(operand.buffer) + (Size(operand.offset) * ir::ByteSize(step.dtype)),
              std::span(strides).first(batch), strides[batch], strides[batch + 1]};
    };
    const Sizes batch = SizesIn(step.batch);
    const Sizes a_strides = SizesIn(step.a.strides), b_strides = SizesIn(step.b.strides);
    const bool b_lasts = IsInput(step.b.buffer) &&
                         !arguments_.inputs[program_.buffers[step.b.buffer].slot].is_given_up;
    const KernelFunction epilogue = program_.functions[step.epilogue.function];
    const int64_t* words = Bind(step.epilogue);
    RunMatmul(*step.tiles,
              {batch, Size(step.m), Size(step.n), Size(step.k), view(step.a, a_strides),
               view(step.b, b_strides), b_lasts ? Owner(step.b.buffer).get() : nullptr},
              threads_, [&](const MatmulBlock& block, int) { epilogue(words, &block); });
  }

  void Launch(const CopyStep& step) {
    const PlannedBuffer& to = program_.buffers[step.to];
    if (TakesOver(to)) {
      has_overwritten_input_ = true;
      frame_.slots[to.slot] = Owner(step.from);
      frame_.addresses[to.slot] = frame_.slots[to.slot]->mutable_data();
      return;
    }
    const int64_t bytes = Elements(step.to) * ir::ByteSize(to.dtype);
    const int64_t tasks = TasksFor(static_cast<double>(bytes), threads_);
    const int64_t share = (bytes + tasks - 1) / tasks;
    ParallelFor(tasks, threads_, [&](int64_t task, int) {
      const int64_t begin = task * share;
      std::memcpy(Address(step.to) + begin, Address(step.from) + begin,
                  std::min(share, bytes - begin));
    });
  }

  void Launch(const SortStep& step) {
    ArgSort(Address(step.from), program_.buffers[step.from].dtype, Size(step.rows),
            Size(step.length), Size(step.k), step.descending,
            reinterpret_cast<int64_t*>(Address(step.to)));
  }

  void Launch(const CountStep& step) {
    const std::byte* from = Address(step.from);
    frame_.registers[step.count] =
        program_.buffers[step.from].dtype == kBool
            ? CountTrue(from, Elements(step.from))
            : std::max<int64_t>(ir::ToInt(ir::LoadElement(from, 0, kInt64), kInt64), 0);
  }

  void Launch(const NonzeroStep& step) {
    WriteTrueCoordinates(Address(step.mask), SizesIn(step.sizes),
                         reinterpret_cast<int64_t*>(Address(step.to)));
  }

  const Program& program_;
  const Arguments& arguments_;
  Frame& frame_;
  int threads_;
  bool has_overwritten_input_ = false;
};

}  // namespace

void Execute(const Program& program, const Arguments& arguments, Results& results) {
  results.outputs.clear();
  results.sizes.clear();
  results.faults.clear();
  results.fatal = nullptr;
  results.launches = 0;
  thread_local Frame frame;
  const absl::Cleanup free_buffers = [] { frame.slots.clear(); };
  Run run(program, arguments, frame);
  try {
    run.Go(results);
    run.CollectFaults(results);
  } catch (...) {
    if (run.has_overwritten_input()) {
      results.fatal = std::current_exception();
      return;
    }
    // A fault spoils counts, so it is the cause of whatever followed.
    run.CollectFaults(results);
    if (!results.faults.empty()) std::rethrow_exception(results.faults[0].second);
    throw;
  }
}

}  // namespace tenuto::runtime
