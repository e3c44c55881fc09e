#pragma once

// The way into the LLVM back ends, for code that includes no LLVM. All of it is safe across
// threads.

#include <cstdint>
#include <set>
#include <string>

#include "codegen/kernel/kernel.h"
#include "codegen/target.h"
#include "runtime/machine_code.h"

namespace tenuto::codegen {

enum class Language : uint8_t { kLlvmIr, kAssembly };

class BackEnd {
 public:
  virtual runtime::CodeImage CompileKernel(const AbstractKernel& kernel,
                                           const Target& target) const = 0;
  virtual std::string PrintKernel(const AbstractKernel& kernel, const Target& target,
                                  Language language) const = 0;
  // Those that it has to compile for the program.
  virtual std::set<runtime::Routine> RoutinesOf(const runtime::Program& program) const = 0;
  // The code lasts as long as the process.
  virtual const runtime::RoutineCode& CompileRoutine(const runtime::Routine& routine,
                                                     const Target& target) const = 0;

 protected:
  ~BackEnd() = default;
};

}  // namespace tenuto::codegen
