#include "codegen/llvm/stage_emitter.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <span>
#include <vector>

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/MDBuilder.h"
#include "runtime/program.h"

namespace tenuto::codegen {
namespace {

using Op = Value::Op;

bool IsVector(const llvm::Value* value) { return value->getType()->isVectorTy(); }

int LanesOf(const llvm::Value* vector) {
  return static_cast<int>(llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements());
}

// Whether evenly spaced lanes are not negative, found in 32 bits. Null if they may lie far apart.
llvm::Value* InBoundsNearby(llvm::IRBuilder<>& builder, const Offsets& offsets, int lanes) {
  constexpr int64_t kFar = 1 << 30;
  const auto* stride = llvm::dyn_cast<llvm::ConstantInt>(offsets.stride);
  if (stride == nullptr || std::abs(stride->getSExtValue()) >= kFar / lanes) return nullptr;
  llvm::Value* first = builder.CreateBinaryIntrinsic(
      llvm::Intrinsic::smax, builder.getInt64(-kFar),
      builder.CreateBinaryIntrinsic(llvm::Intrinsic::smin, offsets.first, builder.getInt64(kFar)));
  llvm::SmallVector<llvm::Constant*> least;
  for (int lane = 0; lane < lanes; ++lane)
    least.push_back(
        llvm::ConstantInt::getSigned(builder.getInt32Ty(), -lane * stride->getSExtValue()));
  return builder.CreateICmpSGE(
      Splat(builder, lanes, builder.CreateTrunc(first, builder.getInt32Ty())),
      llvm::ConstantVector::get(least));
}

// A float maximum that carries NaN along is slow to depend on. It keeps any NaN apart instead.
bool KeepsNanApart(const Statement& statement) {
  return statement.op == Statement::Op::kReduce && ir::IsFloat(statement.accumulator) &&
         (statement.combine == aten::maximum || statement.combine == aten::minimum);
}

size_t AccumulatorCount(const Statement& statement) {
  if (KeepsNanApart(statement)) return 2;
  return statement.op == Statement::Op::kReduce || statement.op == Statement::Op::kScan ? 1 : 0;
}

ir::Bits Identity(ir::OpKind combine, DType dtype) {
  if (combine == aten::add || combine == aten::mul)
    return ir::FromInt(combine == aten::mul ? 1 : 0, dtype);
  const bool is_highest = combine == aten::minimum;
  if (ir::IsFloat(dtype)) {
    return ir::FromDouble(std::numeric_limits<double>::infinity() * (is_highest ? 1 : -1), dtype);
  }
  if (ir::IsUnsigned(dtype)) return ir::FromInt(is_highest ? -1 : 0, dtype);
  const ir::Bits lowest = ir::Bits{1} << ((8 * ir::ByteSize(dtype)) - 1);
  return is_highest ? lowest - 1 : lowest;
}

}  // namespace

StageEmitter::StageEmitter(KernelContext& context, const Stage& stage)
    : context_(context), builder_(context.emitter.builder), stage_(stage) {}

void StageEmitter::Provide(ValueId load, llvm::Value* bits, Position& at) {
  at.values.resize(stage_.values.size());
  at.moved_bits.resize(stage_.values.size());
  const DType dtype = stage_.values[load].dtype;
  if (dtype == kFloat16) at.moved_bits[load] = bits;
  llvm::Type* type = bits->getType()->getWithNewType(MemoryType(builder_.getContext(), dtype));
  at.values[load] = FromMemory(context_.emitter, builder_.CreateBitCast(bits, type), dtype);
}

void StageEmitter::EmitValues(Position& at) {
  at.values.resize(stage_.values.size());
  at.moved_bits.resize(stage_.values.size());
  const auto is_ready = [&](ValueId id) { return id == kNone || at.values[id] != nullptr; };
  for (ValueId id = 0; id < std::ssize(stage_.values); ++id) {
    const Value& value = stage_.values[id];
    if (is_ready(id)) continue;
    if (!std::ranges::all_of(value.operands, is_ready) || !is_ready(value.predicate) ||
        !at.index.IsBound(value.expr)) {
      at.index.Hoist(value.expr);
      continue;
    }
    llvm::Value* bits = at.moved_bits[id] =
        value.dtype == kFloat16 ? MovedBits(value, at) : nullptr;
    const bool is_loaded = bits != nullptr && value.op == Op::kLoad;
    at.values[id] = is_loaded ? FromMemory(context_.emitter, bits, kFloat16) : EmitValue(value, at);
    if (value.op == Op::kIndirect) at.index.Bind(Variable(kFirstIndirectId + id), at.values[id]);
  }
  for (const Statement& statement : stage_.statements) {
    if (!at.index.IsBound(statement.address)) at.index.Hoist(statement.address);
  }
}

llvm::Value* StageEmitter::EmitValue(const Value& value, Position& at) {
  switch (value.op) {
    case Op::kConstant:
      return Constant(value.bits, value.dtype);
    case Op::kScalar:
      return FromBits(context_.scalars[value.source], value.dtype);
    case Op::kLoad:
      return EmitLoadAs(value.dtype, value, at);
    case Op::kRowValue:
      return context_.row_registers.at(value.source);
    case Op::kCompute:
      return EmitCompute(value, at);
    case Op::kIndirect:
      return EmitIndirect(value, at);
    case Op::kSearch:
      return EmitSearch(value, at);
    default:
      break;
  }
  const Offsets offsets = at.index.Evaluate(value.expr);
  if (value.op == Op::kInBounds && offsets.each == nullptr && offsets.stride != nullptr) {
    if (llvm::Value* holds = InBoundsNearby(builder_, offsets, at.lanes)) return holds;
  }
  llvm::Value* index = offsets.is_uniform() ? offsets.first : offsets.AsVector(builder_, at.lanes);
  return value.op == Op::kIndex ? index : builder_.CreateIsNotNeg(index);
}

llvm::Value* StageEmitter::EmitLoadAs(DType dtype, const Value& value, Position& at) {
  const Offsets offsets = at.index.Evaluate(value.expr);
  return Read(value, {context_.Buffer(value.source), dtype, offsets, at.lanes,
                      Live(value.predicate, !offsets.is_uniform(), at), value.predicate != kNone});
}

// Null for a float16 that is computed.
llvm::Value* StageEmitter::MovedBits(const Value& value, Position& at) {
  if (value.op == Op::kLoad) return EmitLoadAs(kInt16, value, at);
  if (value.op == Op::kConstant) return Constant(value.bits, kInt16);
  if (value.op == Op::kScalar) return FromBits(context_.scalars[value.source], kInt16);
  if (value.kind == prim::reinterpret) {
    const ValueId operand = value.operands[0];
    return ToMemory(context_.emitter, at.values[operand], stage_.values[operand].dtype);
  }
  if (value.kind != aten::where) return nullptr;
  State parts = {at.values[value.operands[0]], at.moved_bits[value.operands[1]],
                 at.moved_bits[value.operands[2]]};
  if (parts[1] == nullptr || parts[2] == nullptr) return nullptr;
  if (std::ranges::any_of(parts, IsVector)) {
    for (llvm::Value*& part : parts) part = Splat(builder_, at.lanes, part);
  }
  return builder_.CreateSelect(parts[0], parts[1], parts[2]);
}

// The tail only matters where the lanes differ, since its first lane is always live.
llvm::Value* StageEmitter::Live(ValueId predicate, bool in_lanes, const Position& at) {
  llvm::Value* condition = predicate == kNone ? nullptr : at.values[predicate];
  in_lanes |= condition != nullptr && IsVector(condition);
  return Both(builder_, at.lanes, condition, in_lanes ? at.tail : nullptr);
}

llvm::Value* StageEmitter::EmitCompute(const Value& value, Position& at) {
  if (llvm::Value* bits =
          value.kind == prim::reinterpret ? at.moved_bits[value.operands[0]] : nullptr) {
    return FromMemory(context_.emitter, bits, value.dtype);
  }
  const bool in_lanes =
      std::ranges::any_of(value.operands, [&](ValueId id) { return IsVector(at.values[id]); });
  State operands;
  for (const ValueId id : value.operands)
    operands.push_back(in_lanes ? InLanes(id, at) : at.values[id]);
  if (value.fault != kNone) {
    ReportFault(value, builder_.CreateIsNull(at.values[value.operands[1]]), nullptr, at);
  }
  return EmitElementwise(context_.emitter, value.kind, stage_.values[value.operands.back()].dtype,
                         value.dtype, operands);
}

llvm::Value* StageEmitter::EmitIndirect(const Value& value, Position& at) {
  llvm::Value* given = at.values[value.operands[0]];
  llvm::Value* size = at.index.Scalar(value.expr);
  if (IsVector(given)) size = Splat(builder_, at.lanes, size);
  llvm::Value* index = given;
  if (value.bits != 0) {
    index =
        builder_.CreateSelect(builder_.CreateIsNeg(given), builder_.CreateAdd(given, size), given);
  }
  llvm::Value* is_bad = builder_.CreateICmpUGE(index, size);
  ReportFault(value, is_bad, given, at);
  return builder_.CreateSelect(is_bad, llvm::Constant::getNullValue(index->getType()), index);
}

// Every lane takes the same steps, each of which halves the places where its answer may be.
llvm::Value* StageEmitter::EmitSearch(const Value& value, Position& at) {
  const DType dtype = stage_.values[value.operands[0]].dtype;
  const auto compare = [&](ir::OpKind kind, llvm::Value* a, llvm::Value* b) {
    return EmitElementwise(context_.emitter, kind, dtype, kBool, {{a, b}});
  };
  const auto spread = [&](llvm::Value* x) {
    return at.lanes > 0 ? Splat(builder_, at.lanes, x) : x;
  };
  llvm::Value* sought = InLanes(value.operands[0], at);
  llvm::Value* is_nan = compare(aten::ne, sought, sought);
  llvm::Value* length = at.values[value.operands[1]];
  const Offsets row = at.index.Evaluate(value.expr);
  llvm::Value* start = at.lanes > 0 ? row.AsVector(builder_, at.lanes) : row.first;
  const auto halve = [&](State& state) {
    llvm::Value *&first = state[0], *&places = state[1];
    llvm::Value* half = builder_.CreateLShr(places, 1);
    llvm::Value* next = builder_.CreateAdd(first, spread(half));
    llvm::Value* probe = builder_.CreateSub(next, spread(builder_.getInt64(1)));
    const Offsets offsets = at.lanes > 0 ? Offsets{.each = probe} : Offsets{.first = probe};
    llvm::Value* found =
        Read(value, {context_.Buffer(value.source), dtype, offsets, at.lanes, at.tail});
    llvm::Value* is_before = compare(value.bits != 0 ? aten::le : aten::lt, found, sought);
    first = builder_.CreateSelect(builder_.CreateOr(is_before, is_nan), next, first);
    places = builder_.CreateSub(places, half);
    return builder_.CreateICmpSGT(places, builder_.getInt64(1));
  };
  const State whole = {start, builder_.CreateAdd(length, builder_.getInt64(1))};
  const State end = If(
      builder_, builder_.CreateIsNotNull(length), [&] { return Repeat(builder_, whole, halve); },
      [&] { return State(whole); });
  return builder_.CreateSub(end[0], start);
}

void StageEmitter::ReportFault(const Value& value, llvm::Value* is_bad, llvm::Value* index,
                               const Position& at) {
  is_bad = Both(builder_, at.lanes, is_bad, Live(value.predicate, IsVector(is_bad), at));
  const auto set = [&](size_t offset, llvm::Value* word) {
    llvm::Value* field =
        builder_.CreateConstGEP1_64(builder_.getInt8Ty(), context_.faults[value.fault], offset);
    builder_.CreateAlignedStore(word, field, llvm::Align(8))
        ->setAtomic(llvm::AtomicOrdering::Monotonic);
  };
  const auto report = [&] {
    set(offsetof(runtime::Fault, happened), builder_.getInt64(1));
    if (index != nullptr && IsVector(index)) {
      llvm::Value* bits = builder_.CreateBitCast(is_bad, builder_.getIntNTy(at.lanes));
      llvm::Value* lane =
          builder_.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, bits, builder_.getTrue());
      index =
          builder_.CreateExtractElement(index, builder_.CreateZExt(lane, builder_.getInt64Ty()));
    }
    if (index != nullptr) set(offsetof(runtime::Fault, index), index);
    return State();
  };
  If(
      builder_, Any(builder_, is_bad), report, [] { return State(); },
      llvm::MDBuilder(builder_.getContext()).createUnlikelyBranchWeights());
}

