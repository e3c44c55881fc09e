#include "codegen/llvm/cpu/dot_tiles.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <span>

#include "codegen/llvm/control_flow.h"
#include "codegen/llvm/cpu/routine_function.h"
#include "codegen/llvm/cpu/x86.h"
#include "codegen/llvm/memory_access.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IntrinsicsX86.h"
#include "runtime/cpu/matmul/dot_tiles.h"
#include "runtime/host/caches.h"

namespace tenuto::codegen {
namespace {

using llvm::Value;
using runtime::DotTiles;
using Arguments = runtime::DotTileArguments;

constexpr int kColumns = DotTiles::kColumns;

Value* AddLanes(llvm::IRBuilder<>& builder, Value* a, Value* b) {
  return a->getType()->isFPOrFPVectorTy() ? builder.CreateFAdd(a, b) : builder.CreateAdd(a, b);
}

class DotTile : RoutineFunction {
 public:
  DotTile(llvm::Module& module, ir::DType dtype, const Target& target, int rows,
          bool is_sparse = false)
      : RoutineFunction(module, is_sparse ? DotTiles::kSparseName : DotTiles::TileName(rows),
                        target),
        dtype_(dtype),
        rows_(rows),
        fetch_bytes_(is_sparse ? kColumns * runtime::kCacheLine : runtime::kCacheLine),
        // The instruction takes one factor as unsigned, so 128 is added to each byte of b.
        is_biased_(dtype == kInt8 && target.features.int8_dots),
        // Without that instruction, bytes are widened to fill the register.
        step_bytes_(dtype == kInt8 && !is_biased_ ? target.vector_bytes / 2 : target.vector_bytes),
        step_(step_bytes_ / ir::ByteSize(dtype)),
        sum_type_(llvm::FixedVectorType::get(
            ir::IsFloat(dtype) ? builder_.getFloatTy() : builder_.getInt32Ty(),
            target.vector_bytes / 4)) {
    if (is_biased_) function_->addFnAttr("target-features", "+avx512vnni");
    if (dtype == kBFloat16) function_->addFnAttr("target-features", "+avx512bf16");
  }

  void Emit() {
    depth_ = Integer(offsetof(Arguments, depth));
    whole_depth_ = builder_.CreateAnd(depth_, Word(-step_));
    for (int row = 0; row < rows_; ++row) {
      a_.push_back(builder_.CreateFreeze(Step(Pointer(offsetof(Arguments, a)), Word(row),
                                              Integer(offsetof(Arguments, a_stride)))));
    }
    prefetch_step_ = builder_.CreateMul(
        Integer(offsetof(Arguments, prefetch_step)),
        Word(std::min(fetch_bytes_, kColumns * step_bytes_) / runtime::kCacheLine));
    const State biases = is_biased_ ? Biases() : State();
    Value* columns = Integer(offsetof(Arguments, columns));
    For(builder_, Word(0), columns, kColumns, {Pointer(offsetof(Arguments, prefetch))},
        [&](Value* first, State& prefetch) {
          // Columns past the last repeat it.
          State b;
          for (int i = 0; i < kColumns; ++i) {
            Value* column = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smin,
                                                           builder_.CreateAdd(first, Word(i)),
                                                           builder_.CreateSub(columns, Word(1)));
            b.push_back(builder_.CreateFreeze(Step(Pointer(offsetof(Arguments, b)), column,
                                                   Integer(offsetof(Arguments, b_stride)))));
          }
          Finish(SumProducts(b, prefetch[0]), biases, first);
        });
    builder_.CreateRetVoid();
  }

 private:
  // What the bias adds to each row's sums, found as the product with zeros.
  State Biases() {
    Value* unused = llvm::ConstantPointerNull::get(builder_.getPtrTy());
    State biases = SumProducts({nullptr}, unused);
    for (Value*& bias : biases)
      bias = builder_.CreateVectorSplat(kColumns, builder_.CreateAddReduce(bias));
    return biases;
  }

