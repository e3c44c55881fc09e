#pragma once

// Turns LLVM modules into machine code in this process.

#include <memory>
#include <string>

#include "runtime/code_image.h"
#include "runtime/isa.h"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace tenuto::codegen {

// Machine code, which is freed with this object.
class LoadedCode {
 public:
  virtual ~LoadedCode() = default;
  // The address of a function with external linkage. Throws Error if there is none.
  virtual void* Find(const std::string& function) const = 0;
  virtual runtime::CodeImage Image() const = 0;
};

// Compiles and links a module with no IR passes, so it should be emitted tight. The module may call
// runtime::ExternalFunctions, and is checked first if TENUTO_VERIFY is set. Safe
// across threads, which compile side by side if their contexts differ. Failure throws Error.
std::shared_ptr<const LoadedCode> Load(llvm::Module& module, runtime::Isa isa);

// For reading what was generated.
std::string Assembly(llvm::Module& module, runtime::Isa isa);

}  // namespace tenuto::codegen
