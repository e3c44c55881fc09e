#include "tests/codegen/llvm/primitive_runner.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "codegen/llvm/code_generator.h"
#include "codegen/llvm/cpu/math_library.h"
#include "codegen/llvm/cpu/x86.h"
#include "codegen/llvm/elementwise.h"
#include "ir/dtype.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "runtime/cpu/isa.h"

namespace tenuto::codegen {
namespace {

// Handles one vector. The pointers are the operands' and then the result's.
using Function = void(std::byte* const* pointers);

void EmitFunction(llvm::Module& module, const Primitive& primitive, const Target& target,
                  int lanes) {
  llvm::LLVMContext& context = module.getContext();
  llvm::IRBuilder<> builder(context);
  const Emitter emitter = {builder, target, CpuMathLibrary()};
  auto* function = llvm::Function::Create(
      llvm::FunctionType::get(builder.getVoidTy(), {builder.getPtrTy()}, false),
      llvm::Function::ExternalLinkage, "primitive", module);
  builder.SetInsertPoint(llvm::BasicBlock::Create(context, "entry", function));
  const auto pointer = [&](size_t index) {
    return builder.CreateLoad(
        builder.getPtrTy(),
        builder.CreateConstGEP1_64(builder.getPtrTy(), function->getArg(0), index));
  };
  const auto widen = [&](llvm::Type* element) -> llvm::Type* {
    return lanes == 1 ? element : llvm::FixedVectorType::get(element, lanes);
  };

  std::vector<llvm::Value*> operands;
  for (const ir::DType dtype : primitive.operands) {
    llvm::Type* type = widen(MemoryType(context, dtype));
    llvm::Value* stored = builder.CreateAlignedLoad(type, pointer(operands.size()), llvm::Align(1));
    if (primitive.constant && operands.size() + 1 == primitive.operands.size()) {
      llvm::Type* bits = widen(builder.getIntNTy(8 * ir::ByteSize(dtype)));
      stored = builder.CreateBitCast(llvm::ConstantInt::get(bits, *primitive.constant), type);
    }
    operands.push_back(FromMemory(emitter, stored, dtype));
  }
  llvm::Value* result = EmitElementwise(emitter, primitive.kind, primitive.operands.back(),
                                        primitive.result, operands);
  builder.CreateAlignedStore(ToMemory(emitter, result, primitive.result), pointer(operands.size()),
                             llvm::Align(1));
  builder.CreateRetVoid();
}

}  // namespace

PrimitiveRunner::PrimitiveRunner(Primitive primitive, runtime::Isa isa, int lanes)
    : primitive_(std::move(primitive)), lanes_(lanes) {
  llvm::LLVMContext context;
  llvm::Module module("test", context);
  const Target& target = TargetNamed(Name(isa));
  EmitFunction(module, primitive_, target, lanes);
  images_ = {std::make_shared<runtime::CodeImage>(X86Image(module, target))};
  code_ = std::make_shared<runtime::LoadedCode>(images_);
}

Column PrimitiveRunner::Run(const std::vector<Column>& operands) const {
  auto* function = reinterpret_cast<Function*>(code_->Find(images_, "primitive"));
  std::vector<std::vector<std::byte>> vectors(operands.size() + 1);
  std::vector<std::byte*> pointers;
  for (std::vector<std::byte>& vector : vectors) {
    vector.resize(lanes_ * sizeof(ir::Bits));
    pointers.push_back(vector.data());
  }
  Column results(operands.front().size());
  for (int64_t first = 0; first < std::ssize(results); first += lanes_) {
    const int64_t count = std::min<int64_t>(lanes_, std::ssize(results) - first);
    for (size_t i = 0; i < operands.size(); ++i) {
      for (int64_t lane = 0; lane < count; ++lane) {
        ir::StoreElement(pointers[i], lane, primitive_.operands[i], operands[i][first + lane]);
      }
    }
    function(pointers.data());
    for (int64_t lane = 0; lane < count; ++lane) {
      results[first + lane] = ir::LoadElement(pointers.back(), lane, primitive_.result);
    }
  }
  return results;
}

double Ulp(double value, ir::DType dtype) {
  struct Format {
    int fraction_bits, least_exponent;
  };
  constexpr Format kFormats[] = {{10, -14}, {7, -126}, {23, -126}, {52, -1022}};
  const Format format = kFormats[static_cast<int>(dtype) - static_cast<int>(kFloat16)];
  return std::ldexp(1.0, std::max(std::ilogb(value), format.least_exponent) - format.fraction_bits);
}

}  // namespace tenuto::codegen
