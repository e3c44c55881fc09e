#pragma once

// A compiled graph without its code: the steps to launch and a plan for memory. Every size is a
// register of one tape, and every buffer and kernel an index, so a program names no target.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/graph.h"
#include "symint/tape.h"

namespace tenuto::runtime {

using Register = symint::Tape::Register;
using BufferId = int32_t;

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
  int32_t kernel = 0;  // in MachineCode::kernels
  std::vector<BufferId> buffers;
  std::vector<Register> sizes;
  std::vector<int32_t> scalars;
  std::vector<int32_t> faults;
  int32_t operations = 0;    // on each element, for profiles
  uint64_t fingerprint = 0;  // of the kernel's text
};

struct LoopStep {
  KernelCall call;
  Register rows;  // independent of each other; with none, the kernel is not called
  // The work is `elements` times `cost`. It decides how many threads are worth waking.
  Register elements;
  int32_t cost;
  // The extent of the vectorised loop, if that may turn out too short to fill a vector. Else -1.
  Register lane_extent = -1;
};

// A batch of matrices that is read where it lies, or else computed a block at a time.
struct MatrixOperand {
  struct Digit {
    Register size, stride;
  };

  BufferId buffer = -1;
  Register offset = 0;
  std::array<std::vector<Digit>, 3> axes;  // batch, rows and columns: see Axis
  KernelCall prologue;                     // computes a block, if there is no buffer

  bool is_computed() const { return buffer < 0; }
};

struct MatmulStep {
  enum class Form : uint8_t {
    kPanels,  // lanes run along the columns of b, and only b may be computed. An element
              // of bfloat16 is a pair along the depth, so k counts pairs.
    kDots,    // lanes run along the depth, and b is given transposed, as [n, k]
  };

  ir::DType dtype;  // of the operands. Sums have at least 32 bits.
  Register batches, m, n, k;
  MatrixOperand a, b;
  KernelCall epilogue;
  Form form = Form::kPanels;
  // Takes the place of b's prologue when m is 1. It multiplies the rows of b as it computes them.
  std::optional<KernelCall> row_product;
  // Whether the epilogue sees only how far an element is from the product's start. It then takes
  // any run of elements as one row, even past the end of a row or of a matrix.
  bool has_flat_epilogue = false;
};

// prim::attention, or with `backward` prim::attention_backward. The batch axis of each operand
// counts its heads too.
struct AttentionStep {
  struct Backward {
    BufferId forward_result;
    MatrixOperand gradient;
  };

  ir::DType dtype;
  Register heads;                   // of the queries, in the whole batch
  Register key_group, value_group;  // how many of those share a head of the keys, and of the values
  Register queries, keys, width, value_width;
  MatrixOperand query, key, value;
  std::optional<MatrixOperand> mask;
  bool is_causal;
  BufferId scale, result;
  std::optional<Backward> backward;
};

// A product, a kernel over its rows, and a product of those rows, as in attention. A thread takes a
// few rows through all three, so what lies between them is never stored whole.
struct ChainStep {
  MatmulStep first;
  LoopStep middle;
  MatmulStep second;
  // What passes between the three. Each holds a few rows of `first.n` for each thread.
  std::vector<BufferId> windows;
};

// Gives `to` the elements of `from`, before a kernel updates or appends to them. If `from` is an
// input that the caller has donated, and is large enough, `to` takes its memory and nothing moves.
struct CopyStep {
  BufferId from, to;
};

struct SortStep {
  BufferId from, to;
  Register rows, length, k;
  bool descending;
};

// prim::call. Its operands are contiguous.
struct CallStep {
  struct Operand {
    BufferId buffer;
    Register rows, columns, parts;
  };

  int32_t function, options;
  std::vector<Operand> operands;
  BufferId result;
  Register batches, length;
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

// One launch on a GPU. It runs loop nests that do not depend on each other, each on blocks of its
// own. See runtime/cuda/kernel_abi.h for how threads share the work.
struct GridStep {
  enum class Layout : uint8_t {
    kElements,  // a row has no loops, and a thread takes some neighbouring rows
    kRows,      // a team of neighbouring threads runs along each row
    kColumns,   // neighbouring threads take neighbouring rows, and a team shares their loops
  };
  struct Part {
    KernelCall call;     // whose kernel has the code of all the parts
    Register is_wanted;  // 1, or 0 where these sizes take another way to the same result
    // The rows: the last row loop has `columns` iterations, and the others make `lines`.
    Register lines, columns;
    Register length;  // the iterations of a row's longest stage
    Layout layout;
    int32_t lanes;          // the elements that a thread takes at once
    bool is_serial;         // one thread must take a whole row
    bool reuses_loads;      // what a thread loads for one row serves its next rows too
    int32_t cached_bytes;   // that a thread keeps in shared memory for each of its iterations
    int32_t split_results;  // the partial results of each row if blocks may share one, else 0
  };

  std::vector<Part> parts;
};

// A product by the GPU's library, which takes plain matrices and has no prologue or epilogue.
struct BlasStep {
  struct Operand {
    BufferId buffer;
    Register offset, batch_stride;
    Register stride;     // from row to row, or if it is transposed from column to column
    bool is_transposed;  // its columns are contiguous
  };

  Register is_wanted;  // as for a GridStep
  Register batches, m, n, k;
  Operand a, b;
  BufferId result;
};

// A stored program names a step by its place here, so a new kind goes last.
using Step = std::variant<LoopStep, MatmulStep, ChainStep, CopyStep, SortStep, CountStep,
                          NonzeroStep, AttentionStep, CallStep, GridStep, BlasStep>;

// What a profile calls a step.
struct StepLabel {
  std::string name;
  std::vector<ir::OpKind> ops;  // the user's
};

struct PlannedBuffer {
  ir::DType dtype;
  Register elements = 0;
  bool is_per_thread = false;
  // Buffers whose lives do not overlap may share an allocation. The first ones are the inputs.
  int32_t allocation = -1;
  // The input whose memory it takes if the caller donates that, or -1.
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
  std::vector<int32_t> dead_allocations;  // to free once it has run
};

struct Program {
  symint::Tape tape;
  std::vector<Register> symbols;
  std::vector<PlannedBuffer> buffers;
  int32_t allocation_count = 0;
  std::vector<Segment> segments;
  std::vector<FaultSite> fault_sites;
  std::vector<BufferId> outputs;
  std::vector<Register> output_sizes;  // of each output in turn
};

}  // namespace tenuto::runtime
