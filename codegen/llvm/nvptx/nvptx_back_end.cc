#include "codegen/llvm/nvptx/nvptx_back_end.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "base/locks.h"
#include "codegen/llvm/code_generator.h"
#include "codegen/llvm/nvptx/libdevice.h"
#include "codegen/llvm/nvptx/part_emitter.h"
#include "llvm-c/Target.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/raw_ostream.h"
#include "runtime/cuda/kernel_abi.h"
#include "tenuto/error.h"

namespace tenuto::codegen {
namespace {

// The fewer registers a thread has, the more threads run at once, but what does not fit is spilt to
// memory. Left to choose a number itself, the driver spills some.
int RegistersFor(const std::vector<AbstractKernel>& parts) {
  constexpr int kFew = 64, kMore = 80, kMost = 128;
  constexpr size_t kMostValues = 48;
  constexpr int kMostWords = 24, kMostLoadsInRow = 3;
  size_t values = 0;
  int64_t slow_ops = 0;  // in the stage that has most
  for (const AbstractKernel& part : parts) {
    if (WordCount(part) > kMostWords) return kMost;
    if (&*std::ranges::find(parts, part.text, &AbstractKernel::text) != &part) continue;
    for (const Stage& stage : part.kernel.stages) {
      // A product keeps several loads in flight, and so needs fewer threads.
      const auto is_product = [](const Statement& statement) { return statement.factor != kNone; };
      if (std::ranges::any_of(stage.statements, is_product)) return kMost;
      const auto loads = std::ranges::count(stage.values, Value::Op::kLoad, &Value::op);
      if (!stage.loops.empty() && loads > kMostLoadsInRow) return kMost;
      values += stage.values.size();
      slow_ops = std::max(slow_ops, std::ranges::count_if(stage.values, [](const Value& value) {
                            return value.op == Value::Op::kCompute && value.kind.has(ir::kSlow);
                          }));
    }
  }
  if (parts.size() > 3 || values > kMostValues) return kMost;
  return slow_ops > 1 ? kMore : kFew;
}

// The function of one launch: see runtime/cuda/kernel_abi.h.
class LaunchEmitter {
 public:
  LaunchEmitter(const AbstractKernel& kernel, const Target& target, llvm::Module& module)
      : parts_(kernel.parts),
        builder_(module.getContext()),
        emitter_{builder_, target, Libdevice()} {
    int64_t words = 1;
    for (const AbstractKernel& part : parts_) {
      first_words_.push_back(words);
      words += WordCount(part);
    }
    has_direct_words_ = words <= runtime::cuda::kMaxDirectWords;
    auto* type = llvm::FunctionType::get(
        builder_.getVoidTy(), {builder_.getPtrTy(kGlobalSpace), builder_.getPtrTy()}, false);
    function_ =
        llvm::Function::Create(type, llvm::Function::ExternalLinkage, module.getName(), module);
    function_->setCallingConv(llvm::CallingConv::PTX_Kernel);
    function_->setDoesNotThrow();
    function_->addFnAttr("nvvm.maxntid", std::to_string(runtime::cuda::kMaxBlockThreads));
    function_->addFnAttr("nvvm.maxnreg", std::to_string(RegistersFor(parts_)));
    auto* direct = llvm::ArrayType::get(builder_.getInt64Ty(), has_direct_words_ ? words : 1);
    function_->addParamAttr(1, llvm::Attribute::getWithByValType(module.getContext(), direct));
    function_->addParamAttr(1,
                            llvm::Attribute::getWithAlignment(module.getContext(), llvm::Align(8)));
    builder_.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", function_));
  }

  void Emit() {
    const Threads threads(emitter_);
    const Lanes blocks = Words(threads.Number(0), 1)[0];
    Stride(threads.ReadRegister(llvm::Intrinsic::nvvm_read_ptx_sreg_ctaid_x), blocks,
           threads.ReadRegister(llvm::Intrinsic::nvvm_read_ptx_sreg_nctaid_x), {},
           [&](Lanes block, State&) { EmitBlock(threads, block); });
    builder_.CreateRetVoid();
  }

