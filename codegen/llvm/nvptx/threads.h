#pragma once

// What the threads of a block can do together, as LLVM IR. Integers are int64.

#include <cstdint>

#include "codegen/llvm/control_flow.h"
#include "codegen/llvm/elementwise.h"
#include "codegen/llvm/lanes.h"

namespace tenuto::codegen {

inline constexpr unsigned kGlobalSpace = 1, kSharedSpace = 3;

// if (condition) body(), for a scalar condition or null, which counts as true.
void When(llvm::IRBuilder<>& builder, llvm::Value* condition, llvm::function_ref<void()> body);
// for (i = begin; i < end; i += step), which may not run at all. The driver is told not to
// unroll it, which would cost registers and time to compile.
State Stride(Lanes begin, Lanes end, Lanes step, const State& initial,
             llvm::function_ref<void(Lanes, State&)> body);

// For numbers that are not negative.
Lanes Quotient(Lanes a, Lanes b);
Lanes Least(Lanes a, Lanes b);
// For those that fit in 32 bits, such as the number of a thread. They then take half the registers.
inline Lanes Small(Lanes x) { return x.ToInteger(32).ZeroExtend(64); }
inline Lanes SmallQuotient(Lanes a, Lanes b) {
  return Quotient(a.ToInteger(32), b.ToInteger(32)).ZeroExtend(64);
}

// The scalars of these scalars and vectors, and back.
State Scalars(llvm::IRBuilder<>& builder, const State& values);
State Reassembled(llvm::IRBuilder<>& builder, const State& scalars, const State& like);

class Threads {
 public:
  explicit Threads(const Emitter& emitter);

  Lanes Number(int64_t value) const { return {emitter_, emitter_.builder.getInt64(value)}; }
  Lanes thread() const { return thread_; }
  Lanes block_size() const { return block_size_; }
  Lanes ReadRegister(llvm::Intrinsic::ID id) const;
  llvm::Value* GlobalPointer(llvm::Value* address) const;
  // The start of the dynamic shared memory.
  llvm::Value* Cache() const;

  // The whole block must reach each of these.
  void Barrier() const;
  // Goes through the distances from `first` up to `end`, which are powers of two. At each, `meet`
  // gets what the thread at that distance has for the first `shown` values of the state, and
  // whether that thread is the earlier one.
  State Butterfly(
      Lanes first, Lanes end, const State& initial, size_t shown,
      llvm::function_ref<void(State& own, const State& other, Lanes is_later)> meet) const;
  // Whether this is the last of `count` blocks to get here: see runtime::cuda::PartWords.
  Lanes IsLastBlock(llvm::Value* ticket, Lanes count) const;

 private:
  llvm::Value* Shuffled(llvm::Value* scalar, Lanes distance) const;
  llvm::Value* ThroughMemory(llvm::Value* scalar, Lanes distance) const;
  llvm::Value* SharedArray(const char* name, int64_t bytes) const;

  const Emitter& emitter_;
  Lanes thread_, block_size_;
};

}  // namespace tenuto::codegen
