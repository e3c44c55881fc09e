#include "codegen/llvm/cpu/attention_rows.h"

#include <cstddef>
#include <limits>
#include <memory>

#include "codegen/llvm/casts.h"
#include "codegen/llvm/control_flow.h"
#include "codegen/llvm/cpu/routine_function.h"
#include "codegen/llvm/cpu/x86.h"
#include "codegen/llvm/math.h"
#include "codegen/llvm/memory_access.h"
#include "llvm/Analysis/VectorUtils.h"
#include "runtime/cpu/attention/row_functions.h"

namespace tenuto::codegen {
namespace {

using llvm::Value;
using runtime::Routine;

class RowFunction : protected RoutineFunction {
 protected:
  RowFunction(llvm::Module& module, ir::DType wide, const Target& target)
      : RoutineFunction(module, runtime::kRowFunctionName, target),
        wide_(wide),
        lanes_(target.vector_bytes / ir::ByteSize(wide)) {}

  // Runs `body` on each whole vector below `count`, and then on what is left with its live lanes.
  State OverRow(Value* count, const State& initial,
                llvm::function_ref<void(Value*, Value*, State&)> body) {
    Value* whole = builder_.CreateAnd(count, Word(-lanes_));
    const auto whole_steps = [&] {
      return For(builder_, Word(0), whole, lanes_, initial,
                 [&](Value* first, State& state) { body(first, nullptr, state); });
    };
    State so_far =
        If(builder_, builder_.CreateIsNotNull(whole), whole_steps, [&] { return initial; });
    const auto last_step = [&] {
      State state = so_far;
      body(whole, LanesBelow(builder_.CreateSub(count, whole), lanes_), state);
      return state;
    };
    return If(builder_, builder_.CreateICmpNE(whole, count), last_step, [&] { return so_far; });
  }

  MemoryAccess Contiguous(Value* row, Value* first, Value* live = nullptr) {
    return {row, wide_, {.first = first, .stride = Word(1)}, lanes_, live};
  }

  // `stride` counts elements.
  Lanes LoadStrided(Value* row, ir::DType dtype, Value* first, Value* stride, Value* live) {
    return {emitter_,
            EmitLoad(emitter_, {row,
                                dtype,
                                {.first = builder_.CreateMul(first, stride), .stride = stride},
                                lanes_,
                                live})};
  }

  Value* InElements(Value* bytes, ir::DType dtype) {
    return builder_.CreateExactSDiv(bytes, Word(ir::ByteSize(dtype)));
  }

  const ir::DType wide_;
  const int lanes_;
};

class Widen : RowFunction {
 public:
  Widen(llvm::Module& module, const Target& target) : RowFunction(module, kFloat32, target) {}

  void Emit(ir::DType dtype) {
    using Arguments = runtime::WidenArguments;
    Value *from = Pointer(offsetof(Arguments, from)), *to = Pointer(offsetof(Arguments, to));
    Value *columns = Integer(offsetof(Arguments, columns)),
          *row_stride = Integer(offsetof(Arguments, row_stride));
    const auto copy = [&](Value* stride) {
      return For(builder_, Word(0), Integer(offsetof(Arguments, rows)), 1, {},
                 [&](Value* row, State&) {
                   Value* source = Step(from, row, row_stride);
                   Value* target = Step(to, row, builder_.CreateMul(columns, Word(sizeof(float))));
                   constexpr int64_t kRowsAhead = 16;
                   Value* ahead = Step(source, Word(kRowsAhead), row_stride);
                   OverRow(columns, {}, [&](Value* first, Value* live, State&) {
                     EmitPrefetch(emitter_, {ahead, dtype, {.first = first}, /*lanes=*/1});
                     EmitStore(emitter_, Contiguous(target, first, live),
                               LoadStrided(source, dtype, first, stride, live).value());
                   });
                 });
    };
    Value* stride = InElements(Integer(offsetof(Arguments, column_stride)), dtype);
    If(
        builder_, builder_.CreateICmpEQ(stride, Word(1)), [&] { return copy(Word(1)); },
        [&] { return copy(stride); });
    builder_.CreateRetVoid();
  }
};

class Softmax : RowFunction {
 public:
  Softmax(llvm::Module& module, const Routine& routine, const Target& target)
      : RowFunction(module, routine.dtype, target),
        routine_(routine),
        element_(MemoryType(module.getContext(), routine.dtype)) {}

  // All the rows find their largest scores first, so that no row waits for its own.
  void Emit() {
    Value* scale =
        builder_.CreateFPCast(Field(builder_.getDoubleTy(), offsetof(Arguments, scale)), element_);
    scale_ = builder_.CreateVectorSplat(lanes_, scale);
    Value* rows = Integer(offsetof(Arguments, rows));
    constexpr int64_t kRowsAtOnce = 4;
    For(builder_, Word(0), rows, kRowsAtOnce, {}, [&](Value* first, State&) {
      Value* end = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, rows,
                                                  builder_.CreateAdd(first, Word(kRowsAtOnce)));
      For(builder_, first, end, 1, {}, [&](Value* row, State&) { FindLargest(row); });
      For(builder_, first, end, 1, {}, [&](Value* row, State&) { Exponentiate(row); });
    });
    builder_.CreateRetVoid();
  }

