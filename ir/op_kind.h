#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "ir/dtype.h"

namespace tenuto::ir {

enum class OpClass : uint8_t { kLeaf, kSize, kElementwise, kView, kReduction, kScan, kOther };

enum OpTrait : uint16_t {
  kSlow = 1 << 0,      // costs more to compute again than to load
  kCostly = 1 << 1,    // so a read also stores the held tensors that depend on it
  kAlpha = 1 << 2,     // may have one more operand
  kCommutes = 1 << 3,  // when it has two operands
  kCompares = 1 << 4,  // gives bool
  kDivides = 1 << 5,   // on integers, a zero divisor is an error
  kAlias = 1 << 6,     // canonicalisation spells it another way
  kCounts = 1 << 7,    // its first dimension is a new count, which only running can tell
  // It always has a step and a buffer of its own. To keep to eager's memory, the compiler leaves
  // other work on the side of it where that was recorded.
  kMilestone = 1 << 8,
};

inline constexpr int kVariadic = -1;

// A row of ops.def.
struct OpInfo {
  std::string_view name;
  OpClass op_class;
  int tensor_operands;
  DTypeSet accepted;
  uint16_t traits;

  constexpr bool Accepts(DType dtype) const { return IsIn(dtype, accepted); }
};

inline constexpr OpInfo kPrimitives[] = {
#define OP(space, name, op_class, operands, accepted, traits) \
  {#space "::" #name, OpClass::op_class, operands, accepted, traits},
#include "ir/ops.def"
#undef OP
};

// An interned qualified name, compared as one word. The primitives are constants that also serve
// as case labels; any other name, such as "aten::softmax", says which op recorded a node.
//
//   OpKind::Intern("aten::size_sub") == aten::size_sub
class OpKind {
 public:
  enum class Id : uint16_t {
#define OP(space, name, ...) space##_##name,
#include "ir/ops.def"
#undef OP
    kNone,
  };

  constexpr OpKind(Id id = Id::kNone) : id_(id) {}
  // Safe across threads.
  static OpKind Intern(std::string_view qualified_name);

  constexpr operator Id() const { return id_; }
  constexpr Id id() const { return id_; }
  constexpr uint16_t index() const { return static_cast<uint16_t>(id_); }
  std::string_view name() const;
  // Without its namespace, for messages.
  std::string_view short_name() const;

  constexpr bool is_primitive() const { return id_ < Id::kNone; }
  // These need a primitive.
  constexpr const OpInfo& info() const { return kPrimitives[index()]; }
  constexpr bool is(OpClass op_class) const { return info().op_class == op_class; }
  constexpr bool has(OpTrait trait) const { return (info().traits & trait) != 0; }

  template <typename H>
  friend H AbslHashValue(H state, OpKind kind) {
    return H::combine(std::move(state), kind.id_);
  }

 private:
  Id id_;
};

}  // namespace tenuto::ir

namespace tenuto {
#define OP(space, name, ...)                                        \
  namespace space {                                                 \
  inline constexpr ir::OpKind name{ir::OpKind::Id::space##_##name}; \
  }
#include "ir/ops.def"
#undef OP
}  // namespace tenuto
