#include "codegen/llvm/memory_access.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <utility>

#include "codegen/llvm/control_flow.h"
#include "llvm/IR/IntrinsicsX86.h"
#include "runtime/host/caches.h"

namespace tenuto::codegen {
namespace {

using llvm::Value;

// Up to this stride, loading the gaps too is faster than gathering.
constexpr int64_t kMaxDenseStride = 4;
constexpr int kMaxInsertedLanes = 16;

// One load, or with `stored` one store, of elements as they lie in memory.
class Transfer {
 public:
  Transfer(const Emitter& emitter, const MemoryAccess& access, Value* stored)
      : builder_(emitter.builder),
        features_(emitter.target.features),
        access_(access),
        offsets_(access.offsets),
        stored_(stored),
        element_(MemoryType(builder_.getContext(), access.dtype)),
        vector_(llvm::FixedVectorType::get(element_, std::max(access.lanes, 1))),
        align_(ir::ByteSize(access.dtype)) {}

  State Emit() {
    Value* live = access_.live;
    if (live == nullptr || live == builder_.getTrue()) return Unconditional();
    if (live->getType()->isVectorTy()) mask_ = live;
    if (mask_ != nullptr && !offsets_.is_uniform()) return Unconditional();
    const auto nothing = [&] {
      return Result(llvm::Constant::getNullValue(offsets_.is_uniform() ? element_ : vector_));
    };
    if (live == builder_.getFalse()) return nothing();
    return If(builder_, Any(builder_, live), [&] { return Unconditional(); }, nothing);
  }

 private:
  State Result(Value* loaded) const { return stored_ != nullptr ? State() : State{loaded}; }
  Value* Pointer(Value* offset) const {
    return builder_.CreateGEP(element_, access_.buffer, offset);
  }

  State Plain(llvm::Type* type, Value* pointer) const {
    if (stored_ == nullptr) return {builder_.CreateAlignedLoad(type, pointer, align_)};
    builder_.CreateAlignedStore(stored_, pointer, align_);
    return {};
  }

  State Unconditional() {
    if (offsets_.is_uniform()) return Plain(element_, Pointer(offsets_.first));
    if (!offsets_.pattern.empty() && stored_ == nullptr && mask_ == nullptr) return Patterned();
    if (offsets_.each != nullptr) return MayLieNearby() ? NearbyOrScattered() : Scattered();
    if (auto* stride = llvm::dyn_cast<llvm::ConstantInt>(offsets_.stride)) {
      if (stride->isOne()) return Contiguous();
      const bool is_dense =
          std::abs(stride->getSExtValue()) <= kMaxDenseStride && !stride->isZero();
      return is_dense && stored_ == nullptr && (mask_ == nullptr || features_.mask_registers)
                 ? Dense(stride->getSExtValue())
                 : Scattered();
    }
    // A stride that only the launch knows is usually 1, 0 in a broadcast, or 2 in a slice.
    const auto stride_is = [&](int n) {
      return builder_.CreateICmpEQ(offsets_.stride, builder_.getInt64(n));
    };
    return If(
        builder_, stride_is(1), [&] { return Contiguous(); },
        [&] {
          if (stored_ != nullptr) return LaneByLane();
          Value* repeats = stride_is(0);
          if (mask_ != nullptr) repeats = builder_.CreateAnd(repeats, Any(builder_, mask_));
          const auto repeated = [&]() -> State {
            return {Splat(builder_, access_.lanes, Plain(element_, Pointer(offsets_.first))[0])};
          };
          const auto scattered = [&] { return Scattered(); };
          return If(builder_, repeats, repeated, [&] {
            if (mask_ != nullptr) return scattered();
            return If(builder_, stride_is(2), [&] { return Dense(2); }, scattered);
          });
        });
  }

  State Contiguous() {
    Value* pointer = Pointer(offsets_.first);
    if (mask_ == nullptr) return Plain(vector_, pointer);
    const int least = features_.least_masked_bytes;
    if (least > 0 && ir::ByteSize(access_.dtype) >= least) {
      if (stored_ != nullptr)
        return Result(builder_.CreateMaskedStore(stored_, pointer, align_, mask_));
      return {MaskedLoad(pointer, mask_)};
    }
    return If(
        builder_, builder_.CreateAndReduce(mask_), [&] { return Plain(vector_, pointer); },
        [&] { return LaneByLane(); });
  }

  // Loads everything from the lowest element to the highest, and picks the lanes from that.
  State Dense(int64_t stride) {
    const int lanes = access_.lanes;
    const int64_t lowest = std::min<int64_t>(stride * (lanes - 1), 0);
    const int64_t last_part = (std::abs(stride) - 1) * (lanes - 1);  // overlaps, to stay in bounds
    Value* result = llvm::PoisonValue::get(vector_);
    for (int64_t part = 0; part < last_part + lanes; part += lanes) {
      const int64_t start = lowest + std::min(part, last_part);
      llvm::SmallVector<int, 64> picks, takers(lanes, lanes);
      for (int lane = 0; lane < lanes; ++lane) {
        const int64_t position = (lane * stride) - start;
        const bool is_here = position >= 0 && position < lanes;
        picks.push_back(is_here ? lanes + static_cast<int>(position) : lane);
        if (is_here) takers[position] = lane;
      }
      Value* pointer = Pointer(builder_.CreateAdd(offsets_.first, builder_.getInt64(start)));
      result = builder_.CreateShuffleVector(result, LoadFor(takers, pointer), picks);
    }
    return {result};
  }