  // A vector of sums for each row and column. A null column is zeros.
  State SumProducts(const State& b, Value*& prefetch) {
    State start(rows_ * b.size(), llvm::Constant::getNullValue(sum_type_));
    start.push_back(prefetch);
    const auto whole_steps = [&] {
      return For(builder_, Word(0), whole_depth_, step_, start, [&](Value* depth, State& state) {
        for (int byte = 0; b[0] != nullptr && byte < kColumns * step_bytes_; byte += fetch_bytes_) {
          EmitPrefetch(emitter_, {state.back(), kInt8, {.first = Word(0)}, /*lanes=*/1});
          state.back() = builder_.CreatePtrAdd(state.back(), prefetch_step_);
        }
        AddStep(b, depth, nullptr, state);
      });
    };
    State sums =
        If(builder_, builder_.CreateIsNotNull(whole_depth_), whole_steps, [&] { return start; });
    prefetch = sums.pop_back_val();
    const auto last_step = [&] {
      State all = sums;
      AddStep(b, whole_depth_, LanesBelow(builder_.CreateSub(depth_, whole_depth_), step_), all);
      return all;
    };
    return If(builder_, builder_.CreateICmpNE(whole_depth_, depth_), last_step,
              [&] { return sums; });
  }

  // The shorter side of the tile stays in registers, while the other passes through one.
  void AddStep(const State& b, Value* depth, Value* live, State& sums) {
    State left(rows_), right(b.size());
    const auto add = [&](size_t row, size_t column) {
      if (left[row] == nullptr) left[row] = Load(a_[row], depth, live);
      if (right[column] == nullptr) {
        right[column] = b[column] != nullptr ? Load(b[column], depth, live)
                                             : llvm::Constant::getNullValue(left[row]->getType());
        if (is_biased_) right[column] = builder_.CreateXor(right[column], 0x80);
      }
      Value*& sum = sums[(row * b.size()) + column];
      sum = MulAdd(left[row], right[column], sum);
    };
    const bool by_rows = left.size() > right.size();
    for (size_t i = 0; i < left.size() * right.size(); ++i) {
      by_rows ? add(i / right.size(), i % right.size()) : add(i % left.size(), i / left.size());
    }
  }

  Value* Load(Value* row, Value* depth, Value* live) {
    const ir::DType dtype = dtype_ == kBFloat16 ? kInt16 : dtype_;
    Value* loaded =
        EmitLoad(emitter_, {row, dtype, {.first = depth, .stride = Word(1)}, step_, live});
    if (dtype_ != kInt8 || is_biased_) return loaded;
    return builder_.CreateSExt(loaded, loaded->getType()->getWithNewBitWidth(16));
  }

  // The operands are recast to the types that the intrinsic declares.
  Value* Call(llvm::Intrinsic::ID id, State operands) {
    const llvm::FunctionType* type = llvm::Intrinsic::getType(builder_.getContext(), id);
    for (size_t i = 0; i < operands.size(); ++i)
      operands[i] = builder_.CreateBitCast(operands[i], type->getParamType(i));
    return builder_.CreateIntrinsic(id, operands);
  }

  Value* MulAdd(Value* a, Value* b, Value* sum) {
    if (dtype_ == kBFloat16) return Call(llvm::Intrinsic::x86_avx512bf16_dpbf16ps_512, {sum, a, b});
    if (is_biased_) return Call(llvm::Intrinsic::x86_avx512_vpdpbusd_512, {sum, b, a});
    if (dtype_ == kInt8) {
      const int bytes = emitter_.target.vector_bytes;
      return Add(sum, Call(bytes == 64   ? llvm::Intrinsic::x86_avx512_pmaddw_d_512
                           : bytes == 32 ? llvm::Intrinsic::x86_avx2_pmadd_wd
                                         : llvm::Intrinsic::x86_sse2_pmadd_wd,
                           {a, b}));
    }
    if (dtype_ == kInt32) return Add(sum, builder_.CreateMul(a, b));
    return FloatMulAdd(emitter_, a, b, sum);
  }

  Value* Add(Value* a, Value* b) { return AddLanes(builder_, a, b); }

