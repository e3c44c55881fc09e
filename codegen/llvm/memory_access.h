#pragma once

// Loads and stores that touch no memory for a lane that is not live.

#include <span>

#include "codegen/llvm/elementwise.h"
#include "codegen/llvm/indices.h"
#include "ir/dtype.h"

namespace tenuto::codegen {

struct MemoryAccess {
  llvm::Value* buffer;
  ir::DType dtype;
  Offsets offsets;  // in elements
  int lanes;
  llvm::Value* live;            // a scalar or a vector of conditions, or null for all lanes
  bool is_conditional = false;  // so that perhaps no lane is live
};

// A scalar where the offsets are uniform. Lanes that are not live get zero.
llvm::Value* EmitLoad(const Emitter& emitter, const MemoryAccess& access);
// With uniform offsets `value` must be a scalar.
void EmitStore(const Emitter& emitter, const MemoryAccess& access, llvm::Value* value);
// Stores lane 0 of each value in turn, then lane 1 of each, and so on, from the first offset.
void EmitInterleavedStore(const Emitter& emitter, const MemoryAccess& access,
                          std::span<llvm::Value* const> values);

// Asks for the lanes that follow the first offset. They need not exist.
void EmitPrefetch(const Emitter& emitter, const MemoryAccess& access);

}  // namespace tenuto::codegen