llvm::Value* StageEmitter::Constant(ir::Bits bits, DType dtype) {
  llvm::Type* type = RegisterType(builder_.getContext(), dtype);
  if (ir::IsFloat(dtype)) return llvm::ConstantFP::get(type, ir::ToDouble(bits, dtype));
  return llvm::ConstantInt::get(type, bits);
}

llvm::Value* StageEmitter::FromBits(llvm::Value* word, DType dtype) {
  llvm::Value* bits = builder_.CreateTrunc(word, builder_.getIntNTy(8 * ir::ByteSize(dtype)));
  return FromMemory(context_.emitter,
                    builder_.CreateBitCast(bits, MemoryType(builder_.getContext(), dtype)), dtype);
}

llvm::Value* StageEmitter::Convert(llvm::Value* value, DType from, DType to) {
  return from == to ? value : EmitElementwise(context_.emitter, aten::to, from, to, {&value, 1});
}

llvm::Value* StageEmitter::Combine(const Statement& statement, llvm::Value* a, llvm::Value* b) {
  if (KeepsNanApart(statement)) {
    const bool is_max = statement.combine == aten::maximum;
    return builder_.CreateSelect(
        is_max ? builder_.CreateFCmpOGT(b, a) : builder_.CreateFCmpOLT(b, a), b, a);
  }
  llvm::Value* const operands[] = {a, b};
  return EmitElementwise(context_.emitter, statement.combine, statement.accumulator,
                         statement.accumulator, operands);
}

