#include "codegen/llvm/cpu/cpu_back_end.h"

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "absl/base/no_destructor.h"
#include "base/locks.h"
#include "codegen/llvm/cpu/attention_rows.h"
#include "codegen/llvm/cpu/dot_tiles.h"
#include "codegen/llvm/cpu/kernel_emitter.h"
#include "codegen/llvm/cpu/matmul_tiles.h"
#include "codegen/llvm/cpu/x86.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/raw_ostream.h"

namespace tenuto::codegen {
namespace {

using runtime::Routine;

std::string FunctionName(const AbstractKernel& kernel) { return "tenuto_" + kernel.name; }

runtime::RoutineCode Generate(const Routine& routine, const Target& target) {
  if (routine.kind == Routine::Kind::kPanelTiles) return GeneratePanelTiles(routine.dtype, target);
  if (routine.kind == Routine::Kind::kDotTiles) return GenerateDotTiles(routine.dtype, target);
  return GenerateAttentionRows(routine, target);
}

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

  std::set<Routine> RoutinesOf(const runtime::Program& program) const override {
    return runtime::RoutinesOf(program);
  }

  const runtime::RoutineCode& CompileRoutine(const Routine& routine,
                                             const Target& target) const override {
    static absl::NoDestructor<std::map<std::pair<std::string_view, Routine>, runtime::RoutineCode>>
        known;
    std::unique_lock lock(base::MutexOf(base::Lock::kKernelCache));
    if (const auto found = known->find({target.name, routine}); found != known->end())
      return found->second;
    // Two threads may both get here. The code is the same, and the first one's stays.
    lock.unlock();
    runtime::RoutineCode code = Generate(routine, target);
    lock.lock();
    return known->try_emplace({target.name, routine}, std::move(code)).first->second;
  }
};

}  // namespace

const BackEnd& CpuBackEnd() {
  static constexpr Cpu kCpu;
  return kCpu;
}

}  // namespace tenuto::codegen
