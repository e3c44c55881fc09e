#include "codegen/llvm/nvptx/gpu_stage.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "codegen/gpu/lanes.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/InlineAsm.h"
#include "symint/rewrite.h"

namespace tenuto::codegen {
namespace {

using llvm::AtomicRMWInst;

bool IsVector(const llvm::Value* value) {
  return value != nullptr && value->getType()->isVectorTy();
}

// The instruction for that update, if there is one.
std::optional<AtomicRMWInst::BinOp> AtomicOp(ir::OpKind combine, DType dtype) {
  if (ir::ByteSize(dtype) < 4) return std::nullopt;
  if (combine == aten::add) return ir::IsFloat(dtype) ? AtomicRMWInst::FAdd : AtomicRMWInst::Add;
  if (ir::IsFloat(dtype) || combine == aten::mul) return std::nullopt;
  return combine == aten::maximum ? AtomicRMWInst::Max : AtomicRMWInst::Min;
}

}  // namespace

GpuStage::GpuStage(KernelContext& context, const Threads& threads, const KernelVersion& version,
                   size_t stage)
    : StageEmitter(context, version.kernel.stages[stage]),
      threads_(threads),
      version_(version),
      number_(stage) {}

llvm::Value* GpuStage::Transfer(const MemoryAccess& access, const Expr& address,
                                llvm::Value* stored) {
  llvm::Type* element = MemoryType(builder_.getContext(), access.dtype);
  const Offsets& offsets = access.offsets;
  const int lanes = offsets.is_uniform() ? 1 : access.lanes;
  const bool is_masked = lanes > 1 && IsVector(access.live);
  // An address that looks contiguous is not, if each lane has loaded an index of its own for it.
  const auto count = static_cast<int>(lanes == 1 || is_masked || offsets.each != nullptr
                                          ? 1
                                          : AlignmentOf(address, access.dtype, lanes).elements);
  llvm::Type* piece_type = count == 1 ? element : llvm::FixedVectorType::get(element, count);
  const llvm::Align align(static_cast<uint64_t>(count) * ir::ByteSize(access.dtype));

  const auto offset_of = [&](int lane) {
    if (!offsets.pattern.empty())
      return builder_.CreateAdd(offsets.first, builder_.getInt64(offsets.pattern[lane]));
    if (offsets.each != nullptr) return builder_.CreateExtractElement(offsets.each, lane);
    if (lane == 0) return offsets.first;
    return builder_.CreateAdd(offsets.first,
                              builder_.CreateMul(offsets.stride, builder_.getInt64(lane)));
  };
  const auto move_piece = [&](int lane) -> State {
    llvm::Value* pointer = builder_.CreateGEP(element, access.buffer, offset_of(lane));
    if (stored == nullptr) return {builder_.CreateAlignedLoad(piece_type, pointer, align)};
    llvm::Value* piece = stored;
    if (count < lanes) {
      piece = count == 1 ? builder_.CreateExtractElement(stored, lane)
                         : builder_.CreateShuffleVector(stored,
                                                        llvm::createSequentialMask(lane, count, 0));
    }
    builder_.CreateAlignedStore(piece, pointer, align);
    return {};
  };
  const auto zeros = [&](llvm::Type* type) {
    return stored != nullptr ? State() : State{llvm::Constant::getNullValue(type)};
  };
  State nothing = zeros(lanes == 1 ? element : llvm::FixedVectorType::get(element, lanes));
  const auto move_all = [&] {
    State pieces;
    for (int lane = 0; lane < lanes; lane += count) {
      pieces.append(!is_masked
                        ? move_piece(lane)
                        : If(
                              builder_, builder_.CreateExtractElement(access.live, lane),
                              [&] { return move_piece(lane); }, [&] { return zeros(element); }));
    }
    return count == lanes ? pieces : Reassembled(builder_, Scalars(builder_, pieces), nothing);
  };
  const State moved = access.live == nullptr || is_masked ? move_all()
                                                          : If(builder_, Any(builder_, access.live),
                                                               move_all, [&] { return nothing; });
  return moved.empty() ? nullptr : moved[0];
}

// Neighbouring threads have neighbouring slots, which lie in different banks.
llvm::Value* GpuStage::Slot(const KeptElements& kept, const CachePlace& place) const {
  const Lanes slot = (place.iteration * threads_.block_size()) + threads_.thread();
  const Lanes byte = (place.slots * threads_.block_size() * kept.offset) +
                     (slot * (version_.lanes * ir::ByteSize(kept.dtype)));
  return builder_.CreateGEP(builder_.getInt8Ty(), threads_.Cache(), Small(byte).value());
}

// Global memory would be idle while this stage reads shared memory.
void GpuStage::FetchNextRow(const Value& load, const MemoryAccess& access,
                            const CachePlace& place) {
  const std::vector<Loop>& rows = version_.kernel.rows;
  const std::optional<Expr> step =
      rows.size() == 1 ? Coefficient(load.expr, rows[0].variable) : std::nullopt;
  if (!step || (!step->is_constant() && !step->is(symint::AtomKind::kInteger))) return;
  if (access.offsets.first == nullptr) return;
  const Lanes row_stride = step->is_constant() ? threads_.Number(step->constant())
                                               : place.slots.With(context_.sizes[step->id()]);
  const Lanes offset = place.slots.With(access.offsets.first) + (row_stride * place.rows_ahead);
  llvm::Value* pointer = builder_.CreateGEP(MemoryType(builder_.getContext(), access.dtype),
                                            access.buffer, offset.value());
  auto* type = llvm::FunctionType::get(builder_.getVoidTy(), {pointer->getType()}, false);
  builder_.CreateCall(llvm::InlineAsm::get(type, "prefetch.global.L2 [$0];", "l", true), {pointer});
}

llvm::Value* GpuStage::Read(const Value& load, const MemoryAccess& access) {
  const auto from_global = [&] { return Transfer(access, load.expr, nullptr); };
  const KeptElements* kept =
      load.predicate == kNone ? version_.Find(number_, load.source, load.expr) : nullptr;
  if (kept == nullptr || !cache_place)
    return FromMemory(context_.emitter, from_global(), access.dtype);

  const CachePlace& place = *cache_place;
  const llvm::Align align(std::min(version_.lanes * ir::ByteSize(kept->dtype), kWidestAccess));
  const Lanes has_slot = place.iteration < place.slots;
  const bool is_first = number_ == kept->first_stage;
  llvm::Type* type = nullptr;
  const auto load_and_keep = [&]() -> State {
    llvm::Value* value = from_global();
    type = value->getType();
    if (is_first) {
      When(builder_, has_slot.value(),
           [&] { builder_.CreateAlignedStore(value, Slot(*kept, place), align); });
    }
    return {value};
  };
  if (is_first && !kept->serves_all_rows)
    return FromMemory(context_.emitter, load_and_keep()[0], access.dtype);
  if (!is_first && number_ == kept->prefetching_stage) FetchNextRow(load, access, place);
  const Lanes is_missing = is_first ? ~has_slot | place.is_first_row : ~has_slot;
  const State value = If(builder_, is_missing.value(), load_and_keep, [&]() -> State {
    return {builder_.CreateAlignedLoad(type, Slot(*kept, place), align)};
  });
  return FromMemory(context_.emitter, value[0], access.dtype);
}

void GpuStage::Write(const Statement& statement, const MemoryAccess& access, llvm::Value* value) {
  if (!access.offsets.is_uniform()) value = Splat(builder_, access.lanes, value);
  value = ToMemory(context_.emitter, value, access.dtype);
  const KeptElements* kept = statement.op == Statement::Op::kStore
                                 ? version_.Find(number_, statement.buffer, statement.address)
                                 : nullptr;
  llvm::Value* goes_to_global = nullptr;
  if (kept != nullptr && cache_place) {
    const CachePlace& place = *cache_place;
    const Lanes has_slot = place.iteration < place.slots;
    const llvm::Align align(std::min(version_.lanes * ir::ByteSize(kept->dtype), kWidestAccess));
    When(builder_, has_slot.value(),
         [&] { builder_.CreateAlignedStore(value, Slot(*kept, place), align); });
    if (kept->replaces_store) goes_to_global = (~has_slot).value();
  }
  When(builder_, goes_to_global, [&] { Transfer(access, statement.address, value); });
}

// A kernel with an update has one lane.
void GpuStage::Update(const Statement& statement, const MemoryAccess& access, llvm::Value* value) {
  const Emitter& emitter = context_.emitter;
  const DType dtype = access.dtype;
  const auto combined = [&](llvm::Value* old) {
    return ToMemory(emitter, Combine(statement, FromMemory(emitter, old, dtype), value), dtype);
  };
  When(builder_, access.live, [&] {
    llvm::Type* element = MemoryType(builder_.getContext(), dtype);
    llvm::Value* pointer = builder_.CreateGEP(element, access.buffer, access.offsets.first);
    if (stage_.is_serial) {
      builder_.CreateStore(combined(builder_.CreateLoad(element, pointer)), pointer);
      return;
    }
    constexpr auto kRelaxed = llvm::AtomicOrdering::Monotonic;
    const llvm::SyncScope::ID scope = builder_.getContext().getOrInsertSyncScopeID("device");
    const llvm::Align align(ir::ByteSize(dtype));
    if (const std::optional<AtomicRMWInst::BinOp> op = AtomicOp(statement.combine, dtype)) {
      builder_.CreateAtomicRMW(*op, pointer, value, align, kRelaxed, scope);
      return;
    }
    llvm::Type* bits = builder_.getIntNTy(8 * ir::ByteSize(dtype));
    Repeat(builder_, {builder_.CreateLoad(bits, pointer)}, [&](State& old) {
      llvm::Value* next =
          builder_.CreateBitCast(combined(builder_.CreateBitCast(old[0], element)), bits);
      llvm::Value* swap =
          builder_.CreateAtomicCmpXchg(pointer, old[0], next, align, kRelaxed, kRelaxed, scope);
      old[0] = builder_.CreateExtractValue(swap, 0);
      return builder_.CreateNot(builder_.CreateExtractValue(swap, 1));
    });
  });
}

void GpuStage::EmitScanStep(Position& at, Lanes is_live, Lanes team, llvm::Value*& so_far) {
  const Statement& scan = stage_.statements[0];
  const auto combine = [&](llvm::Value* a, llvm::Value* b) { return Combine(scan, a, b); };
  const auto load = [&]() -> State {
    Position inside = at;
    EmitValues(inside);
    return {
        Convert(InLanes(scan.value, inside), stage_.values[scan.value].dtype, scan.accumulator)};
  };
  const State given =
      If(builder_, is_live.value(), load, [&] { return InitialAccumulators(at.lanes); });
  State results = Scalars(builder_, given);
  for (size_t i = 1; i < results.size(); ++i) results[i] = combine(results[i - 1], results[i]);

  // The total of the members that have met so far, and of those among them before this one.
  const State met = threads_.Butterfly(
      threads_.Number(1), team, {results.back(), InitialAccumulators(0)[0]}, 1,
      [&](State& own, const State& other, Lanes is_later) {
        own[1] = builder_.CreateSelect(is_later.value(), combine(other[0], own[1]), own[1]);
        own[0] = combine(own[0], other[0]);
      });
  llvm::Value* before = combine(so_far, met[1]);
  so_far = combine(so_far, met[0]);
  for (llvm::Value*& result : results) result = combine(before, result);
  at.may_store = is_live.value();
  Store(scan, Convert(Reassembled(builder_, results, given)[0], scan.accumulator, scan.dtype), at);
}

}  // namespace tenuto::codegen
