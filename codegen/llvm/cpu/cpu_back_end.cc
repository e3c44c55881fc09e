#include "codegen/llvm/cpu/cpu_back_end.h"

#include <string>

#include "codegen/llvm/cpu/kernel_emitter.h"
#include "codegen/llvm/cpu/matmul_tiles.h"
#include "codegen/llvm/cpu/x86.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/raw_ostream.h"

namespace tenuto::codegen {
namespace {

std::string FunctionName(const AbstractKernel& kernel) { return "tenuto_" + kernel.name; }

class Cpu final : public BackEnd {
 public:
  runtime::CodeImage CompileKernel(const AbstractKernel& kernel,
                                   const Target& target) const override {
    llvm::LLVMContext context;
    context.setDiscardValueNames(true);
    llvm::Module module(FunctionName(kernel), context);
    EmitCpuKernel(kernel, target, module);
    return X86Image(module, target);
  }

  std::string PrintKernel(const AbstractKernel& kernel, const Target& target,
                          Language language) const override {
    llvm::LLVMContext context;
    llvm::Module module(FunctionName(kernel), context);
    EmitCpuKernel(kernel, target, module);
    if (language == Language::kAssembly) return X86Assembly(module, target);
    std::string text;
    llvm::raw_string_ostream(text) << module;
    return text;
  }

  const runtime::MatmulCode& MatmulCode(ir::DType dtype, const Target& target) const override {
    return CpuMatmulCode(dtype, target);
  }
};

}  // namespace

const BackEnd& CpuBackEnd() {
  static constexpr Cpu kCpu;
  return kCpu;
}

}  // namespace tenuto::codegen
