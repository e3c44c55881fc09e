#pragma once

// From a canonical graph to a program with its machine code.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include "codegen/llvm/back_end.h"
#include "codegen/target.h"
#include "ir/graph.h"
#include "runtime/device.h"
#include "runtime/machine_code.h"

namespace tenuto::codegen {

struct Compilation {
  std::shared_ptr<const runtime::CompiledProgram> compiled;
  int64_t new_kernels = 0;  // the others are shared with some other program
};

// See ir::Canonical for the origins, which name the kernels.
Compilation Compile(const ir::Graph& graph, std::span<const ir::OpKind> origins,
                    const Target& target);

// What a runtime::Specialiser does, for a kernel of that graph.
std::optional<runtime::CodeImage> CompileSpecialised(const ir::Graph& graph, const Target& target,
                                                     uint64_t fingerprint,
                                                     std::span<const runtime::PinnedSize> pins);

const BackEnd& BackEndFor(const Target& target);

}  // namespace tenuto::codegen
