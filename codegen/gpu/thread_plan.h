#pragma once

// How a GPU's threads take an abstract kernel, as far as that is the same for all sizes. The rest
// is chosen at each launch: see runtime/cuda/steps/grid.cc.
//
// A kernel has two versions. The wide one takes several lanes at once, and runs if all its accesses
// turn out aligned. Else the narrow one takes an element at a time.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "codegen/kernel/kernel.h"
#include "runtime/program.h"

namespace tenuto::codegen {

// Elements of a row that the thread which loads or stores them keeps in shared memory, for its
// later stages. If every row reads the same ones, such as a norm's weights, for its later rows too.
struct KeptElements {
  StorageId buffer;
  DType dtype;
  Expr address;
  std::vector<Expr> extents;  // of the stage's loops
  size_t first_stage;
  // While the thread reads them again in this stage, it asks for those of its next row. 0 for none.
  size_t prefetching_stage = 0;
  bool is_stored = false;
  bool serves_all_rows = false;
  bool replaces_store = false;  // nothing else reads the buffer
  int32_t offset = 0;           // among the bytes that a thread keeps for an iteration
};

struct KernelVersion {
  Kernel kernel;
  int lanes = 1;
  std::vector<KeptElements> kept;

  // Null unless that access of that stage is to kept elements.
  const KeptElements* Find(size_t stage, StorageId buffer, const Expr& address) const;
  // Whether the stage reads what another thread may have written in an earlier one.
  bool NeedsBarrierBefore(size_t stage) const;
};

struct ThreadPlan {
  using Layout = runtime::GridStep::Layout;

  Layout layout;
  KernelVersion narrow, wide;  // `wide` has one lane if more would not help
  bool is_serial = false;
  bool reuses_loads = false;
  int32_t cached_bytes = 0, split_results = 0;
  // For a transposition: a warp takes this many lines, along which a load is contiguous, so that it
  // uses all of each 32 bytes that it reads as well as of those that it writes.
  int line_group = 1;
  // The iterations of a wide reduction whose loads wait for memory together.
  int unrolling = 1;
};

ThreadPlan PlanThreads(const Kernel& kernel);

bool IsScan(const Stage& stage);

}  // namespace tenuto::codegen