// Combines the two halves until `lanes` are left, or for 0 a scalar.
llvm::Value* StageEmitter::Fold(llvm::Value* vector, int lanes, Combiner combine) {
  for (int half = LanesOf(vector) / 2; half >= std::max(lanes, 2); half /= 2) {
    vector =
        combine(builder_.CreateShuffleVector(vector, llvm::createSequentialMask(0, half, 0)),
                builder_.CreateShuffleVector(vector, llvm::createSequentialMask(half, half, 0)));
  }
  if (lanes > 0) return vector;
  return combine(builder_.CreateExtractElement(vector, uint64_t{0}),
                 builder_.CreateExtractElement(vector, 1));
}

llvm::Value* StageEmitter::InLanes(ValueId id, const Position& at) {
  if (at.lanes == 0 || IsVector(at.values[id])) return at.values[id];
  // A lone float16 is loaded into part of a register, and so waits for whatever was there before.
  // Spreading its bits first does not.
  const Value& value = stage_.values[id];
  const bool is_widened = value.kind == aten::to && value.dtype == kFloat32;
  llvm::Value* bits = at.moved_bits[is_widened ? value.operands[0] : id];
  if (bits != nullptr && context_.emitter.target.features.float16_casts)
    return FromMemory(context_.emitter, Splat(builder_, at.lanes, bits), kFloat16);
  return Splat(builder_, at.lanes, at.values[id]);
}

