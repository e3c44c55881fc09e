// A kernel's function and its loops.

#include "codegen/llvm/kernel_compiler.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "codegen/llvm/kernel_body.h"
#include "codegen/llvm/kernel_control.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "runtime/matmul.h"

namespace tenuto::codegen {
namespace {

constexpr char kFunctionName[] = "kernel";
constexpr int kMaxLanes = 64;

// One register of the widest type, or two if that has eight bytes. So every kernel with a float
// has the same number of lanes, and a sum is added in the same order whatever is fused with it.
int ChooseLanes(const Kernel& kernel, runtime::Isa isa) {
  int widest = 1;
  bool has_inner_loops = false;
  for (const Stage& stage : kernel.stages) {
    has_inner_loops |= !stage.loops.empty();
    for (const Value& value : stage.values) {
      widest = std::max(widest, value.op == Value::Op::kInBounds
                                    ? 8
                                    : ir::ByteSize(ir::ComputeType(value.dtype)));
    }
  }
  const int lanes = runtime::VectorBytes(isa) / std::min(widest, 4);
  // Walking down columns, each step should take in several cache lines.
  return kernel.lanes_span_rows && has_inner_loops ? std::min(4 * lanes, kMaxLanes) : lanes;
}

class FunctionEmitter {
 public:
  FunctionEmitter(const AbstractKernel& abstract, llvm::Module& module, runtime::Isa isa)
      : kernel_(abstract.kernel),
        builder_(module.getContext()),
        context_{{builder_, isa}, ChooseLanes(kernel_, isa)},
        top_{IndexEmitter(builder_, context_.lanes)} {
    llvm::Type* pointer = builder_.getPtrTy();
    llvm::Function* function = llvm::Function::Create(
        llvm::FunctionType::get(builder_.getVoidTy(), {pointer, pointer}, false),
        llvm::Function::ExternalLinkage, kFunctionName, module);
    builder_.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", function));
    LoadArguments(abstract, function->getArg(0), function->getArg(1));
  }

  void Emit() {
    if (kernel_.rows.empty()) {
      EmitStages(top_);
    } else {
      EmitRows();
    }
    builder_.CreateRetVoid();
  }

 private:
  using Body = llvm::function_ref<void(Position&, State&)>;

  void LoadArguments(const AbstractKernel& abstract, llvm::Value* arguments, llvm::Value* part) {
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

    const size_t part_size =
        kernel_.is_epilogue ? sizeof(runtime::MatmulBlock) : sizeof(runtime::Task);
    for (size_t offset = 0; offset < part_size; offset += sizeof(int64_t)) {
      top_.index.Bind(PartField(offset), load(word, part, offset / sizeof(int64_t)));
    }
    if (kernel_.is_epilogue) {
      context_.product_block =
          load(pointer, part, offsetof(runtime::MatmulBlock, data) / sizeof(int64_t));
    }
  }

  llvm::Value* Word(int64_t value) { return builder_.getInt64(value); }
  llvm::Value* Min(llvm::Value* a, llvm::Value* b) {
    return builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, a, b);
  }

  // The rows are cut into items, a vector or a single row each, and a task takes an equal share.
  // Only its first item is located by division; after that the outer variables count like digits.
  void EmitRows() {
    const int64_t step = kernel_.lanes_span_rows ? context_.lanes : 1;
    const std::span<const Loop> outer = std::span(kernel_.rows).first(kernel_.rows.size() - 1);
    llvm::Value* last_extent = top_.index.Scalar(kernel_.rows.back().extent);
    llvm::Value* per_line =
        builder_.CreateUDiv(builder_.CreateAdd(last_extent, Word(step - 1)), Word(step));
    llvm::Value* items = builder_.CreateMul(per_line, top_.index.Scalar(TripCount(outer)));

    // The digits, then the first item in the line, then the items left.
    State start(outer.size() + 1, Word(0));
    if (!kernel_.is_epilogue) {
      const auto bound = [&](int next) {
        llvm::Value* task = top_.index.Scalar(PartField(offsetof(runtime::Task, index)) + next);
        return builder_.CreateUDiv(builder_.CreateMul(items, task),
                                   top_.index.Scalar(PartField(offsetof(runtime::Task, count))));
      };
      llvm::Value* rest = bound(0);
      items = builder_.CreateSub(bound(1), rest);
      for (size_t d = outer.size(); d > 0; --d) {
        llvm::Value* radix = d == outer.size() ? per_line : top_.index.Scalar(outer[d].extent);
        start[d] = builder_.CreateURem(rest, radix);
        rest = builder_.CreateUDiv(rest, radix);
      }
      start[0] = rest;
    }
    start.push_back(items);

    const auto line = [&](State& state) {
      llvm::Value *&first = state[outer.size()], *&left = state.back();
      Position at = top_;
      for (size_t d = 0; d < outer.size(); ++d) at.index.Bind(outer[d].variable, state[d]);
      llvm::Value* count = Min(left, builder_.CreateSub(per_line, first));
      EmitLine(at, builder_.CreateMul(first, Word(step)),
               Min(last_extent, builder_.CreateMul(builder_.CreateAdd(first, count), Word(step))));
      first = Word(0);
      left = builder_.CreateSub(left, count);
      llvm::Value* carry = builder_.getTrue();
      for (size_t d = outer.size(); d-- > 0;) {
        llvm::Value* next =
            builder_.CreateAdd(state[d], builder_.CreateZExt(carry, builder_.getInt64Ty()));
        carry = builder_.CreateICmpEQ(next, at.index.Scalar(outer[d].extent));
        state[d] = builder_.CreateSelect(carry, Word(0), next);
      }
      return builder_.CreateIsNotNull(left);
    };
    const auto lines = [&] {
      if (IsPointwise()) StageEmitter(context_, kernel_.stages[0], true).EmitValues(top_);
      Repeat(builder_, start, line);
      return State();
    };
    If(builder_, builder_.CreateIsNotNull(items), lines, [] { return State(); });
  }