  // A vector of which each element is for the lane that `takers` names, or past the last for none.
  Value* LoadFor(llvm::ArrayRef<int> takers, Value* pointer) {
    if (mask_ == nullptr) return Plain(vector_, pointer)[0];
    Value* wanted =
        builder_.CreateShuffleVector(mask_, llvm::Constant::getNullValue(mask_->getType()), takers);
    return MaskedLoad(pointer, wanted);
  }

  // Beside its piece of a cat, a load points far outside its buffer. Though it reads nothing, it
  // takes hundreds of cycles if that page is not mapped.
  Value* MaskedLoad(Value* pointer, Value* mask) {
    if (access_.is_conditional)
      pointer = builder_.CreateSelect(Any(builder_, mask_), pointer, access_.buffer);
    return builder_.CreateMaskedLoad(vector_, pointer, align_, mask,
                                     llvm::Constant::getNullValue(vector_));
  }

  // The same for lanes that repeat elements, as when each byte holds two weights.
  State Patterned() {
    const auto [lowest, highest] = std::ranges::minmax(offsets_.pattern);
    if (highest - lowest >= access_.lanes) return Scattered();
    llvm::SmallVector<int, 64> picks;
    for (const int64_t offset : offsets_.pattern)
      picks.push_back(static_cast<int>(offset - lowest));
    Value* pointer = Pointer(builder_.CreateAdd(offsets_.first, builder_.getInt64(lowest)));
    return {builder_.CreateShuffleVector(
        Plain(llvm::FixedVectorType::get(element_, highest - lowest + 1), pointer)[0], picks)};
  }

  bool MayLieNearby() const {
    return stored_ == nullptr && mask_ == nullptr && features_.gathers && align_.value() == 4 &&
           access_.lanes == 16;
  }

  // Resizing and padding read a few neighbours, which two loads and a shuffle fetch far sooner than
  // a gather does.
  State NearbyOrScattered() {
    const int lanes = access_.lanes;
    Value* first = builder_.CreateExtractElement(offsets_.each, uint64_t{0});
    Value* reach =
        builder_.CreateSub(builder_.CreateExtractElement(offsets_.each, lanes - 1), first);
    Value* distances = builder_.CreateSub(offsets_.each, Splat(builder_, lanes, first));
    const auto scattered = [&] { return Scattered(); };
    const auto shuffled = [&]() -> State {
      auto* words = llvm::FixedVectorType::get(builder_.getInt32Ty(), lanes);
      Value* last = Splat(builder_, lanes, builder_.CreateTrunc(reach, builder_.getInt32Ty()));
      const auto half = [&](int start) {
        Value* places = builder_.CreateAdd(builder_.CreateStepVector(words),
                                           llvm::ConstantInt::get(words, start));
        return builder_.CreateMaskedLoad(
            words, Pointer(builder_.CreateAdd(first, builder_.getInt64(start))), align_,
            builder_.CreateICmpSLE(places, last));
      };
      Value* picked =
          builder_.CreateIntrinsic(llvm::Intrinsic::x86_avx512_vpermi2var_d_512,
                                   {half(0), builder_.CreateTrunc(distances, words), half(lanes)});
      return {builder_.CreateBitCast(picked, vector_)};
    };
    return If(
        builder_, builder_.CreateICmpULT(reach, builder_.getInt64(uint64_t{2} * lanes)),
        [&] {
          Value* is_between = builder_.CreateICmpULE(distances, Splat(builder_, lanes, reach));
          return If(builder_, builder_.CreateAndReduce(is_between), shuffled, scattered);
        },
        scattered);
  }

  // A vector that is put together in registers waits for no store. On AMD's processors this is
  // twice as fast as the gather instruction.
  State Inserted() {
    Value* loaded = llvm::PoisonValue::get(vector_);
    for (int lane = 0; lane < access_.lanes; ++lane) {
      Value* place = Pointer(builder_.CreateExtractElement(offsets_.each, lane));
      loaded = builder_.CreateInsertElement(loaded, Plain(element_, place)[0], lane);
    }
    return {loaded};
  }

  State Scattered() {
    if (stored_ == nullptr && mask_ == nullptr && offsets_.each != nullptr &&
        access_.lanes <= kMaxInsertedLanes) {
      return Inserted();
    }
    if (!features_.gathers || align_.value() < 4 || stored_ != nullptr) return LaneByLane();
    return {builder_.CreateMaskedGather(vector_,
                                        Pointer(offsets_.AsVector(builder_, access_.lanes)), align_,
                                        mask_, llvm::Constant::getNullValue(vector_))};
  }

