#include "codegen/llvm/nvptx/threads.h"

#include <cstddef>
#include <cstdint>
#include <span>

#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"
#include "runtime/cuda/kernel_abi.h"

namespace tenuto::codegen {

namespace {

using runtime::cuda::kWarp;

// Of the loop that has just ended.
void ForbidUnrolling(llvm::IRBuilder<>& builder) {
  llvm::LLVMContext& context = builder.getContext();
  llvm::Metadata* hint =
      llvm::MDNode::get(context, llvm::MDString::get(context, "llvm.loop.unroll.disable"));
  llvm::MDNode* loop = llvm::MDNode::getDistinct(context, {nullptr, hint});
  loop->replaceOperandWith(0, loop);
  builder.GetInsertBlock()->getSinglePredecessor()->getTerminator()->setMetadata(
      llvm::LLVMContext::MD_loop, loop);
}

}  // namespace

void When(llvm::IRBuilder<>& builder, llvm::Value* condition, llvm::function_ref<void()> body) {
  if (condition == nullptr) return body();
  If(builder, condition, [&] { return body(), State(); }, [] { return State(); });
}

State Stride(Lanes begin, Lanes end, Lanes step, const State& initial,
             llvm::function_ref<void(Lanes, State&)> body) {
  const auto loop = [&] {
    State start = initial;
    start.push_back(begin.value());
    State result = Repeat(begin.builder(), start, [&](State& state) {
      const Lanes counter = begin.With(state.pop_back_val());
      body(counter, state);
      const Lanes next = counter + step;
      state.push_back(next.value());
      return (next < end).value();
    });
    ForbidUnrolling(begin.builder());
    result.pop_back();
    return result;
  };
  return If(begin.builder(), (begin < end).value(), loop, [&] { return initial; });
}

Lanes Quotient(Lanes a, Lanes b) { return a.With(a.builder().CreateUDiv(a.value(), b.value())); }

Lanes Least(Lanes a, Lanes b) { return Intrinsic(llvm::Intrinsic::smin, {a, b}); }

State Scalars(llvm::IRBuilder<>& builder, const State& values) {
  State scalars;
  for (llvm::Value* value : values) {
    const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
    if (vector == nullptr) scalars.push_back(value);
    for (uint64_t i = 0; vector != nullptr && i < vector->getNumElements(); ++i) {
      scalars.push_back(builder.CreateExtractElement(value, i));
    }
  }
  return scalars;
}

State Reassembled(llvm::IRBuilder<>& builder, const State& scalars, const State& like) {
  State values;
  const auto* next = scalars.begin();
  for (llvm::Value* model : like) {
    auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(model->getType());
    llvm::Value* value = vector == nullptr ? *next++ : llvm::PoisonValue::get(vector);
    for (uint64_t i = 0; vector != nullptr && i < vector->getNumElements(); ++i) {
      value = builder.CreateInsertElement(value, *next++, i);
    }
    values.push_back(value);
  }
  return values;
}

Threads::Threads(const Emitter& emitter)
    : emitter_(emitter),
      thread_(ReadRegister(llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x)),
      block_size_(ReadRegister(llvm::Intrinsic::nvvm_read_ptx_sreg_ntid_x)) {}

Lanes Threads::ReadRegister(llvm::Intrinsic::ID id) const {
  return Lanes(emitter_, emitter_.builder.CreateIntrinsic(id, {})).ZeroExtend(64);
}

llvm::Value* Threads::GlobalPointer(llvm::Value* address) const {
  return emitter_.builder.CreateIntToPtr(address, emitter_.builder.getPtrTy(kGlobalSpace));
}

// With no bytes, it is the dynamic one.
llvm::Value* Threads::SharedArray(const char* name, int64_t bytes) const {
  llvm::Module& module = *emitter_.builder.GetInsertBlock()->getModule();
  if (llvm::GlobalVariable* known = module.getNamedGlobal(name)) return known;
  auto* type = llvm::ArrayType::get(emitter_.builder.getInt8Ty(), bytes);
  auto* array = new llvm::GlobalVariable(
      module, type, /*isConstant=*/false,
      bytes > 0 ? llvm::GlobalValue::InternalLinkage : llvm::GlobalValue::ExternalLinkage,
      bytes > 0 ? llvm::UndefValue::get(type) : nullptr, name, nullptr,
      llvm::GlobalValue::NotThreadLocal, kSharedSpace);
  array->setAlignment(llvm::Align(16));
  return array;
}

llvm::Value* Threads::Cache() const { return SharedArray("cache", 0); }

void Threads::Barrier() const {
  emitter_.builder.CreateIntrinsic(llvm::Intrinsic::nvvm_barrier_cta_sync_aligned_all,
                                   {emitter_.builder.getInt32(0)});
}

llvm::Value* Threads::Shuffled(llvm::Value* scalar, Lanes distance) const {
  llvm::IRBuilder<>& builder = emitter_.builder;
  const Lanes bits = Lanes(emitter_, scalar).AsInteger();
  const auto shuffle = [&](Lanes word) {
    return word.With(builder.CreateIntrinsic(llvm::Intrinsic::nvvm_shfl_sync_bfly_i32,
                                             {builder.getInt32(~0U), word.ZeroExtend(32).value(),
                                              distance.value(), builder.getInt32(kWarp - 1)}));
  };
  Lanes other = shuffle(bits).ZeroExtend(bits.bits());
  if (bits.bits() == 64) other = other | shuffle(bits >> 32).ZeroExtend(64) << 32;
  return builder.CreateBitCast(other.value(), scalar->getType());
}

llvm::Value* Threads::ThroughMemory(llvm::Value* scalar, Lanes distance) const {
  llvm::IRBuilder<>& builder = emitter_.builder;
  llvm::Value* array = SharedArray("exchange", runtime::cuda::kExchangeBytes);
  const auto place = [&](Lanes thread) {
    return builder.CreateGEP(builder.getInt64Ty(), array, thread.value());
  };
  builder.CreateStore(scalar, place(thread_));
  Barrier();
  llvm::Value* other =
      builder.CreateLoad(scalar->getType(), place(thread_ ^ distance.ZeroExtend(64)));
  Barrier();
  return other;
}

State Threads::Butterfly(Lanes first, Lanes end, const State& initial, size_t shown,
                         llvm::function_ref<void(State&, const State&, Lanes)> meet) const {
  llvm::IRBuilder<>& builder = emitter_.builder;
  State state = initial;
  first = first.ToInteger(32);
  end = end.ToInteger(32);
  state.push_back(first.value());
  for (const bool is_in_warp : {true, false}) {
    const Lanes limit = is_in_warp ? Least(end, end.Splat(kWarp)) : end;
    const auto round = [&](State& own) {
      const Lanes distance = first.With(own.pop_back_val());
      const State offered(own.begin(), own.begin() + shown);
      State others = Scalars(builder, offered);
      for (llvm::Value*& x : others)
        x = is_in_warp ? Shuffled(x, distance) : ThroughMemory(x, distance);
      meet(own, Reassembled(builder, others, offered), (thread_.ToInteger(32) & distance) != 0);
      own.push_back((distance * 2).value());
      return (distance * 2 < limit).value();
    };
    state = If(
        builder, (first.With(state.back()) < limit).value(),
        [&] {
          State result = Repeat(builder, state, round);
          ForbidUnrolling(builder);
          return result;
        },
        [&] { return state; });
  }
  state.pop_back();
  return state;
}

Lanes Threads::IsLastBlock(llvm::Value* ticket, Lanes count) const {
  llvm::IRBuilder<>& builder = emitter_.builder;
  builder.CreateIntrinsic(llvm::Intrinsic::nvvm_membar_gl, {});
  Barrier();
  const auto draw = [&]() -> State {
    llvm::Value* last = (count - 1).ToInteger(32).value();
    llvm::Value* drawn = builder.CreateAtomicRMW(llvm::AtomicRMWInst::UIncWrap, ticket, last,
                                                 llvm::Align(4), llvm::AtomicOrdering::Monotonic);
    return {builder.CreateICmpEQ(drawn, last)};
  };
  llvm::Value* is_last =
      If(builder, (thread_ == 0).value(), draw, [&] { return State{builder.getFalse()}; })[0];
  is_last = builder.CreateIntrinsic(llvm::Intrinsic::nvvm_barrier_cta_red_or_aligned_all,
                                    {builder.getInt32(0), is_last});
  builder.CreateIntrinsic(llvm::Intrinsic::nvvm_membar_gl, {});
  return count.With(is_last);
}

}  // namespace tenuto::codegen