  bool IsPointwise() const { return kernel_.stages.size() == 1 && kernel_.stages[0].loops.empty(); }

  // The rows from `begin` to `end` of the last row loop.
  void EmitLine(Position& at, llvm::Value* begin, llvm::Value* end) {
    if (IsPointwise()) StageEmitter(context_, kernel_.stages[0], true).EmitValues(at);
    EmitLoop(at, kernel_.rows.back().variable, begin, end, kernel_.lanes_span_rows, {},
             [&](Position& row, State&) { EmitStages(row); });
  }

  void EmitStages(Position& row) {
    for (const Stage& stage : kernel_.stages) {
      const bool has_own_lanes =
          !kernel_.lanes_span_rows && !stage.is_serial && !stage.loops.empty();
      StageEmitter emitter(context_, stage, row.has_lanes || has_own_lanes);
      Position at = row;
      State accumulators = emitter.InitialAccumulators();
      if (stage.loops.empty()) {
        emitter.EmitBody(at, accumulators);
      } else {
        llvm::Value* runs = builder_.getTrue();
        for (const Loop& loop : stage.loops) {
          runs = builder_.CreateAnd(builder_.CreateICmpSGT(at.index.Scalar(loop.extent), Word(0)),
                                    runs);
        }
        accumulators = If(
            builder_, runs,
            [&] { return EmitNest(emitter, stage.loops, has_own_lanes, at, accumulators); },
            [&] { return accumulators; });
      }
      emitter.Finish(at, accumulators);
    }
  }

  State EmitNest(StageEmitter& emitter, std::span<const Loop> loops, bool last_has_lanes,
                 Position at, const State& accumulators) {
    emitter.EmitValues(at);
    const bool is_last = loops.size() == 1;
    return EmitLoop(at, loops[0].variable, Word(0), at.index.Scalar(loops[0].extent),
                    is_last && last_has_lanes, accumulators, [&](Position& inside, State& state) {
                      if (is_last) return emitter.EmitBody(inside, state);
                      state = EmitNest(emitter, loops.subspan(1), last_has_lanes, inside, state);
                    });
  }

  // For begin < end.
  State EmitLoop(const Position& at, const Expr& variable, llvm::Value* begin, llvm::Value* end,
                 bool in_lanes, const State& initial, Body body) {
    const auto iteration = [&](llvm::Value* first, llvm::Value* live_lanes, State& state) {
      Position inside = at;
      if (in_lanes) {
        inside.index.BindLanes(variable, first);
        inside.has_lanes = true;
        if (live_lanes != nullptr) inside.tail = TailMask(live_lanes);
      } else {
        inside.index.Bind(variable, first);
      }
      body(inside, state);
    };
    const auto whole = [&](llvm::Value* first, State& state) { iteration(first, nullptr, state); };
    if (!in_lanes) return For(builder_, begin, end, 1, initial, whole);

    const int lanes = context_.lanes;
    // AVX-512 masks for next to nothing, and one copy of the body compiles in half the time.
    if (context_.emitter.isa == runtime::Isa::kAvx512) {
      return For(builder_, begin, end, lanes, initial, [&](llvm::Value* first, State& state) {
        iteration(first, Min(builder_.CreateSub(end, first), Word(lanes)), state);
      });
    }
    llvm::Value* rest = builder_.CreateAnd(builder_.CreateSub(end, begin), Word(lanes - 1));
    llvm::Value* tail = builder_.CreateSub(end, rest);
    const State before_tail = If(
        builder_, builder_.CreateICmpSLT(begin, tail),
        [&] { return For(builder_, begin, tail, lanes, initial, whole); }, [&] { return initial; });
    const auto last = [&] {
      State state = before_tail;
      iteration(tail, rest, state);
      return state;
    };
    return If(builder_, builder_.CreateIsNotNull(rest), last, [&] { return before_tail; });
  }

  // The first `count` lanes, of which there is at least one.
  llvm::Value* TailMask(llvm::Value* count) {
    const int lanes = context_.lanes;
    if (context_.emitter.isa == runtime::Isa::kAvx512) {
      llvm::Value* bits = builder_.CreateLShr(Word(-1), builder_.CreateSub(Word(64), count));
      return builder_.CreateBitCast(builder_.CreateTrunc(bits, builder_.getIntNTy(lanes)),
                                    llvm::FixedVectorType::get(builder_.getInt1Ty(), lanes));
    }
    const int bits = std::max(8, 8 * runtime::VectorBytes(context_.emitter.isa) / lanes);
    llvm::Value* limit =
        Splat(builder_, lanes, builder_.CreateTrunc(count, builder_.getIntNTy(bits)));
    return builder_.CreateICmpSLT(builder_.CreateStepVector(limit->getType()), limit);
  }

  const Kernel& kernel_;
  llvm::IRBuilder<> builder_;
  KernelContext context_;
  Position top_;
};

}  // namespace

std::shared_ptr<const CompiledKernel> CompileKernel(const AbstractKernel& kernel,
                                                    runtime::Isa isa) {
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  llvm::Module module(kFunctionName, context);
  FunctionEmitter(kernel, module, isa).Emit();
  std::shared_ptr<const LoadedCode> code = Load(module, isa);
  const auto function = reinterpret_cast<runtime::KernelFunction>(code->Find(kFunctionName));
  return std::make_shared<CompiledKernel>(function, std::move(code));
}

}  // namespace tenuto::codegen