State StageEmitter::InitialAccumulators(int lanes) {
  State accumulators;
  for (const Statement& statement : stage_.statements) {
    if (AccumulatorCount(statement) == 0) continue;
    llvm::Value* identity =
        Constant(Identity(statement.combine, statement.accumulator), statement.accumulator);
    accumulators.append(AccumulatorCount(statement),
                        lanes > 0 ? Splat(builder_, lanes, identity) : identity);
  }
  return accumulators;
}

State StageEmitter::MapAccumulators(llvm::function_ref<llvm::Value*(size_t, Combiner)> map) {
  State mapped;
  for (const Statement& statement : stage_.statements) {
    if (AccumulatorCount(statement) == 0) continue;
    mapped.push_back(map(mapped.size(),
                         [&](llvm::Value* a, llvm::Value* b) { return Combine(statement, a, b); }));
    if (!KeepsNanApart(statement)) continue;
    mapped.push_back(map(mapped.size(), [&](llvm::Value* a, llvm::Value* b) {
      return builder_.CreateSelect(builder_.CreateFCmpUNO(b, b), b, a);
    }));
  }
  return mapped;
}

State StageEmitter::Merge(const State& wide, const State& narrow) {
  return MapAccumulators([&](size_t i, Combiner combine) {
    return combine(narrow[i], Fold(wide[i], LanesOf(narrow[i]), combine));
  });
}