  void Finish(const State& sums, const State& biases, Value* first_column) {
    const llvm::Align alignment(4);
    State totals, places;
    Value* place = Step(Pointer(offsetof(Arguments, c)), first_column, Word(4));
    Value* stride = Integer(offsetof(Arguments, c_stride));
    for (int row = 0; row < rows_; ++row, place = builder_.CreatePtrAdd(place, stride)) {
      Value* total =
          TotalsOfFour(builder_, std::span(sums).subspan(size_t{kColumns} * row, kColumns));
      totals.push_back(is_biased_ ? builder_.CreateSub(total, biases[row]) : total);
      places.push_back(place);
    }
    const auto accumulated = [&] {
      State added;
      for (int row = 0; row < rows_; ++row) {
        added.push_back(
            Add(builder_.CreateAlignedLoad(totals[row]->getType(), places[row], alignment),
                totals[row]));
      }
      return added;
    };
    const State results =
        If(builder_, builder_.CreateIsNotNull(Integer(offsetof(Arguments, accumulates))),
           accumulated, [&] { return totals; });
    for (int row = 0; row < rows_; ++row)
      builder_.CreateAlignedStore(results[row], places[row], alignment);
  }

  const ir::DType dtype_;
  const int rows_;
  const int fetch_bytes_;  // that are read of b for each fetch
  const bool is_biased_;
  const int step_bytes_, step_;  // of depth
  llvm::FixedVectorType* const sum_type_;
  Value *depth_ = nullptr, *whole_depth_ = nullptr, *prefetch_step_ = nullptr;
  State a_;  // the rows
};

}  // namespace

Value* FloatMulAdd(const Emitter& emitter, Value* a, Value* b, Value* sum) {
  llvm::IRBuilder<>& builder = emitter.builder;
  return emitter.target.features.fma ? builder.CreateFMA(a, b, sum)
                                     : builder.CreateFAdd(sum, builder.CreateFMul(a, b));
}

Value* TotalsOfFour(llvm::IRBuilder<>& builder, std::span<Value* const> sums) {
  const auto lanes =
      static_cast<int>(llvm::cast<llvm::FixedVectorType>(sums[0]->getType())->getNumElements());
  // In every four lanes, it adds each of `picks` to the lane two further on. 4 to 7 are those of y.
  const auto add_pairs = [&](Value* x, Value* y, std::array<int, 4> picks) {
    llvm::SmallVector<int, 16> low, high;
    for (int lane = 0; lane < lanes; ++lane) {
      const int pick = picks[lane % 4];
      low.push_back((lane / 4 * 4) + (pick % 4) + (pick / 4 * lanes));
      high.push_back(low.back() + 2);
    }
    return AddLanes(builder, builder.CreateShuffleVector(x, y, low),
                    builder.CreateShuffleVector(x, y, high));
  };
  Value* totals = add_pairs(add_pairs(sums[0], sums[1], {0, 4, 1, 5}),
                            add_pairs(sums[2], sums[3], {0, 4, 1, 5}), {0, 1, 4, 5});
  for (unsigned half = lanes / 2; half >= kColumns; half /= 2) {
    totals = AddLanes(
        builder, builder.CreateShuffleVector(totals, llvm::createSequentialMask(0, half, 0)),
        builder.CreateShuffleVector(totals, llvm::createSequentialMask(half, half, 0)));
  }
  return totals;
}

runtime::RoutineCode GenerateDotTiles(ir::DType dtype, const Target& target) {
  // The sums take three quarters of the registers.
  const int rows = target.vector_registers * 3 / 4 / kColumns;
  llvm::LLVMContext context;
  llvm::Module module("dot_tiles", context);
  for (int i = 1; i <= rows; ++i) DotTile(module, dtype, target, i).Emit();
  DotTile(module, dtype, target, rows, /*is_sparse=*/true).Emit();
  return {.images = {std::make_shared<runtime::CodeImage>(X86Image(module, target))},
          .parameters = {ir::ByteSize(dtype), rows}};
}

}  // namespace tenuto::codegen