 private:
  // A block belongs to the last part that starts no later. Equal parts share their code.
  void EmitBlock(const Threads& threads, Lanes block) {
    Lanes first_word = threads.Number(first_words_[0]), code = threads.Number(0);
    for (size_t i = 1; i < parts_.size(); ++i) {
      const Lanes has_started = Words(threads.Number(first_words_[i]), 1)[0] <= block;
      first_word = Select(has_started, threads.Number(first_words_[i]), first_word);
      code = Select(has_started, threads.Number(FirstLike(i)), code);
    }
    for (int64_t i = 0; i < std::ssize(parts_); ++i) {
      if (FirstLike(i) != i) continue;
      const bool is_unique = std::ranges::count(parts_, parts_[i].text, &AbstractKernel::text) == 1;
      When(builder_, parts_.size() == 1 ? nullptr : (code == i).value(), [&] {
        std::vector<llvm::Value*> words;
        for (const Lanes word : Words(is_unique ? threads.Number(first_words_[i]) : first_word,
                                      WordCount(parts_[i]))) {
          words.push_back(word.value());
        }
        EmitPart(parts_[i], emitter_, threads, words, block);
      });
    }
  }

  int64_t FirstLike(size_t part) const {
    return std::ranges::find(parts_, parts_[part].text, &AbstractKernel::text) - parts_.begin();
  }

  std::vector<Lanes> Words(Lanes first, int count) {
    llvm::Value *table = function_->getArg(0), *direct = function_->getArg(1);
    const auto load_from = [&](llvm::Value* all) {
      State words;
      for (int i = 0; i < count; ++i) {
        llvm::Type* word = builder_.getInt64Ty();
        llvm::LoadInst* load =
            builder_.CreateLoad(word, builder_.CreateGEP(word, all, (first + i).value()));
        load->setMetadata(llvm::LLVMContext::MD_invariant_load,
                          llvm::MDNode::get(builder_.getContext(), {}));
        words.push_back(load);
      }
      return words;
    };
    const State loaded = !has_direct_words_ ? load_from(table)
                                            : If(
                                                  builder_, builder_.CreateIsNull(table),
                                                  [&] { return load_from(direct); },
                                                  [&] { return load_from(table); });
    std::vector<Lanes> words;
    for (llvm::Value* word : loaded) words.push_back(first.With(word));
    return words;
  }

  const std::vector<AbstractKernel>& parts_;
  llvm::IRBuilder<> builder_;
  const Emitter emitter_;
  std::vector<int64_t> first_words_;
  bool has_direct_words_;
  llvm::Function* function_;
};

void RegisterBackEnd() {
  static constinit bool is_registered = false;
  const std::scoped_lock lock(base::MutexOf(base::Lock::kLlvm));
  if (is_registered) return;
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  is_registered = true;
}

std::string FunctionName(const AbstractKernel& kernel) { return "tenuto_" + kernel.name; }

class Nvptx final : public BackEnd {
 public:
  runtime::CodeImage CompileKernel(const AbstractKernel& kernel,
                                   const Target& target) const override {
    return {.bytes = PrintKernel(kernel, target, Language::kAssembly),
            .functions = {{FunctionName(kernel), 0}}};
  }

  std::string PrintKernel(const AbstractKernel& kernel, const Target& target,
                          Language language) const override {
    llvm::LLVMContext context;
    context.setDiscardValueNames(true);
    llvm::Module module(FunctionName(kernel), context);
    LaunchEmitter(kernel, target, module).Emit();
    if (language == Language::kLlvmIr) {
      std::string text;
      llvm::raw_string_ostream(text) << module;
      return text;
    }
    RegisterBackEnd();
    LinkLibdevice(module);
    return GenerateCode(module, target, CodeForm::kAssembly);
  }

  // The runtime has the kernels that depend on no program.
  std::set<runtime::Routine> RoutinesOf(const runtime::Program& /*program*/) const override {
    return {};
  }
  const runtime::RoutineCode& CompileRoutine(const runtime::Routine& /*routine*/,
                                             const Target& /*target*/) const override {
    throw Error("compile: a GPU has no routines");
  }
};

}  // namespace

const BackEnd& NvptxBackEnd() {
  static constexpr Nvptx kNvptx;
  return kNvptx;
}

}  // namespace tenuto::codegen
