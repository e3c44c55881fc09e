#include "codegen/llvm/cpu/kernel_emitter.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "codegen/kernel/loop_transforms.h"
#include "codegen/llvm/control_flow.h"
#include "codegen/llvm/cpu/math_library.h"
#include "codegen/llvm/memory_access.h"
#include "codegen/llvm/stage_emitter.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "runtime/cpu/kernel_abi.h"
#include "symint/rewrite.h"

namespace tenuto::codegen {
namespace {

constexpr int kMaxLanes = 64;
// A body with more values is not unrolled. It already hides latency, and would be slow to compile.
constexpr size_t kMaxUnrolledValues = 48;

// One register of the widest type, or two if that has eight bytes. So every kernel with a float
// has the same number of lanes, and a sum is added in the same order whatever is fused with it.
int ChooseLanes(const Kernel& kernel, const Target& target) {
  int widest = kernel.role == Kernel::Role::kPrologue ? 4 : 1;  // as UnrollToVectors expects
  for (const Stage& stage : kernel.stages) {
    for (const Value& value : stage.values) {
      widest = std::max(widest, value.op == Value::Op::kInBounds
                                    ? 8
                                    : ir::ByteSize(ir::ComputeType(value.dtype)));
    }
  }
  return target.vector_bytes / std::min(widest, 4);
}

class FunctionEmitter {
 public:
  FunctionEmitter(const AbstractKernel& abstract, const Kernel& kernel, llvm::Module& module,
                  const Target& target)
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

    const auto field = [&](size_t offset) { return load(word, part, offset / sizeof(int64_t)); };
    if (kernel_.role == Kernel::Role::kAlone) {
      using runtime::Task;
      task_ = {field(offsetof(Task, begin)), field(offsetof(Task, end)),
               field(offsetof(Task, shares))};
      top_.index.Bind(Variable(Given::kThread), field(offsetof(Task, thread)));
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
    for (const auto& [given, offset] : kBlockFields)
      top_.index.Bind(Variable(given), field(offset));
    context_.given_block = load(pointer, part, offsetof(Block, data) / sizeof(int64_t));
  }

  llvm::Value* Word(int64_t value) { return builder_.getInt64(value); }
  llvm::Value* Min(llvm::Value* a, llvm::Value* b) {
    return builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, a, b);
  }

  // The rows are cut into items, a vector or a single row each, and a task takes an equal share.
  // Only its first item is located by division; after that the outer variables count like digits.
  void EmitRows() {
    const int64_t step = kernel_.lanes_span_rows ? StepWidth(kernel_.stages) : 1;
    const std::span<const Loop> outer = std::span(kernel_.rows).first(kernel_.rows.size() - 1);
    llvm::Value* last_extent = top_.index.Scalar(kernel_.rows.back().extent);
    llvm::Value* per_line =
        builder_.CreateUDiv(builder_.CreateAdd(last_extent, Word(step - 1)), Word(step));
    llvm::Value* items = builder_.CreateMul(per_line, top_.index.Scalar(TripCount(outer)));

    // The digits, then the first item in the line, then the items left.
    State start(outer.size() + 1, Word(0));
    if (kernel_.role == Kernel::Role::kAlone) {
      // In two parts, since the whole product could overflow.
      llvm::Value* shares = task_.shares;
      llvm::Value *each = builder_.CreateUDiv(items, shares),
                  *odd = builder_.CreateURem(items, shares);
      const auto bound = [&](llvm::Value* share) {
        return builder_.CreateAdd(builder_.CreateMul(each, share),
                                  builder_.CreateUDiv(builder_.CreateMul(odd, share), shares));
      };
      llvm::Value* rest = bound(task_.begin);
      items = builder_.CreateSub(bound(task_.end), rest);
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
      if (IsPointwise()) StageEmitter(context_, kernel_.stages[0]).EmitValues(top_);
      Repeat(builder_, start, line);
      return State();
    };
    If(builder_, builder_.CreateIsNotNull(items), lines, [] { return State(); });
  }

  bool IsPointwise() const { return kernel_.stages.size() == 1 && kernel_.stages[0].loops.empty(); }

