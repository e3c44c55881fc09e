#include "codegen/llvm/cpu/x86.h"

#include <mutex>
#include <string>

#include "base/locks.h"
#include "codegen/llvm/code_generator.h"
#include "codegen/llvm/cpu/linker.h"
#include "llvm-c/Target.h"
#include "llvm/IR/Module.h"

namespace tenuto::codegen {
namespace {

void RegisterBackEnd() {
  static constinit bool is_registered = false;
  const std::scoped_lock lock(base::MutexOf(base::Lock::kLlvm));
  if (is_registered) return;
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  is_registered = true;
}

std::string Generate(llvm::Module& module, const Target& target, CodeForm form) {
  RegisterBackEnd();
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    function.setDoesNotThrow();
    // Left alone, LLVM splits 512-bit vectors in two.
    function.addFnAttr("prefer-vector-width", "512");
    function.addFnAttr("min-legal-vector-width", "512");
  }
  return GenerateCode(module, target, form);
}

}  // namespace

runtime::CodeImage X86Image(llvm::Module& module, const Target& target) {
  return Link(Generate(module, target, CodeForm::kObject));
}

std::string X86Assembly(llvm::Module& module, const Target& target) {
  return Generate(module, target, CodeForm::kAssembly);
}

}  // namespace tenuto::codegen