 private:
  using Arguments = runtime::SoftmaxArguments;
  static constexpr double kHidden = -std::numeric_limits<double>::infinity();

  Value* Entry(size_t table, llvm::Type* type, Value* row) {
    return builder_.CreateGEP(type, Pointer(table), row);
  }
  Value* WordFor(size_t table, Value* row) {
    return builder_.CreateLoad(builder_.getInt64Ty(), Entry(table, builder_.getInt64Ty(), row));
  }
  Value* Scores(Value* row) {
    return Step(Pointer(offsetof(Arguments, scores)), row,
                Integer(offsetof(Arguments, row_stride)));
  }
  Lanes LargestOf(Value* row) {
    return {emitter_, builder_.CreateVectorSplat(
                          lanes_, builder_.CreateLoad(element_, Entry(offsetof(Arguments, largest),
                                                                      element_, row)))};
  }

  void StoreFolded(size_t table, Value* row, Lanes vector, Lanes (*combine)(Lanes, Lanes)) {
    for (int half = lanes_ / 2; half >= 1; half /= 2) {
      const auto part = [&](int first) {
        return vector.With(builder_.CreateShuffleVector(
            vector.value(), llvm::createSequentialMask(first, half, 0)));
      };
      vector = combine(part(0), part(half));
    }
    builder_.CreateStore(builder_.CreateExtractElement(vector.value(), uint64_t{0}),
                         Entry(table, element_, row));
  }

  // It may pass over a NaN, which then spoils the sum by itself.
  static Lanes Larger(Lanes a, Lanes b) { return Select(b > a, b, a); }

  void FindLargest(Value* row) {
    Value* scores = Scores(row);
    const bool has_mask = routine_.kind == Routine::Kind::kMaskedSoftmax;
    const ir::DType mask_dtype = routine_.mask_dtype;
    Value* mask = builder_.CreatePtrAdd(
        Pointer(offsetof(Arguments, mask)),
        has_mask ? WordFor(offsetof(Arguments, mask_row_offsets), row) : Word(0));
    Value* mask_stride = InElements(Integer(offsetof(Arguments, mask_column_stride)), mask_dtype);
    const auto step = [&](Value* first, Value* live, State& largest) {
      Lanes x =
          Lanes(emitter_, EmitLoad(emitter_, Contiguous(scores, first))) * Lanes(emitter_, scale_);
      if (has_mask) {
        const Lanes given = LoadStrided(mask, mask_dtype, first, mask_stride, live);
        x = mask_dtype == kBool ? Select(given, x, x.Splat(kHidden))
                                : x + Cast(given, mask_dtype, wide_);
      }
      if (live != nullptr) x = Select(x.With(live), x, x.Splat(kHidden));
      EmitStore(emitter_, Contiguous(scores, first), x.value());
      largest[0] = Larger(x.With(largest[0]), x).value();
    };
    const State largest =
        OverRow(WordFor(offsetof(Arguments, visible_columns), row), {LargestOf(row).value()}, step);
    StoreFolded(offsetof(Arguments, largest), row, {emitter_, largest[0]}, Larger);
  }

  void Exponentiate(Value* row) {
    Value *scores = Scores(row), *columns = Integer(offsetof(Arguments, columns));
    const Lanes largest = LargestOf(row);
    Value* zero = largest.Splat(0).value();
    Value* visible = WordFor(offsetof(Arguments, visible_columns), row);
    Value* end = builder_.CreateAnd(builder_.CreateAdd(visible, Word(lanes_ - 1)), Word(-lanes_));
    const auto exponentiate = [&] {
      return For(builder_, Word(0), end, lanes_, {zero}, [&](Value* first, State& sum) {
        const Lanes weights =
            Exp(largest.With(EmitLoad(emitter_, Contiguous(scores, first))) - largest);
        EmitStore(emitter_, Contiguous(scores, first), weights.value());
        sum[0] = (weights.With(sum[0]) + weights).value();
      });
    };
    const State sum =
        If(builder_, builder_.CreateIsNotNull(end), exponentiate, [&] { return State{zero}; });
    StoreFolded(offsetof(Arguments, sums), row, {emitter_, sum[0]},
                [](Lanes a, Lanes b) { return a + b; });
    const auto clear = [&] {
      return For(builder_, end, columns, lanes_, {}, [&](Value* first, State&) {
        EmitStore(emitter_, Contiguous(scores, first), zero);
      });
    };
    If(builder_, builder_.CreateICmpSLT(end, columns), clear, [] { return State(); });
  }

  const Routine routine_;
  llvm::Type* const element_;
  Value* scale_ = nullptr;
};

}  // namespace

runtime::RoutineCode GenerateAttentionRows(const Routine& routine, const Target& target) {
  llvm::LLVMContext context;
  llvm::Module module("attention_rows", context);
  if (routine.kind == Routine::Kind::kWiden) {
    Widen(module, target).Emit(routine.dtype);
  } else {
    Softmax(module, routine, target).Emit();
  }
  return {.images = {std::make_shared<runtime::CodeImage>(X86Image(module, target))}};
}

}  // namespace tenuto::codegen