  // The rows from `begin` to `end` of the last row loop.
  void EmitLine(Position& at, llvm::Value* begin, llvm::Value* end) {
    if (IsPointwise()) StageEmitter(context_, kernel_.stages[0]).EmitValues(at);
    const Expr& variable = kernel_.rows.back().variable;
    const auto body = [&](Position& row, State&) { EmitStages(row); };
    if (kernel_.lanes_span_rows) {
      EmitVectorLoop(at, variable, begin, end, StepWidth(kernel_.stages), nullptr, {}, body);
    } else {
      EmitScalarLoop(at, variable, begin, end, {}, body);
    }
  }

  void EmitStages(Position& row) {
    for (const Stage& stage : kernel_.stages) {
      const bool has_own_lanes =
          !kernel_.lanes_span_rows && !stage.is_serial && !stage.loops.empty();
      StageEmitter emitter(context_, stage);
      Position at = row;
      State accumulators = emitter.InitialAccumulators(has_own_lanes ? lanes_ : row.lanes);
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
            [&] {
              return EmitNest(stage, emitter, stage.loops,
                              has_own_lanes ? StepWidth({&stage, 1}) : 0, at, accumulators);
            },
            [&] { return accumulators; });
      }
      emitter.Finish(at, accumulators);
    }
  }

  // `width` is that of the last loop's steps, or 0 if it is scalar.
  State EmitNest(const Stage& stage, StageEmitter& emitter, std::span<const Loop> loops, int width,
                 Position at, const State& accumulators) {
    emitter.EmitValues(at);
    llvm::Value* extent = at.index.Scalar(loops[0].extent);
    const auto body = [&](Position& inside, State& state) {
      if (loops.size() == 1) {
        FetchNextRow(stage, inside);
        FetchWeightsAhead(stage, inside);
        return emitter.EmitBody(inside, state);
      }
      state = EmitNest(stage, emitter, loops.subspan(1), width, inside, state);
    };
    if (loops.size() > 1 || width == 0)
      return EmitScalarLoop(at, loops[0].variable, Word(0), extent, accumulators, body);
    if (kernel_.role == Kernel::Role::kPrologue && loops[0].extent == lanes_) {
      at.index.BindLanes(loops[0].variable, Word(0), at.lanes = lanes_);
      State state = accumulators;
      body(at, state);
      return state;
    }
    return EmitVectorLoop(at, loops[0].variable, Word(0), extent, width, &emitter, accumulators,
                          body);
  }

  // The processor's prefetcher rests while later stages go over a row that is already in the cache.
  // So the second pass over a row asks for what the first pass over the next row will load.
  void FetchNextRow(const Stage& stage, Position& at) {
    if (kernel_.lanes_span_rows || kernel_.rows.empty() || at.lanes == 0 || at.tail != nullptr)
      return;
    const Stage& first = kernel_.stages[0];
    const auto second = std::ranges::find_if(kernel_.stages, [&](const Stage& other) {
      return &other != &first &&
             std::ranges::equal(other.loops, first.loops, {}, &Loop::extent, &Loop::extent);
    });
    if (second == kernel_.stages.end() || &*second != &stage) return;
    for (const Value& value : first.values) {
      if (value.op != Value::Op::kLoad ||
          Coefficient(value.expr, stage.loops.back().variable) != Expr(1))
        continue;
      const Expr to_next_row = Coefficient(value.expr, kernel_.rows.back().variable).value_or(0);
      bool is_indirect = false;
      ForEachAtom(value.expr, [&](const Expr& atom) {
        is_indirect |= atom.is(symint::AtomKind::kIndex) && atom.id() >= kFirstIndirectId;
      });
      if (to_next_row == 0 || is_indirect) continue;
      const Offsets offsets = at.index.Evaluate(value.expr + to_next_row);
      if (offsets.first == nullptr) continue;
      EmitPrefetch(context_.emitter,
                   {context_.buffers[value.source], value.dtype, offsets, at.lanes});
    }
  }

  // A prologue's rows follow one another in memory, and the next ones must keep arriving while the
  // tiles run.
  void FetchWeightsAhead(const Stage& stage, Position& at) {
    constexpr int64_t kDistance = 4 << 10, kLineBytes = 64;
    if (kernel_.role != Kernel::Role::kPrologue || at.lanes == 0 || at.tail != nullptr) return;
    std::vector<const Value*> fetched;
    for (const Value& load : stage.values) {
      if (load.op != Value::Op::kLoad || !Contains(load.expr, stage.loops.back().variable))
        continue;
      const int64_t bytes = ir::ByteSize(load.dtype);
      const Expr first = Substitute(load.expr, {{stage.loops.back().variable, 0}});
      const bool is_covered = std::ranges::any_of(fetched, [&](const Value* other) {
        const Expr gap = first - Substitute(other->expr, {{stage.loops.back().variable, 0}});
        return other->source == load.source && gap.is_constant() &&
               std::abs(gap.constant()) * bytes < kLineBytes;
      });
      const Offsets offsets = at.index.Evaluate(load.expr + (kDistance / bytes));
      if (is_covered || offsets.first == nullptr) continue;
      fetched.push_back(&load);
      EmitPrefetch(context_.emitter,
                   {context_.buffers[load.source], load.dtype, offsets, at.lanes});
    }
  }

  // For begin < end.
  State EmitScalarLoop(const Position& at, const Expr& variable, llvm::Value* begin,
                       llvm::Value* end, const State& initial, Body body) {
    return For(builder_, begin, end, 1, initial, [&](llvm::Value* counter, State& state) {
      Position inside = at;
      inside.index.Bind(variable, counter);
      body(inside, state);
    });
  }

  // Whole steps of `width` lanes, then masked steps of one vector. Masking every step would save
  // a copy of the body, but some processors do not prefetch for masked loads.
  State EmitVectorLoop(const Position& at, const Expr& variable, llvm::Value* begin,
                       llvm::Value* end, int width, StageEmitter* reducer, const State& initial,
                       Body body) {
    const auto step = [&](llvm::Value* first, int lanes, llvm::Value* tail, State& state) {
      Position inside = at;
      inside.index.BindLanes(variable, first, lanes);
      inside.lanes = lanes;
      inside.tail = tail;
      body(inside, state);
    };
    llvm::Value* rest = builder_.CreateAnd(builder_.CreateSub(end, begin), Word(width - 1));
    llvm::Value* middle = builder_.CreateSub(end, rest);
    const auto whole_steps = [&] {
      const State wide =
          For(builder_, begin, middle, width,
              reducer != nullptr ? reducer->InitialAccumulators(width) : State(),
              [&](llvm::Value* first, State& state) { step(first, width, nullptr, state); });
      return reducer != nullptr ? reducer->Merge(wide, initial) : initial;
    };
    State so_far =
        If(builder_, builder_.CreateICmpSLT(begin, middle), whole_steps, [&] { return initial; });
    const auto masked_steps = [&] {
      return For(builder_, middle, end, lanes_, so_far, [&](llvm::Value* first, State& state) {
        step(first, lanes_, TailMask(Min(builder_.CreateSub(end, first), Word(lanes_))), state);
      });
    };
    return If(builder_, builder_.CreateIsNotNull(rest), masked_steps, [&] { return so_far; });
  }

  // The lanes of one unmasked iteration. Several vectors at once hide latency, and going down
  // columns they take in several cache lines. This width sets the order of a sum. So for a
  // reduction it must not depend on the loop's body, or fusion would change bits.
  int StepWidth(std::span<const Stage> stages) const {
    size_t values = 0;
    bool reduces = false, is_slow = false;
    for (const Stage& stage : stages) {
      values += stage.values.size();
      for (const Value& value : stage.values) {
        is_slow |= value.op == Value::Op::kCompute && value.kind.has(ir::kSlow);
      }
      for (const Statement& statement : stage.statements)
        reduces |= statement.op != Statement::Op::kStore;
    }
    const int most = context_.emitter.target.vector_registers / 8;
    const int vectors = reduces || (is_slow && values <= kMaxUnrolledValues) ? most : 1;
    return std::min(vectors * lanes_, kMaxLanes);
  }

  // The first `count` lanes, of which there is at least one.
  llvm::Value* TailMask(llvm::Value* count) {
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

  const Kernel& kernel_;
  llvm::IRBuilder<> builder_;
  int lanes_;
  KernelContext context_;
  Position top_;
  struct {
    llvm::Value *begin, *end, *shares;
  } task_ = {};  // see runtime::Task
};

}  // namespace

void EmitCpuKernel(const AbstractKernel& kernel, const Target& target, llvm::Module& module) {
  const bool is_prologue = kernel.kernel.role == Kernel::Role::kPrologue;
  const std::optional<Kernel> unrolled =
      is_prologue ? UnrollToVectors(kernel.kernel, target.vector_bytes / 4) : std::nullopt;
  FunctionEmitter(kernel, unrolled ? *unrolled : kernel.kernel, module, target).Emit();
}

}  // namespace tenuto::codegen
