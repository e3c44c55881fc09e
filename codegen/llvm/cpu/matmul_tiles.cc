#include "codegen/llvm/cpu/matmul_tiles.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "codegen/llvm/cpu/transpose.h"
#include "codegen/llvm/cpu/x86.h"
#include "codegen/llvm/elementwise.h"
#include "ir/dtype.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicsX86.h"
#include "llvm/IR/Module.h"
#include "runtime/cpu/matmul/tiles.h"
#include "runtime/host/caches.h"
#include "runtime/host/thread_pool.h"
#include "tenuto/error.h"

namespace tenuto::codegen {
namespace {

using llvm::Value;
using runtime::DotArguments;
using runtime::MatmulTiles;
using runtime::Strip;
using runtime::TileArguments;
using runtime::TransposeArguments;
using Values = std::vector<Value*>;

constexpr int kAvx2Bytes = 32;

// Writes the functions that runtime/cpu/matmul/tiles.h describes.
class TileEmitter {
 public:
  // With `has_pairs`, the bits of an element of a or b are two bfloat16.
  TileEmitter(llvm::Module& module, ir::DType dtype, bool has_pairs, const Target& target)
      : module_(module),
        builder_(module.getContext()),
        has_fma_(target.features.fma),
        has_pairs_(has_pairs),
        element_(MemoryType(module.getContext(), dtype)),
        alignment_(ir::ByteSize(dtype)),
        lanes_(target.vector_bytes / ir::ByteSize(dtype)),
        vector_(llvm::FixedVectorType::get(element_, lanes_)) {}

  void EmitTile(const std::string& name, int rows, int vectors) {
    Begin(name);
    const auto addresses = [&](Value* base) {
      return TileAddresses(base, Integer(offsetof(TileArguments, c_row_stride)), rows, vectors);
    };
    Value* initial = Pointer(offsetof(TileArguments, initial));
    Values sums = ReplaceIf(builder_.CreateIsNotNull(initial), Zeros(rows * vectors), [&] {
      Values loaded = addresses(initial);
      for (Value*& value : loaded) value = LoadVector(value);
      return loaded;
    });
    const bool has_short_steps =
        rows == MatmulTiles::kMaxRows && vectors == 2 && lanes_ * alignment_.value() == kAvx2Bytes;
    sums = has_short_steps ? AddProductsUnrolled(sums, rows, vectors)
                           : AddProducts(sums, rows, vectors, 1);
    Finish(sums, Pointer(offsetof(TileArguments, addend)), Pointer(offsetof(TileArguments, c)),
           addresses);
  }

  void EmitTranspose(const std::string& name) {
    Begin(name);
    const StripReader strip = ReadStrip(lanes_);
    Value* to = Pointer(offsetof(TransposeArguments, to));
    Value* to_stride = Integer(offsetof(TransposeArguments, to_depth_stride));
    Value* last_square = builder_.CreateSub(strip.depth, Constant(lanes_));
    Loop({Constant(0)}, [&](Values& carried) {
      // The last square overlaps the one before it, so that no load runs past the end.
      Value* position = Min(carried[0], last_square);
      Value* target = builder_.CreatePtrAdd(to, builder_.CreateMul(position, to_stride));
      for (Value* vector : LoadSquare(strip, position, 0)) {
        builder_.CreateAlignedStore(vector, target, alignment_);
        target = builder_.CreatePtrAdd(target, to_stride);
      }
      carried[0] = builder_.CreateAdd(carried[0], Constant(lanes_));
      return builder_.CreateICmpSLT(carried[0], strip.depth);
    });
    builder_.CreateRetVoid();
  }

  void EmitDot(const std::string& name, int vectors) {
    Begin(name);
    const StripReader strip = ReadStrip(vectors * lanes_);
    Value* row = Pointer(offsetof(DotArguments, a));
    Value* depth_offsets = Pointer(offsetof(DotArguments, a_depth_offsets));
    enum : uint8_t { kPosition, kSums };
    Values state = Zeros(vectors);
    state.insert(state.begin(), Constant(0));
    state = Loop(state, [&](Values& carried) {
      std::vector<Values> squares(vectors);
      for (int i = 0; i < vectors; ++i)
        squares[i] = LoadSquare(strip, carried[kPosition], i * lanes_);
      for (int step = 0; step < lanes_; ++step) {
        Value* offset =
            Entry(depth_offsets, builder_.CreateAdd(carried[kPosition], Constant(step)));
        Value* a = LoadBroadcast(builder_.CreatePtrAdd(row, offset));
        for (int i = 0; i < vectors; ++i) {
          carried[kSums + i] = MulAdd(a, squares[i][step], carried[kSums + i]);
        }
      }
      carried[kPosition] = builder_.CreateAdd(carried[kPosition], Constant(lanes_));
      return builder_.CreateICmpSLT(carried[kPosition], strip.depth);
    });
    Finish({state.begin() + kSums, state.end()}, Pointer(offsetof(DotArguments, addend)),
           Pointer(offsetof(DotArguments, c)),
           [&](Value* base) { return TileAddresses(base, Constant(0), 1, vectors); });
  }