State StageEmitter::Combined(const State& a, const State& b) {
  return MapAccumulators([&](size_t i, Combiner combine) { return combine(a[i], b[i]); });
}

State StageEmitter::Folded(const State& accumulators) {
  return MapAccumulators([&](size_t i, Combiner combine) {
    return IsVector(accumulators[i]) ? Fold(accumulators[i], 0, combine) : accumulators[i];
  });
}

void StageEmitter::Accumulate(const Statement& statement, Position& at,
                              std::span<llvm::Value*> accumulator) {
  llvm::Value* value = InLanes(statement.value, at);
  value = Convert(value, stage_.values[statement.value].dtype, statement.accumulator);
  const auto update = [&](llvm::Value*& total, llvm::Value* next) {
    total = at.tail != nullptr ? builder_.CreateSelect(at.tail, next, total) : next;
  };
  if (statement.factor != kNone) {
    llvm::Value* const terms[] = {accumulator[0], value, InLanes(statement.factor, at)};
    return update(accumulator[0],
                  EmitElementwise(context_.emitter, aten::add, statement.accumulator,
                                  statement.accumulator, terms));
  }
  update(accumulator[0], Combine(statement, accumulator[0], value));
  if (!KeepsNanApart(statement)) return;
  llvm::Value* is_nan = Both(builder_, at.lanes, builder_.CreateFCmpUNO(value, value), at.tail);
  accumulator[1] = builder_.CreateSelect(is_nan, value, accumulator[1]);
}

void StageEmitter::Store(const Statement& statement, llvm::Value* value, Position& at) {
  if (statement.row_register != kNone) context_.row_registers[statement.row_register] = value;
  if (statement.buffer == kNone) return;
  Offsets offsets = at.index.Evaluate(statement.address);
  if (offsets.is_uniform() && at.lanes > 0) offsets.stride = builder_.getInt64(0);
  MemoryAccess access = {
      context_.Buffer(statement.buffer), statement.dtype, offsets, at.lanes,
      Both(builder_, at.lanes, Live(statement.predicate, at.lanes > 0, at), at.may_store)};
  if (statement.op == Statement::Op::kUpdate) {
    return Update(statement, access, InLanes(statement.value, at));
  }
  if (statement.op == Statement::Op::kStore && at.moved_bits[statement.value] != nullptr) {
    access.dtype = kInt16;
    value = at.moved_bits[statement.value];
  }
  Write(statement, access, value);
}