  Value* Spill(Value* vector) const {
    llvm::BasicBlock& entry = builder_.GetInsertBlock()->getParent()->getEntryBlock();
    Value* memory = llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(vector->getType());
    builder_.CreateStore(vector, memory);
    return memory;
  }

  // A loop through the stack. LLVM would unroll it into a branch for each lane, and take long.
  State LaneByLane() {
    llvm::Type* word = builder_.getInt64Ty();
    Value* elements = Spill(stored_ != nullptr ? stored_ : llvm::Constant::getNullValue(vector_));
    Value* each = offsets_.each != nullptr ? Spill(offsets_.each) : nullptr;
    const auto move = [&](Value* lane) {
      Value* offset =
          each != nullptr
              ? builder_.CreateLoad(word, builder_.CreateGEP(word, each, lane))
              : builder_.CreateAdd(offsets_.first, builder_.CreateMul(lane, offsets_.stride));
      Value *from = Pointer(offset), *to = builder_.CreateGEP(element_, elements, lane);
      if (stored_ != nullptr) std::swap(from, to);
      builder_.CreateAlignedStore(builder_.CreateAlignedLoad(element_, from, align_), to, align_);
    };
    if (mask_ == nullptr) {
      For(builder_, builder_.getInt64(0), builder_.getInt64(access_.lanes), 1, {},
          [&](Value* lane, State&) { move(lane); });
    } else {
      Value* bits = builder_.CreateZExt(
          builder_.CreateBitCast(mask_, builder_.getIntNTy(access_.lanes)), word);
      const auto visit_lowest = [&](State& left) {
        move(builder_.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, left[0], builder_.getTrue()));
        left[0] = builder_.CreateAnd(left[0], builder_.CreateSub(left[0], builder_.getInt64(1)));
        return builder_.CreateIsNotNull(left[0]);
      };
      If(
          builder_, builder_.CreateIsNotNull(bits),
          [&] { return Repeat(builder_, {bits}, visit_lowest), State(); }, [] { return State(); });
    }
    return stored_ != nullptr ? State() : State{builder_.CreateLoad(vector_, elements)};
  }

  llvm::IRBuilder<>& builder_;
  const Target::Features& features_;
  const MemoryAccess& access_;
  const Offsets& offsets_;
  Value* stored_;
  llvm::Type* element_;
  llvm::Type* vector_;
  llvm::Align align_;
  Value* mask_ = nullptr;
};

}  // namespace

Value* EmitLoad(const Emitter& emitter, const MemoryAccess& access) {
  return FromMemory(emitter, Transfer(emitter, access, nullptr).Emit()[0], access.dtype);
}

void EmitStore(const Emitter& emitter, const MemoryAccess& access, Value* value) {
  if (!access.offsets.is_uniform()) value = Splat(emitter.builder, access.lanes, value);
  Transfer(emitter, access, ToMemory(emitter, value, access.dtype)).Emit();
}

void EmitInterleavedStore(const Emitter& emitter, const MemoryAccess& access,
                          std::span<Value* const> values) {
  llvm::IRBuilder<>& builder = emitter.builder;
  State parts;
  for (Value* value : values) {
    parts.push_back(ToMemory(emitter, Splat(builder, access.lanes, value), access.dtype));
  }
  // A vector at a time, from two parts at a time, which is what the processor can do.
  const int count = static_cast<int>(parts.size());
  for (int first = 0; first < count * access.lanes; first += access.lanes) {
    Value* vector = llvm::PoisonValue::get(parts[0]->getType());
    for (int part = 0; part < count; ++part) {
      llvm::SmallVector<int, 64> picks;
      for (int lane = 0; lane < access.lanes; ++lane) {
        const int position = first + lane;
        picks.push_back(position % count == part ? access.lanes + (position / count) : lane);
      }
      vector = builder.CreateShuffleVector(vector, parts[part], picks);
    }
    MemoryAccess piece = access;
    piece.offsets = {.first = builder.CreateAdd(access.offsets.first, builder.getInt64(first)),
                     .stride = builder.getInt64(1)};
    Transfer(emitter, piece, vector).Emit();
  }
}

void EmitPrefetch(const Emitter& emitter, const MemoryAccess& access) {
  llvm::IRBuilder<>& builder = emitter.builder;
  Value* first = builder.CreateGEP(MemoryType(builder.getContext(), access.dtype), access.buffer,
                                   access.offsets.first);
  for (int byte = 0; byte < access.lanes * ir::ByteSize(access.dtype);
       byte += runtime::kCacheLine) {
    Value *is_write = builder.getInt32(0), *locality = builder.getInt32(3),
          *is_data = builder.getInt32(1);
    builder.CreateIntrinsic(llvm::Intrinsic::prefetch, {first->getType()},
                            {builder.CreateConstGEP1_64(builder.getInt8Ty(), first, byte), is_write,
                             locality, is_data});
  }
}

}  // namespace tenuto::codegen