 private:
  struct StripReader {
    Value* data;
    Value* depth;
    Values column_offsets;
    Value* next_strip_offset;
  };

  StripReader ReadStrip(int columns) {
    static_assert(offsetof(TransposeArguments, b) == 0 && offsetof(DotArguments, b) == 0);
    Value* stride = Integer(offsetof(Strip, column_stride));
    Value* last_column = builder_.CreateSub(Integer(offsetof(Strip, columns)), Constant(1));
    Values offsets;
    for (int column = 0; column < columns; ++column) {
      offsets.push_back(Opaque(builder_.CreateMul(Min(Constant(column), last_column), stride)));
    }
    return {Pointer(offsetof(Strip, data)), Integer(offsetof(Strip, depth)), offsets,
            builder_.CreateMul(stride, Constant(columns))};
  }

  // One vector of columns for each of the next steps of depth.
  Values LoadSquare(const StripReader& strip, Value* position, int first_column) {
    Value* source = Opaque(builder_.CreateGEP(element_, strip.data, position));
    Value* ahead = Opaque(builder_.CreatePtrAdd(source, strip.next_strip_offset));
    Values square;
    for (int lane = 0; lane < lanes_; ++lane) {
      Value* offset = strip.column_offsets[first_column + lane];
      square.push_back(LoadVector(builder_.CreatePtrAdd(source, offset)));
      Prefetch(builder_.CreatePtrAdd(ahead, offset));
    }
    return Transposed(builder_, square);
  }

  // Adds the addend, if there is one, stores the sums and returns.
  void Finish(const Values& sums, Value* addend, Value* c,
              llvm::function_ref<Values(Value*)> addresses) {
    const Values totals = ReplaceIf(builder_.CreateIsNotNull(addend), sums, [&] {
      Values added = addresses(addend);
      for (size_t i = 0; i < sums.size(); ++i)
        added[i] = builder_.CreateFAdd(LoadVector(added[i]), sums[i]);
      return added;
    });
    const Values targets = addresses(c);
    for (size_t i = 0; i < totals.size(); ++i)
      builder_.CreateAlignedStore(totals[i], targets[i], alignment_);
    builder_.CreateRetVoid();
  }

  // With 16 registers a step is so short that counting and prefetching take a fifth of its
  // instructions. On a packed panel, several steps share those.
  Values AddProductsUnrolled(const Values& sums, int rows, int vectors) {
    constexpr int kSteps = 4;
    Value* can_unroll = builder_.CreateAnd(
        {builder_.CreateIsNull(
             builder_.CreateAnd(Integer(offsetof(TileArguments, depth)), kSteps - 1)),
         builder_.CreateICmpEQ(Integer(offsetof(TileArguments, b_depth_stride)),
                               PanelStride(vectors)),
         builder_.CreateICmpULE(Integer(offsetof(TileArguments, prefetch_stride)),
                                Constant(runtime::kCacheLine / kSteps))});
    const Values unrolled =
        ReplaceIf(can_unroll, sums, [&] { return AddProducts(sums, rows, vectors, kSteps); });
    return ReplaceIf(builder_.CreateNot(can_unroll), unrolled,
                     [&] { return AddProducts(unrolled, rows, vectors, 1); });
  }

  Value* PanelStride(int vectors) {
    return builder_.getInt64(vectors * lanes_ * alignment_.value());
  }