llvm::Value* StageEmitter::Read(const Value& /*load*/, const MemoryAccess& access) {
  return EmitLoad(context_.emitter, access);
}

void StageEmitter::Write(const Statement& /*statement*/, const MemoryAccess& access,
                         llvm::Value* value) {
  EmitStore(context_.emitter, access, value);
}

void StageEmitter::Update(const Statement& statement, const MemoryAccess& access,
                          llvm::Value* value) {
  // One branch serves both the load and the store.
  MemoryAccess inside = access;
  const bool branches = access.live != nullptr && !IsVector(access.live);
  if (branches) inside.live = nullptr;
  const auto update = [&] {
    Write(statement, inside, Combine(statement, EmitLoad(context_.emitter, inside), value));
    return State();
  };
  branches ? If(builder_, access.live, update, [] { return State(); }) : update();
}

// Takes the first statements, if between them they store to every element that the lanes step over.
size_t StageEmitter::StoreInterleaved(std::span<const Statement> statements, Position& at) {
  const Statement& first = statements[0];
  if (at.lanes == 0 || at.tail != nullptr || first.buffer == kNone) return 0;
  const bool moves_bits = at.moved_bits[first.value] != nullptr;
  const std::vector<llvm::Value*>& sources = moves_bits ? at.moved_bits : at.values;
  State values;
  for (const Statement& next : statements) {
    if (next.op != Statement::Op::kStore || next.buffer != first.buffer ||
        next.predicate != kNone || next.row_register != kNone ||
        next.address != first.address + std::ssize(values) || sources[next.value] == nullptr) {
      break;
    }
    values.push_back(sources[next.value]);
  }
  if (values.size() < 2) return 0;
  const Offsets offsets = at.index.Evaluate(first.address);
  if (offsets.stride != builder_.getInt64(values.size())) return 0;
  EmitInterleavedStore(
      context_.emitter,
      {context_.Buffer(first.buffer), moves_bits ? kInt16 : first.dtype, offsets, at.lanes},
      values);
  return values.size();
}

void StageEmitter::EmitBody(Position& at, State& accumulators) {
  EmitValues(at);
  std::span<llvm::Value*> rest(accumulators);
  for (size_t i = 0; i < stage_.statements.size(); ++i) {
    if (const size_t taken = StoreInterleaved(std::span(stage_.statements).subspan(i), at)) {
      i += taken - 1;
      continue;
    }
    const Statement& statement = stage_.statements[i];
    const size_t count = AccumulatorCount(statement);
    if (count == 0) {
      Store(statement, at.values[statement.value], at);
      continue;
    }
    Accumulate(statement, at, rest);
    if (statement.op == Statement::Op::kScan) {
      Store(statement, Convert(rest[0], statement.accumulator, statement.dtype), at);
    }
    rest = rest.subspan(count);
  }
}

void StageEmitter::Finish(Position& at, const State& accumulators) {
  std::span<llvm::Value* const> rest(accumulators);
  for (const Statement& statement : stage_.statements) {
    if (statement.op == Statement::Op::kReduce) {
      const bool joins_lanes = IsVector(rest[0]) && at.lanes == 0;
      const auto combine = [&](llvm::Value* a, llvm::Value* b) { return Combine(statement, a, b); };
      llvm::Value* result = joins_lanes ? Fold(rest[0], 0, combine) : rest[0];
      if (KeepsNanApart(statement)) {
        llvm::Value* met_nan = builder_.CreateFCmpUNO(rest[1], rest[1]);
        result = builder_.CreateSelect(joins_lanes ? Any(builder_, met_nan) : met_nan,
                                       llvm::ConstantFP::getNaN(result->getType()), result);
      }
      Store(statement, Convert(result, statement.accumulator, statement.dtype), at);
    }
    rest = rest.subspan(AccumulatorCount(statement));
  }
}

}  // namespace tenuto::codegen
