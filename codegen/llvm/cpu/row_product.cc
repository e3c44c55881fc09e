#include "codegen/llvm/cpu/row_product.h"

#include <cstdint>
#include <optional>
#include <vector>

#include "codegen/kernel/loop_transforms.h"
#include "codegen/llvm/control_flow.h"
#include "codegen/llvm/cpu/dot_tiles.h"
#include "codegen/llvm/cpu/kernel_function.h"
#include "codegen/llvm/cpu/nibble_tables.h"
#include "codegen/llvm/memory_access.h"
#include "llvm/Analysis/VectorUtils.h"
#include "runtime/cpu/matmul/dot_tiles.h"

namespace tenuto::codegen {
namespace {

using runtime::DotTiles;

class RowProduct : KernelFunction {
 public:
  using KernelFunction::KernelFunction;

  void Emit() {
    llvm::Value* rows = top_.index.Scalar(kernel_.rows[0].extent);
    llvm::Value* extent = top_.index.Scalar(stage_.loops[0].extent);
    const auto multiply_group = [&](llvm::Value* first, State&) {
      // Rows past the last repeat it.
      std::vector<Position> group(rows_at_once_, top_);
      for (int i = 0; Position& at : group) {
        at.index.Bind(kernel_.rows[0].variable,
                      Min(builder_.CreateAdd(first, Word(i++)), builder_.CreateSub(rows, Word(1))));
      }
      llvm::Value* zeros = llvm::Constant::getNullValue(
          llvm::FixedVectorType::get(builder_.getFloatTy(), DotTiles::kColumns));
      const State totals = If(
          builder_, builder_.CreateICmpSGT(extent, Word(0)),
          [&] { return SumChunks(group, extent, zeros); }, [&] { return State{zeros}; });
      builder_.CreateAlignedStore(
          builder_.CreateShuffleVector(totals[0], llvm::createSequentialMask(0, rows_at_once_, 0)),
          builder_.CreateGEP(builder_.getFloatTy(), context_.given_block, first), llvm::Align(4));
    };
    For(builder_, Word(0), rows, rows_at_once_, {}, multiply_group);
    builder_.CreateRetVoid();
  }

 private:
  // The first loop counts either blocks, which are unrolled, or elements.
  bool HasBlocks() const { return stage_.loops.size() == 2; }

  State SumChunks(std::vector<Position>& group, llvm::Value* extent, llvm::Value* zeros) {
    for (Position& at : group) StageEmitter(context_, stage_).EmitValues(at);
    const int64_t chunk = DotTiles::kChunkBytes / int64_t{sizeof(float)} /
                          (HasBlocks() ? std::ssize(stage_.statements) * lanes_ : 1);
    // Adding to -0 changes no number.
    return For(builder_, Word(0), extent, chunk, {builder_.CreateFNeg(zeros)},
               [&](llvm::Value* begin, State& totals) {
                 State sums =
                     SumChunk(group, begin, Min(builder_.CreateAdd(begin, Word(chunk)), extent));
                 sums.resize(DotTiles::kColumns, sums[0]);
                 totals[0] = builder_.CreateFAdd(totals[0], TotalsOfFour(builder_, sums));
               });
  }

  State SumChunk(const std::vector<Position>& group, llvm::Value* begin, llvm::Value* end) {
    State zeros(rows_at_once_, llvm::Constant::getNullValue(
                                   llvm::FixedVectorType::get(builder_.getFloatTy(), lanes_)));
    const auto step = [&](llvm::Value* counter, State& sums) {
      AddStep(group, counter, nullptr, sums);
    };
    if (HasBlocks()) return For(builder_, begin, end, 1, zeros, step);
    llvm::Value* middle = builder_.CreateAnd(end, Word(-lanes_));
    State so_far = If(
        builder_, builder_.CreateICmpSLT(begin, middle),
        [&] { return For(builder_, begin, middle, lanes_, zeros, step); }, [&] { return zeros; });
    const auto last_step = [&] {
      State sums = so_far;
      AddStep(group, middle, TailMask(builder_.CreateSub(end, middle)), sums);
      return sums;
    };
    return If(builder_, builder_.CreateICmpNE(middle, end), last_step, [&] { return so_far; });
  }

  void AddStep(const std::vector<Position>& group, llvm::Value* counter, llvm::Value* tail,
               State& sums) {
    State factors;
    for (size_t row = 0; row < group.size(); ++row) {
      Position at = group[row];
      if (HasBlocks()) at.index.Bind(stage_.loops[0].variable, counter);
      at.index.BindLanes(stage_.loops.back().variable, HasBlocks() ? Word(0) : counter, lanes_);
      at.lanes = lanes_;
      at.tail = tail;
      FetchWeightsAhead(at, rows_at_once_);
      EmitValuesByTable(context_, stage_, at);
      for (size_t i = 0; const Statement& statement : stage_.statements) {
        if (row == 0) {
          factors.push_back(
              EmitLoad(context_.emitter,
                       {factor_, kFloat32, at.index.Evaluate(statement.address), lanes_, tail}));
        }
        llvm::Value* weight = Splat(builder_, lanes_, at.values[statement.value]);
        if (tail != nullptr)
          weight =
              builder_.CreateSelect(tail, weight, llvm::Constant::getNullValue(weight->getType()));
        sums[row] = FloatMulAdd(context_.emitter, factors[i++], weight, sums[row]);
      }
    }
  }

  const Stage& stage_ = kernel_.stages[0];
  // Each row's sum waits for its last addition, so several rows go side by side. A long block has
  // enough other work to do, and would be slow to compile four times.
  const int rows_at_once_ = stage_.statements.size() > 4 ? 2 : DotTiles::kColumns;
};

}  // namespace

void EmitRowProduct(const AbstractKernel& kernel, const Target& target, llvm::Module& module) {
  const bool has_blocks = kernel.kernel.stages[0].loops.size() == 2;
  const std::optional<Kernel> unrolled =
      has_blocks ? UnrollToVectors(kernel.kernel, target.vector_bytes / 4) : std::nullopt;
  RowProduct(kernel, unrolled ? *unrolled : kernel.kernel, module, target).Emit();
}

}  // namespace tenuto::codegen