  // The inner loop, with the whole tile in registers. It takes `steps` of the depth at a time.
  Values AddProducts(Values sums, int rows, int vectors, int steps) {
    Values a_rows;
    for (int row = 0; row < rows; ++row) {
      Value* offset = Entry(Pointer(offsetof(TileArguments, a_row_offsets)), Constant(row));
      a_rows.push_back(Opaque(builder_.CreatePtrAdd(Pointer(offsetof(TileArguments, a)), offset)));
    }
    Value* depth_offsets = Pointer(offsetof(TileArguments, a_depth_offsets));
    Value* depth = Integer(offsetof(TileArguments, depth));
    Value* b_stride =
        steps > 1 ? PanelStride(vectors) : Integer(offsetof(TileArguments, b_depth_stride));
    Value* prefetch_stride =
        builder_.CreateMul(Integer(offsetof(TileArguments, prefetch_stride)), Constant(steps));

    enum : uint8_t { kStep, kB, kPrefetch, kSums };
    sums.insert(sums.begin(), {Constant(0), Pointer(offsetof(TileArguments, b)),
                               Pointer(offsetof(TileArguments, prefetch))});
    const Values results = Loop(sums, [&](Values& carried) {
      Prefetch(carried[kPrefetch]);
      for (int step = 0; step < steps; ++step) {
        Values b;
        for (Value* address : TileAddresses(carried[kB], Constant(0), 1, vectors)) {
          b.push_back(LoadVector(address));
        }
        Value* offset = Entry(depth_offsets, carried[kStep]);
        for (int row = 0; row < rows; ++row) {
          Value* a = LoadBroadcast(builder_.CreatePtrAdd(a_rows[row], offset));
          for (int i = 0; i < vectors; ++i) {
            Value*& sum = carried[kSums + (row * vectors) + i];
            sum = MulAdd(a, b[i], sum);
          }
        }
        carried[kB] = builder_.CreatePtrAdd(carried[kB], b_stride);
        carried[kStep] = builder_.CreateAdd(carried[kStep], Constant(1));
      }
      carried[kPrefetch] = builder_.CreatePtrAdd(carried[kPrefetch], prefetch_stride);
      return builder_.CreateICmpNE(carried[kStep], depth);
    });
    return {results.begin() + kSums, results.end()};
  }

  Values TileAddresses(Value* row_start, Value* stride, int rows, int vectors) {
    Values addresses;
    for (int row = 0; row < rows; ++row) {
      if (row > 0) row_start = builder_.CreatePtrAdd(row_start, stride);
      for (int i = 0; i < vectors; ++i) {
        addresses.push_back(builder_.CreateConstGEP1_64(vector_, row_start, i));
      }
    }
    return addresses;
  }

  // Runs `body` at least once. It updates the carried values, and returns whether to go on.
  Values Loop(const Values& initial, llvm::function_ref<Value*(Values&)> body) {
    llvm::BasicBlock* before = builder_.GetInsertBlock();
    llvm::BasicBlock* loop = NewBlock("loop");
    builder_.CreateBr(loop);
    builder_.SetInsertPoint(loop);
    const Values phis = Phis(initial, before);
    Values carried = phis;
    Value* again = body(carried);
    AddIncoming(phis, carried, loop);
    llvm::BasicBlock* after = NewBlock("after");
    builder_.CreateCondBr(again, loop, after);
    builder_.SetInsertPoint(after);
    return carried;
  }

  Values ReplaceIf(Value* condition, const Values& values, llvm::function_ref<Values()> replace) {
    llvm::BasicBlock* before = builder_.GetInsertBlock();
    llvm::BasicBlock* then = NewBlock("then");
    llvm::BasicBlock* after = NewBlock("after");
    builder_.CreateCondBr(condition, then, after);
    builder_.SetInsertPoint(then);
    const Values replacements = replace();
    then = builder_.GetInsertBlock();
    builder_.CreateBr(after);
    builder_.SetInsertPoint(after);
    Values phis = Phis(values, before);
    AddIncoming(phis, replacements, then);
    return phis;
  }

  Values Phis(const Values& values, llvm::BasicBlock* from) {
    Values phis;
    for (Value* value : values) phis.push_back(builder_.CreatePHI(value->getType(), 2));
    AddIncoming(phis, values, from);
    return phis;
  }

  static void AddIncoming(const Values& phis, const Values& values, llvm::BasicBlock* from) {
    for (size_t i = 0; i < phis.size(); ++i) {
      llvm::cast<llvm::PHINode>(phis[i])->addIncoming(values[i], from);
    }
  }

  void Begin(const std::string& name) {
    auto* type = llvm::FunctionType::get(builder_.getVoidTy(), {builder_.getPtrTy()}, false);
    function_ = llvm::Function::Create(type, llvm::Function::ExternalLinkage, name, module_);
    builder_.SetInsertPoint(NewBlock("entry"));
  }

  llvm::BasicBlock* NewBlock(const char* name) {
    return llvm::BasicBlock::Create(module_.getContext(), name, function_);
  }

