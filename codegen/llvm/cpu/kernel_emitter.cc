#include "codegen/llvm/cpu/kernel_emitter.h"

#include <optional>

#include "codegen/kernel/loop_transforms.h"
#include "codegen/llvm/cpu/loop_emitter.h"
#include "codegen/llvm/cpu/row_product.h"
#include "llvm/IR/Module.h"

namespace tenuto::codegen {

void EmitCpuKernel(const AbstractKernel& kernel, const Target& target, llvm::Module& module) {
  if (kernel.kernel.role == Kernel::Role::kRowProduct)
    return EmitRowProduct(kernel, target, module);
  const bool is_prologue = kernel.kernel.role == Kernel::Role::kPrologue;
  const std::optional<Kernel> unrolled =
      is_prologue ? UnrollToVectors(kernel.kernel, target.vector_bytes / 4) : std::nullopt;
  LoopEmitter(kernel, unrolled ? *unrolled : kernel.kernel, module, target).Emit();
}

}  // namespace tenuto::codegen
