#include "codegen/llvm/cpu/nibble_tables.h"

#include <vector>

#include "llvm/IR/IntrinsicsX86.h"

namespace tenuto::codegen {
namespace {

constexpr int kEntries = 16;

// The values from `id` down to `bits & 15`, and then `bits`, if each has only the next to make its
// lanes differ. Otherwise none.
std::vector<ValueId> PathToNibble(const Stage& stage, const Position& at, ValueId id) {
  std::vector<ValueId> path = {id};
  while (stage.values[path.back()].op == Value::Op::kCompute) {
    const Value& value = stage.values[path.back()];
    ValueId varying = kNone;
    bool has_mask = false;
    for (const ValueId operand : value.operands) {
      const Value& given = stage.values[operand];
      has_mask |= given.op == Value::Op::kConstant && given.bits == kEntries - 1;
      if (!at.values[operand]->getType()->isVectorTy()) continue;
      if (varying != kNone && varying != operand) return {};
      varying = operand;
    }
    if (varying == kNone) return {};
    path.push_back(varying);
    if (value.kind == aten::bitwise_and && has_mask) return path;
  }
  return {};
}

}  // namespace

void EmitValuesByTable(KernelContext& context, const Stage& stage, Position& at) {
  StageEmitter emitter(context, stage);
  emitter.EmitValues(at);
  if (at.lanes != kEntries || context.emitter.target.vector_bytes != kEntries * sizeof(float))
    return;
  llvm::IRBuilder<>& builder = context.emitter.builder;
  for (const Statement& statement : stage.statements) {
    if (statement.dtype != kFloat32 && statement.dtype != kBFloat16) continue;
    std::vector<ValueId> path = PathToNibble(stage, at, statement.value);
    if (path.empty()) continue;
    llvm::Value* bits = at.values[path.back()];
    path.pop_back();
    Position table = at;
    for (const ValueId id : path) table.values[id] = nullptr;
    table.values[path.back()] = builder.CreateStepVector(bits->getType());
    emitter.EmitValues(table);
    // The instruction looks at the low four bits alone.
    at.values[statement.value] = builder.CreateIntrinsic(
        llvm::Intrinsic::x86_avx512_permvar_sf_512,
        {table.values[statement.value],
         builder.CreateZExtOrTrunc(bits, bits->getType()->getWithNewBitWidth(32))});
  }
}

}  // namespace tenuto::codegen