  Value* Argument(llvm::Type* type, size_t offset) {
    return builder_.CreateLoad(
        type, builder_.CreatePtrAdd(function_->getArg(0), builder_.getInt64(offset)));
  }
  Value* Pointer(size_t offset) { return Argument(builder_.getPtrTy(), offset); }
  Value* Integer(size_t offset) { return Argument(builder_.getInt64Ty(), offset); }
  Value* Entry(Value* table, Value* index) {
    llvm::Type* word = builder_.getInt64Ty();
    return builder_.CreateLoad(word, builder_.CreateGEP(word, table, index));
  }
  Value* Constant(int value) { return builder_.getInt64(value); }
  Value* Min(Value* a, Value* b) {
    return builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, a, b);
  }
  Value* LoadVector(Value* address) {
    return builder_.CreateAlignedLoad(vector_, address, alignment_);
  }

  Value* LoadBroadcast(Value* address) {
    return builder_.CreateVectorSplat(lanes_, builder_.CreateLoad(element_, address));
  }
  Values Zeros(int count) { return Values(count, llvm::Constant::getNullValue(vector_)); }
  // Hides how a value was made. LLVM would otherwise chain each address onto the one before.
  Value* Opaque(Value* value) { return builder_.CreateFreeze(value); }

  Value* MulAdd(Value* a, Value* b, Value* sum) {
    if (has_pairs_) {
      function_->addFnAttr("target-features", "+avx512bf16");
      auto* halves = llvm::FixedVectorType::get(builder_.getBFloatTy(), 2 * lanes_);
      return builder_.CreateIntrinsic(
          llvm::Intrinsic::x86_avx512bf16_dpbf16ps_512,
          {sum, builder_.CreateBitCast(a, halves), builder_.CreateBitCast(b, halves)});
    }
    if (!has_fma_) return builder_.CreateFAdd(builder_.CreateFMul(a, b), sum);
    return builder_.CreateFMA(a, b, sum);
  }

  // Into the L2 cache, since the L1 cache is full of the present panel.
  void Prefetch(Value* address) {
    constexpr int kRead = 0, kLocality = 2, kData = 1;
    builder_.CreateIntrinsic(llvm::Intrinsic::prefetch, {builder_.getPtrTy()},
                             {address, builder_.getInt32(kRead), builder_.getInt32(kLocality),
                              builder_.getInt32(kData)});
  }

  llvm::Module& module_;
  llvm::IRBuilder<> builder_;
  const bool has_fma_, has_pairs_;
  llvm::Type* const element_;
  const llvm::Align alignment_;
  const int lanes_;
  llvm::Type* const vector_;
  llvm::Function* function_ = nullptr;
};

}  // namespace

runtime::RoutineCode GeneratePanelTiles(ir::DType dtype, const Target& target) {
  const bool has_pairs = dtype == kBFloat16 && target.features.bfloat16_dots;
  if (has_pairs) dtype = kFloat32;
  if (!ir::IsIn(dtype, ir::kWideFloats))
    throw Error("matmul: there are no tiles for " + std::string(ir::Name(dtype)));
  // The sums take three quarters of the registers, and the rest hold b and one element of a.
  const int vectors = target.vector_registers * 3 / 4 / static_cast<int>(MatmulTiles::kMaxRows);
  // Narrow vectors need two chains of sums to keep up with memory.
  const int dot_vectors = target.vector_bytes >= 64 ? 1 : 2;
  const int64_t lanes = target.vector_bytes / ir::ByteSize(dtype);
  runtime::RoutineCode code = {
      .images = {nullptr, nullptr},
      .parameters = {ir::ByteSize(dtype), lanes, lanes * vectors, lanes * dot_vectors}};

  // The two halves take about as long to compile.
  runtime::ParallelFor(2, runtime::NumThreads(), [&](int64_t half, int /*thread*/) {
    llvm::LLVMContext context;
    llvm::Module module("matmul_tiles", context);
    TileEmitter emitter(module, dtype, has_pairs, target);
    if (half == 0) {
      for (int rows = 1; rows <= MatmulTiles::kMaxRows; ++rows) {
        emitter.EmitTile(MatmulTiles::TileName(true, rows), rows, vectors);
        emitter.EmitTile(MatmulTiles::TileName(false, rows), rows, vectors / 2);
      }
    } else {
      emitter.EmitTranspose(MatmulTiles::kTransposeName);
      emitter.EmitDot(MatmulTiles::kDotName, dot_vectors);
    }
    code.images[half] = std::make_shared<runtime::CodeImage>(X86Image(module, target));
  });
  return code;
}

}  // namespace tenuto::codegen
