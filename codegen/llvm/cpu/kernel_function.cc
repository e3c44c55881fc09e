#include "codegen/llvm/cpu/kernel_function.h"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <utility>
#include <vector>

#include "codegen/llvm/cpu/math_library.h"
#include "codegen/llvm/memory_access.h"
#include "runtime/cpu/kernel_abi.h"
#include "runtime/host/caches.h"
#include "symint/rewrite.h"

namespace tenuto::codegen {
namespace {

// One register of the widest type, or two if that has eight bytes. So every kernel with a float
// has the same number of lanes, and a sum is added in the same order whatever is fused with it.
int ChooseLanes(const Kernel& kernel, const Target& target) {
  int widest = kernel.decodes_weights() ? 4 : 1;  // as UnrollToVectors expects
  for (const Stage& stage : kernel.stages) {
    for (const Value& value : stage.values) {
      widest = std::max(widest, value.op == Value::Op::kInBounds
                                    ? 8
                                    : ir::ByteSize(ir::ComputeType(value.dtype)));
    }
  }
  return target.vector_bytes / std::min(widest, 4);
}

}  // namespace

KernelFunction::KernelFunction(const AbstractKernel& abstract, const Kernel& kernel,
                               llvm::Module& module, const Target& target)
    : kernel_(kernel),
      builder_(module.getContext()),
      lanes_(ChooseLanes(kernel_, target)),
      context_{{builder_, target, CpuMathLibrary()}},
      top_{IndexEmitter(builder_)} {
  llvm::Type* pointer = builder_.getPtrTy();
  llvm::Function* function = llvm::Function::Create(
      llvm::FunctionType::get(builder_.getVoidTy(), {pointer, pointer}, false),
      llvm::Function::ExternalLinkage, module.getName(), module);
  builder_.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", function));
  LoadArguments(abstract, function->getArg(0), function->getArg(1));
}

void KernelFunction::LoadArguments(const AbstractKernel& abstract, llvm::Value* arguments,
                                   llvm::Value* part) {
  llvm::Type *word = builder_.getInt64Ty(), *pointer = builder_.getPtrTy();
  const auto load = [&](llvm::Type* type, llvm::Value* words, size_t i) {
    return builder_.CreateLoad(type, builder_.CreateConstGEP1_64(word, words, i));
  };
  size_t next = 0;
  for (int i = 0; i < abstract.buffers; ++i)
    context_.buffers.push_back(load(pointer, arguments, next++));
  for (int i = 0; i < abstract.sizes; ++i)
    top_.index.Bind(Expr::Integer(i), load(word, arguments, next++));
  for (int i = 0; i < abstract.scalars; ++i)
    context_.scalars.push_back(load(word, arguments, next++));
  for (size_t i = 0; i < kernel_.faults.size(); ++i)
    context_.faults.push_back(load(pointer, arguments, next++));

  const auto field = [&](size_t offset) { return load(word, part, offset / sizeof(int64_t)); };
  if (kernel_.role == Kernel::Role::kAlone) {
    using runtime::Task;
    task_ = {field(offsetof(Task, begin)), field(offsetof(Task, end)),
             field(offsetof(Task, shares))};
    top_.index.Bind(Variable(Given::kThread), field(offsetof(Task, thread)));
    top_.index.Bind(Variable(Given::kShares), task_.shares);
    return;
  }
  using Block = runtime::MatmulBlock;
  constexpr std::pair<Given, size_t> kBlockFields[] = {
      {Given::kBatch, offsetof(Block, batch)},
      {Given::kFirstRow, offsetof(Block, row)},
      {Given::kRows, offsetof(Block, rows)},
      {Given::kFirstColumn, offsetof(Block, column)},
      {Given::kColumns, offsetof(Block, columns)},
      {Given::kRowStride, offsetof(Block, row_stride)}};
  for (const auto& [given, offset] : kBlockFields) top_.index.Bind(Variable(given), field(offset));
  context_.given_block = load(pointer, part, offsetof(Block, data) / sizeof(int64_t));
  if (kernel_.role == Kernel::Role::kRowProduct)
    factor_ = load(pointer, part, offsetof(Block, factor) / sizeof(int64_t));
}

llvm::Value* KernelFunction::TailMask(llvm::Value* count) {
  const int lanes = lanes_;
  if (context_.emitter.target.features.mask_registers) {
    llvm::Value* bits = builder_.CreateLShr(Word(-1), builder_.CreateSub(Word(64), count));
    return builder_.CreateBitCast(builder_.CreateTrunc(bits, builder_.getIntNTy(lanes)),
                                  llvm::FixedVectorType::get(builder_.getInt1Ty(), lanes));
  }
  const int bits = std::max(8, 8 * context_.emitter.target.vector_bytes / lanes);
  llvm::Value* limit =
      Splat(builder_, lanes, builder_.CreateTrunc(count, builder_.getIntNTy(bits)));
  return builder_.CreateICmpSLT(builder_.CreateStepVector(limit->getType()), limit);
}

void KernelFunction::FetchWeightsAhead(Position& at, int rows_at_once) {
  constexpr int64_t kDistance = 8 << 10;
  if (at.lanes == 0 || at.tail != nullptr) return;
  const Stage& stage = kernel_.stages[0];
  const Expr& lane = stage.loops.back().variable;
  std::vector<const Value*> fetched;
  for (const Value& load : stage.values) {
    if (load.op != Value::Op::kLoad || !Contains(load.expr, lane)) continue;
    const int64_t bytes = ir::ByteSize(load.dtype);
    const Expr first = Substitute(load.expr, {{lane, 0}});
    const bool is_covered = std::ranges::any_of(fetched, [&](const Value* other) {
      const Expr gap = first - Substitute(other->expr, {{lane, 0}});
      return other->source == load.source && gap.is_constant() &&
             std::abs(gap.constant()) * bytes < runtime::kCacheLine;
    });
    if (is_covered) continue;
    // Rows that are read side by side each fetch for their own successor.
    const Expr pitch = Coefficient(load.expr, kernel_.rows[0].variable).value_or(0);
    const Expr distance = Max(kDistance / bytes, rows_at_once > 1 ? pitch * rows_at_once : 0);
    const Offsets offsets = at.index.Evaluate(load.expr + distance);
    if (offsets.first == nullptr) continue;
    fetched.push_back(&load);
    EmitPrefetch(context_.emitter, {context_.buffers[load.source], load.dtype, offsets, at.lanes});
  }
}

}  // namespace tenuto::codegen
