#include "codegen/llvm/nvptx/libdevice.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "tenuto/error.h"

namespace tenuto::gpu_code {
extern const std::string_view kMathLibrary;
}  // namespace tenuto::gpu_code

namespace tenuto::codegen {
namespace {

class Library final : public MathLibrary {
 public:
  Lanes Call(ir::OpKind kind, std::span<const Lanes> operands) const override {
    llvm::IRBuilder<>& builder = operands.front().builder();
    const std::string name =
        absl::StrCat("tenuto_", kind.short_name(), "_", operands.front().bits());
    return InPieces(1, operands, [&](llvm::ArrayRef<llvm::Value*> scalars) {
      llvm::Type* type = scalars.front()->getType();
      const llvm::SmallVector<llvm::Type*, 2> parameters(scalars.size(), type);
      llvm::Module* module = builder.GetInsertBlock()->getModule();
      return builder.CreateCall(
          module->getOrInsertFunction(name, llvm::FunctionType::get(type, parameters, false)),
          scalars);
    });
  }

  std::optional<Lanes> Scale(Lanes /*x*/, Lanes /*exponent*/) const override {
    return std::nullopt;
  }
};

bool IsMissing(const llvm::Function& function) {
  return function.isDeclaration() && !function.isIntrinsic();
}

}  // namespace

const MathLibrary& Libdevice() {
  static constexpr Library kLibrary;
  return kLibrary;
}

void LinkLibdevice(llvm::Module& module) {
  if (std::ranges::none_of(module, IsMissing)) return;
  llvm::Expected<std::unique_ptr<llvm::Module>> library =
      llvm::getLazyBitcodeModule({gpu_code::kMathLibrary, "libdevice"}, module.getContext());
  if (!library) throw Error("compile: " + llvm::toString(library.takeError()));
  module.setTargetTriple((*library)->getTargetTriple());
  module.setDataLayout((*library)->getDataLayout());
  llvm::Linker::linkModules(module, std::move(*library), llvm::Linker::LinkOnlyNeeded);
  for (llvm::Function& function : module) {
    if (IsMissing(function)) throw Error("compile: a GPU has no " + function.getName().str());
    if (!function.isDeclaration() && function.getCallingConv() != llvm::CallingConv::PTX_Kernel) {
      function.setLinkage(llvm::Function::InternalLinkage);
    }
  }
}

}  // namespace tenuto::codegen
