#pragma once

// A kernel is a loop nest with symbolic extents and scalar bodies. It names no target. Its outer
// loops run over independent rows, and each row goes through the stages in turn. Softmax:
//
//   for i0 < s0:
//     for i32 < s1 (lanes):   r0 = amax(b0[i0*s1 + i32])
//     for i32 < s1 (lanes):   b2[i32] = exp(b0[i0*s1 + i32] - r0);  r1 = sum(that)
//     for i32 < s1 (lanes):   b1[i0*s1 + i32] = b2[i32] * (1 / r1)

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "ir/graph.h"

namespace tenuto::codegen {

using ir::DType;
using ir::Expr;
using ValueId = int32_t;
// Memory that a kernel reads or writes: the id of a stored node, or past those a temporary. In an
// AbstractKernel it counts the kernel's own arguments.
using StorageId = int32_t;

inline constexpr int32_t kNone = -1;

// The ids of the index symbols in a kernel. Rows start at 0.
inline constexpr int64_t kFirstInnerId = 32;
inline constexpr int64_t kFirstGivenId = 64;      // plus a Given
inline constexpr int64_t kFirstIndirectId = 100;  // plus the ValueId of a kIndirect

// An index symbol of which nothing is known but that it is not negative.
Expr Variable(int64_t id);

// What each call of a kernel is told about its own share of the work: which thread it runs on and
// how many shares there are, or for a prologue or an epilogue where its block lies.
enum class Given : uint8_t {
  kThread,
  kBatch,
  kFirstRow,
  kRows,
  kFirstColumn,
  kColumns,
  kRowStride,
  kShares
};
inline Expr Variable(Given given) { return Variable(kFirstGivenId + static_cast<int64_t>(given)); }

// The buffer that stands for the block that a matmul's epilogue reads, or that its prologue writes.
inline constexpr StorageId kGivenBlock = -2;

struct Value {
  enum class Op : uint8_t {
    kConstant,  // `bits`
    kScalar,    // the launch's scalar number `source`
    kIndex,     // `expr` as an int64
    kInBounds,  // whether `expr` >= 0
    kLoad,      // element `expr` of buffer `source`
    kRowValue,  // what an earlier stage left in the row's register `source`
    kCompute,   // `kind` of the operands
    kIndirect,  // operands[0] as an index below `expr`; it may count from the end if `bits` is 1
    // How many come before operands[0], of the operands[1] sorted elements from `expr` of `source`.
    // Equal ones count if `bits` is 1.
    kSearch,
  };

  Op op;
  DType dtype;
  ir::OpKind kind;
  absl::InlinedVector<ValueId, 3> operands;
  Expr expr;
  int32_t source = kNone;
  ir::Bits bits = 0;
  // Where this bool is false, a load touches nothing and a fault is not reported.
  ValueId predicate = kNone;
  // Which of the kernel's faults it reports.
  int32_t fault = kNone;

  bool reads_buffer() const { return op == Op::kLoad || op == Op::kSearch; }
  bool operator==(const Value&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, const Value& v) {
    return H::combine(std::move(state), v.op, v.dtype, v.kind, v.operands, v.expr, v.source, v.bits,
                      v.predicate, v.fault);
  }
};

// What a stage does with a value.
struct Statement {
  enum class Op : uint8_t {
    kStore,   // stores it
    kUpdate,  // combines it with what the buffer holds
    kReduce,  // combines it over the stage's loops, and stores the result
    kScan,    // the same, but stores each partial result
  };

  Op op = Op::kStore;
  ValueId value = kNone;
  ir::OpKind combine;  // add, mul, minimum or maximum
  DType accumulator = kBool;
  DType dtype = kBool;  // of the result
  StorageId buffer = kNone;
  Expr address;
  ValueId predicate = kNone;
  int32_t row_register = kNone;  // also, or only, keeps the result for later stages
  ValueId factor = kNone;        // a sum of products takes value * factor, and rounds once
  bool is_private = false;       // only this kernel reads the buffer, though it has every row
};

struct Loop {
  Expr variable, extent;
};

struct Stage {
  std::vector<Loop> loops;
  std::vector<Value> values;  // each after its operands
  std::vector<Statement> statements;
  bool is_serial = false;  // its iterations depend on one another
};

struct KernelFault {
  ir::NodeId node;
  int32_t dim;  // that is indexed, or kNone for a division
  Expr size;
  bool operator==(const KernelFault&) const = default;
};

struct Kernel {
  std::vector<Loop> rows;
  // Whether vector lanes take neighbouring rows. If not, they run along each stage's last loop.
  bool lanes_span_rows = true;
  // A prologue runs over one block of a matmul's operand, and an epilogue over one of its product.
  // A row product is a prologue that stores nothing: it multiplies each value by the element at
  // that address in one row of the other operand, and gives each row's sum. Any other kernel shares
  // its rows among tasks.
  enum class Role : uint8_t { kAlone, kPrologue, kRowProduct, kEpilogue } role = Role::kAlone;
  std::vector<Stage> stages;
  std::vector<KernelFault> faults;
  bool is_flat = false;  // of an epilogue: see runtime::MatmulStep::has_flat_epilogue

  bool decodes_weights() const { return role == Role::kPrologue || role == Role::kRowProduct; }
};

// A kernel that is ready to compile: see kernel_signature.h.
struct AbstractKernel {
  Kernel kernel;
  std::string text, name;
  int buffers, sizes, scalars;  // how many of each it takes
  // On a GPU it has only a name, a text and these, which share a launch: see runtime::GridStep.
  std::vector<AbstractKernel> parts;
};

// Loops over `dims`, with ids from `first_id`. A dimension of constant size 1 needs none.
std::vector<Loop> LoopsOver(std::span<const Expr> dims, int64_t first_id);
Expr TripCount(std::span<const Loop> loops);

// Visits the addresses, indices and loop extents.
void ForEachExpr(Stage& stage, absl::FunctionRef<void(Expr&)> visit);
void ForEachExpr(Kernel& kernel, absl::FunctionRef<void(Expr&)> visit);

// Whether an address depends on an index that is loaded.
bool IsIndirect(const Expr& address);

// Whether a division or modulo in `e` involves the variable.
bool DividesVariable(const Expr& e, const Expr& variable);

// The extents of two loops that could replace one, so that `e` need not divide its variable.
struct LoopSplit {
  Expr outer, inner;
};
std::optional<LoopSplit> FindSplit(const Expr& e, const Loop& loop);

// In simple operations.
int Cost(ir::OpKind kind);

// Says everything that the generated code depends on.
std::string ToString(const Kernel& kernel);

}  // namespace tenuto::codegen
