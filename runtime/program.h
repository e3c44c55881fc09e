#pragma once

// A compiled graph: launches and a memory plan, with every size a register of one tape. It names
// no target; the code that it calls is in a table.

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "ir/graph.h"
#include "symint/tape.h"

namespace tenuto::runtime {

struct MatmulTiles;

using Register = symint::Tape::Register;
using BufferId = int32_t;

// What one call does of a loop kernel: these of so many equal shares.
struct Task {
  int64_t begin, end, shares, thread;
};

// `arguments` holds a KernelCall's buffers, sizes, scalars and faults, a word each and in that
// order. `part` is a Task, or for the epilogue of a matmul a MatmulBlock.
using KernelFunction = void (*)(const int64_t* arguments, const void* part);

// A kernel reports a failed op here, and carries on with a harmless value.
struct Fault {
  int64_t happened = 0;
  int64_t index = 0;
};

struct FaultSite {
  ir::NodeId node;
  ir::OpKind origin;
  int32_t dim = -1;  // the dimension that is indexed, or -1 for a division
  Register size = 0;
};

struct KernelCall {
  int32_t function = 0;
  std::vector<BufferId> buffers;
  std::vector<Register> sizes;
  std::vector<int32_t> scalars;
  std::vector<int32_t> faults;
  int32_t operations = 0;    // on each element, for profiles
  uint64_t fingerprint = 0;  // of the kernel's text
};

// Code for a kernel at the sizes that it keeps meeting. It gives the same bits.
class SpecialisedKernel {
 public:
  // Lanes are mostly idle in a loop no longer than this.
  static constexpr int64_t kNarrow = 4;

  virtual ~SpecialisedKernel() = default;
  // Counts a launch. Returns null unless there is code for these sizes. Safe across threads.
  virtual KernelFunction Find(std::span<const int64_t> sizes, int64_t elements) = 0;
};

struct LoopStep {
  KernelCall call;
  Register rows;      // independent, and at least 1 or the kernel is not called
  Register elements;  // with `cost`, decides how many threads are worth waking
  int32_t cost;
  // If the loop that has the lanes may turn out narrow: its extent or else -1, and whom to ask.
  Register lane_extent = -1;
  std::shared_ptr<SpecialisedKernel> specialised;
};

struct MatmulStep {
  struct Digit {
    Register size, stride;
  };
  struct Operand {
    BufferId buffer;
    Register offset;
    std::array<std::vector<Digit>, 3> axes;  // batch, rows and columns: see Axis
  };

  ir::DType dtype;
  Register batches, m, n, k;
  Operand a, b;
  KernelCall epilogue;
  const MatmulTiles* tiles = nullptr;
};

// A product, a kernel over its rows, and a product of those rows, as in attention. A thread takes a
// few rows through all three, so what lies between them is never stored whole.
struct ChainStep {
  static constexpr int64_t kMaxRows = 96;

  MatmulStep first;
  LoopStep middle;
  MatmulStep second;
  std::vector<BufferId> windows;  // each holds kMaxRows rows of `first.n` for each thread
};

// Starts an update or a cat in place: `to` begins with the elements of `from`. If that is an input
// which the caller gives up and which has the room, `to` takes it over.
struct CopyStep {
  BufferId from, to;
};

struct SortStep {
  BufferId from, to;
  Register rows, length, k;
  bool descending;
};

// Counts a mask or reads an int64, and ends a segment.
struct CountStep {
  BufferId from;
  Register count;
};

struct NonzeroStep {
  BufferId mask, to;
  std::vector<Register> sizes;
};

using Step =
    std::variant<LoopStep, MatmulStep, ChainStep, CopyStep, SortStep, CountStep, NonzeroStep>;

// What a profile calls a step.
struct StepLabel {
  std::string name;
  std::vector<ir::OpKind> ops;  // the user's
};

struct PlannedBuffer {
  ir::DType dtype;
  Register elements = 0;
  bool is_per_thread = false;
  // The allocation that it lives in, perhaps after others. The inputs have the first.
  int32_t slot = -1;
  // An input whose memory it may take over, or -1.
  int32_t donor = -1;
};

struct SizeCheck {
  ir::Check check;
  Register a, b;
};

// The steps between two counts. Its sizes are computed, its checks made and its memory allocated
// before the first of them runs.
struct Segment {
  Register tape_end = 0;
  std::vector<SizeCheck> checks;
  std::vector<BufferId> new_buffers;
  std::vector<Step> steps;
  std::vector<StepLabel> labels;
  std::vector<int32_t> dead_slots;  // once it has run
};

struct Program {
  symint::Tape tape;
  std::vector<Register> symbols;
  std::vector<PlannedBuffer> buffers;
  int32_t slot_count = 0;
  std::vector<Segment> segments;
  std::vector<FaultSite> fault_sites;
  std::vector<BufferId> outputs;
  std::vector<Register> output_sizes;  // of each output in turn

  std::vector<KernelFunction> functions;
  std::vector<std::shared_ptr<const void>> code;  // keeps the functions loaded
};

// The program may be const.
void ForEachMatmul(auto& program, const auto& visit) {
  for (auto& segment : program.segments) {
    for (auto& step : segment.steps) {
      if (auto* matmul = std::get_if<MatmulStep>(&step)) visit(*matmul);
      if (auto* chain = std::get_if<ChainStep>(&step)) {
        visit(chain->first);
        visit(chain->second);
      }
    }
  }
}

}  // namespace tenuto::runtime
