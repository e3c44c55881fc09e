#include "codegen/fusion/lowering.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ir/passes/graph_builder.h"
#include "symint/compare.h"
#include "symint/rewrite.h"

namespace tenuto::codegen {
namespace {

using ir::Dims;
using ir::Node;
using ir::NodeId;
using symint::Truth;
using Op = Value::Op;

// Indices and sizes are exact integers, unlike tensor data, so the simplifier may compare them.
Truth CompareIndices(ir::OpKind kind, const Expr& a, const Expr& b) {
  if (kind == aten::lt) return Less(a, b);
  if (kind == aten::le) return LessEqual(a, b);
  const Truth equal = Equal(a, b);
  if (kind == aten::eq || equal == Truth::kUnknown) return equal;
  return equal == Truth::kTrue ? Truth::kFalse : Truth::kTrue;
}

std::optional<Expr> AsExpr(const Value& value) {
  if (value.op == Op::kIndex) return value.expr;
  if (value.op == Op::kConstant && value.dtype == kInt64) return ir::ToInt(value.bits, kInt64);
  return std::nullopt;
}

}  // namespace

const Dims& Domain(const ir::Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (node.kind.is(ir::OpClass::kReduction)) return graph[node.operands[0]].type.dims;
  if (node.kind == prim::scatter || node.kind == prim::assign)
    return graph[node.operands[1]].type.dims;
  return node.type.dims;
}

Lowering::Lowering(const ir::Graph& graph, const StoragePlan& storage, Stage& stage,
                   std::vector<KernelFault>& faults, Loader loader)
    : graph_(graph),
      storage_(storage),
      stage_(stage),
      faults_(faults),
      loader_(std::move(loader)) {}

ValueId Lowering::Add(Value value) {
  const auto [entry, is_new] = numbering_.try_emplace(value, std::ssize(stage_.values));
  if (is_new) stage_.values.push_back(std::move(value));
  return entry->second;
}

ValueId Lowering::Load(const Access& access) {
  return Add({.op = Op::kLoad,
              .dtype = graph_[access.node].type.dtype,
              .expr = storage_.layouts().Address(access.node, access.index),
              .source = access.node,
              .predicate = access.predicate});
}

ValueId Lowering::Read(NodeId id, const Dims& wanted, Context context) {
  const Node& node = graph_[id];
  const bool is_broadcast_scalar = node.type.rank() != std::ssize(wanted);
  const Dims at = is_broadcast_scalar ? Dims() : wanted;
  context.is_one_to_one &= !is_broadcast_scalar;
  const std::tuple key(id, at, context.predicate);
  if (auto found = reads_.find(key); found != reads_.end()) return found->second;

  // Leaves, and views of them, are cheaper to compute than to load.
  const Node& source = node.kind == prim::view ? graph_[node.operands[0]] : node;
  const bool is_free = source.kind.is(ir::OpClass::kLeaf) && source.kind != prim::input;
  const ValueId value = storage_.IsStored(id) && !is_free
                            ? loader_(*this, {id, at, context.predicate, context.is_one_to_one})
                            : Compute(id, at, context);
  reads_.emplace(key, value);
  return value;
}

ValueId Lowering::ReadOrZero(NodeId id, const Dims& at, const Expr& margin) {
  const ValueId inside = InBounds(margin);
  const ValueId zero = Add({.op = Op::kConstant, .dtype = graph_[id].type.dtype});
  if (Is(inside, false)) return zero;
  return Select(inside, Read(id, at, {And(kNone, inside), false}), zero);
}

ValueId Lowering::Compute(NodeId id, const Dims& at, Context context) {
  const Node& node = graph_[id];
  const DType dtype = node.type.dtype;
  computed_.push_back(id);
  switch (node.kind) {
    case prim::constant:
      return Add({.op = Op::kConstant, .dtype = dtype, .bits = node.bits});
    case prim::scalar:
      return Add({.op = Op::kScalar, .dtype = dtype, .source = node.attrs.number()});
    case prim::iota:
      return Add({.op = Op::kIndex, .dtype = dtype, .expr = symint::Linearize(at, node.type.dims)});
    case prim::size_to_tensor:
      computed_.push_back(node.operands[0]);
      return Add({.op = Op::kIndex, .dtype = dtype, .expr = graph_[node.operands[0]].type.size});
    case prim::view:
      context.is_one_to_one &= node.attrs.one_to_one();
      return Read(node.operands[0], IndexAt(node, at), context);
    case aten::constant_pad_nd:
      return Pad(node, at, context.predicate);
    case prim::reinterpret:
      return Reinterpret(node, at, context);
    case aten::cat:
      return Cat(node, at, context.predicate);
    case prim::search:
      return Search(node, at, context);
    case prim::gather: {
      const IndexedAccess target = Indexed(id, at, context.predicate);
      return Read(node.operands[0], target.index, {target.predicate, false});
    }
    default:
      return Elementwise(id, at, context);
  }
}

ValueId Lowering::Elementwise(NodeId id, const Dims& at, Context context) {
  const Node& node = graph_[id];
  Value value = {.op = Op::kCompute, .dtype = node.type.dtype, .kind = node.kind};
  for (const NodeId operand : node.operands) value.operands.push_back(Read(operand, at, context));
  const auto& operands = value.operands;

  if (node.kind == aten::where) return Select(operands[0], operands[1], operands[2]);
  if (node.kind == aten::bitwise_and && value.dtype == kBool) return And(operands[0], operands[1]);
  if (node.kind.has(ir::kCompares)) {
    const std::optional<Expr> a = AsExpr(stage_.values[operands[0]]);
    const std::optional<Expr> b = AsExpr(stage_.values[operands[1]]);
    const Truth truth = a && b ? CompareIndices(node.kind, *a, *b) : Truth::kUnknown;
    if (truth != Truth::kUnknown) return Bool(truth == Truth::kTrue);
  }
  if (ir::CanFail(node.kind, value.dtype)) {
    value.predicate = context.predicate;
    value.fault = FaultNumber({id, kNone});
  }
  return Add(std::move(value));
}

ValueId Lowering::Pad(const Node& node, const Dims& at, ValueId predicate) {
  const Dims& dims = graph_[node.operands[0]].type.dims;
  Dims index = at;
  ValueId inside = Bool(true);
  for (size_t i = 0; i < node.attrs.dims().size(); ++i) {
    const int32_t d = node.attrs.dims()[i];
    const NodeId before = node.operands[2 + (2 * i)];
    computed_.push_back(before);
    index[d] = at[d] - graph_[before].type.size;
    inside = And(inside, And(InBounds(index[d]), InBounds(dims[d] - 1 - index[d])));
  }
  const ValueId fill = Read(node.operands[1], {}, {predicate, false});
  if (Is(inside, false)) return fill;
  return Select(inside, Read(node.operands[0], index, {And(predicate, inside), false}), fill);
}

// A wider element is joined from several of the operand's, and a narrower one is cut out of one.
ValueId Lowering::Reinterpret(const Node& node, const Dims& at, Context context) {
  const NodeId operand = node.operands[0];
  const DType from = ir::BitsType(graph_[operand].type.dtype), to = ir::BitsType(node.type.dtype);
  const int64_t from_bits = int64_t{8} * ir::ByteSize(from),
                to_bits = int64_t{8} * ir::ByteSize(to);
  const auto convert = [&](ir::OpKind kind, DType dtype, ValueId x) {
    if (stage_.values[x].dtype == dtype) return x;
    return Add({.op = Op::kCompute, .dtype = dtype, .kind = kind, .operands = {x}});
  };
  if (from == to) return convert(prim::reinterpret, node.type.dtype, Read(operand, at, context));

  const auto apply = [&](ir::OpKind kind, ValueId a, ValueId b) {
    return Add(
        {.op = Op::kCompute, .dtype = stage_.values[a].dtype, .kind = kind, .operands = {a, b}});
  };
  const auto read_bits = [&](const Expr& last) {
    Dims index = at;
    index.back() = last;
    return convert(prim::reinterpret, from, Read(operand, index, {context.predicate, false}));
  };
  if (from_bits > to_bits) {
    const int64_t pieces = from_bits / to_bits;
    const ValueId shift =
        Add({.op = Op::kIndex, .dtype = kInt64, .expr = Mod(at.back(), pieces) * to_bits});
    const ValueId word = read_bits(FloorDiv(at.back(), pieces));
    const ValueId piece = apply(aten::bitwise_right_shift, word, convert(aten::to, from, shift));
    return convert(prim::reinterpret, node.type.dtype, convert(aten::to, to, piece));
  }
  const auto constant = [&](int64_t value) {
    return Add({.op = Op::kConstant, .dtype = to, .bits = ir::FromInt(value, to)});
  };
  const int64_t pieces = to_bits / from_bits;
  ValueId word = constant(0);
  for (int64_t i = 0; i < pieces; ++i) {
    const ValueId extended = convert(aten::to, to, read_bits((at.back() * pieces) + i));
    const ValueId piece =
        apply(aten::bitwise_and, extended, constant((int64_t{1} << from_bits) - 1));
    word = apply(aten::bitwise_or, word,
                 apply(aten::bitwise_left_shift, piece, constant(i * from_bits)));
  }
  return convert(prim::reinterpret, node.type.dtype, word);
}

ValueId Lowering::Search(const Node& node, const Dims& at, Context context) {
  const Dims& dims = graph_[node.operands[0]].type.dims;
  Dims row(dims.size());
  std::copy_n(at.begin(), dims.size() - 1, row.begin());
  const ValueId sought = Read(node.operands[1], at, context);
  const ValueId length = Add({.op = Op::kIndex, .dtype = kInt64, .expr = dims.back()});
  return Add({.op = Op::kSearch,
              .dtype = kInt64,
              .operands = {sought, length},
              .expr = symint::Linearize(row, dims),
              .source = storage_.StorageOf(node.operands[0]),
              .bits = node.attrs.right() ? 1U : 0U});
}

ValueId Lowering::Cat(const Node& node, const Dims& at, ValueId predicate) {
  const int32_t dim = node.attrs.dim();
  Dims index = at;
  ValueId result = kNone;
  for (const NodeId piece : node.operands) {
    const Expr& length = graph_[piece].type.dims[dim];
    computed_.push_back(piece);
    const ValueId inside = And(InBounds(index[dim]), InBounds(length - 1 - index[dim]));
    if (!Is(inside, false)) {
      const ValueId value = Read(piece, index, {And(predicate, inside), false});
      result = result == kNone ? value : Select(inside, value, result);
    }
    index[dim] = index[dim] - length;
  }
  return result != kNone ? result : Add({.op = Op::kConstant, .dtype = node.type.dtype});
}

Lowering::IndexedAccess Lowering::Indexed(NodeId id, const Dims& at, ValueId predicate) {
  const Node& node = graph_[id];
  const bool gathers = node.kind == prim::gather;
  const ir::IndexingAttrs indexing = gathers ? node.attrs.gather() : node.attrs.scatter();
  const Dims& dims = graph_[node.operands[0]].type.dims;
  IndexedAccess target = {.predicate = predicate};
  size_t next_index = gathers ? 1 : 2;  // among the operands
  for (int32_t d = 0; d < std::ssize(dims); ++d) {
    if (const int32_t axis = indexing.axes[d]; axis != ir::kIndexed) {
      target.index.push_back(at[axis]);
      continue;
    }
    const ValueId value = Read(node.operands[next_index++], at, {predicate, false});
    target.index.push_back(AsIndex(value, {id, d, dims[d]}, indexing.wraps, predicate));
    // A bad index turns into 0, which is only safe if there is such an element.
    if (AsExpr(stage_.values[value]) != target.index.back()) {
      // A scatter skips it instead, as it may be writing to the caller's memory.
      target.predicate = And(target.predicate, gathers ? InBounds(dims[d] - 1)
                                                       : IsIndex(value, dims[d], indexing.wraps));
    }
  }
  return target;
}

Expr Lowering::AssignedPosition(NodeId id, const Dims& at) {
  // The positions are views of an iota. Any of them may be stored, but a load would be no Expr.
  const Node* positions = &graph_[graph_[id].operands[1]];
  Dims index = at;
  for (; positions->kind == prim::view; positions = &graph_[positions->operands[0]]) {
    index = IndexAt(*positions, index);
  }
  return symint::Linearize(index, positions->type.dims);
}

Expr Lowering::AsIndex(ValueId value, const KernelFault& fault, bool wraps, ValueId predicate) {
  const std::optional<Expr> known = AsExpr(stage_.values[value]);
  if (known && symint::IsNonNegative(*known) && Less(*known, fault.size) == Truth::kTrue)
    return *known;
  const ValueId checked = Add({.op = Op::kIndirect,
                               .dtype = kInt64,
                               .operands = {value},
                               .expr = fault.size,
                               .bits = wraps ? 1U : 0U,
                               .predicate = predicate,
                               .fault = FaultNumber(fault)});
  return Expr::Index(kFirstIndirectId + checked, fault.size);
}

ValueId Lowering::IsIndex(ValueId value, const Expr& size, bool wraps) {
  const auto compare = [&](ir::OpKind kind, ValueId a, ValueId b) {
    return Add({.op = Op::kCompute, .dtype = kBool, .kind = kind, .operands = {a, b}});
  };
  const ValueId least = Add({.op = Op::kIndex, .dtype = kInt64, .expr = wraps ? -size : Expr(0)});
  const ValueId end = Add({.op = Op::kIndex, .dtype = kInt64, .expr = size});
  return And(compare(aten::le, least, value), compare(aten::lt, value, end));
}

ValueId Lowering::Bool(bool value) {
  return Add({.op = Op::kConstant, .dtype = kBool, .bits = value ? 1U : 0U});
}

bool Lowering::Is(ValueId condition, bool value) const {
  const Value& known = stage_.values[condition];
  return known.op == Op::kConstant && (known.bits != 0) == value;
}

ValueId Lowering::InBounds(const Expr& e) {
  const Truth truth = LessEqual(0, e);
  if (truth != Truth::kUnknown) return Bool(truth == Truth::kTrue);
  return Add({.op = Op::kInBounds, .dtype = kBool, .expr = e});
}

// As a predicate, kNone is true.
ValueId Lowering::And(ValueId a, ValueId b) {
  if (Is(b, true)) return a;
  if (a == kNone || Is(a, true) || Is(b, false)) return b;
  if (Is(a, false)) return a;
  return Add({.op = Op::kCompute, .dtype = kBool, .kind = aten::bitwise_and, .operands = {a, b}});
}

ValueId Lowering::Select(ValueId condition, ValueId a, ValueId b) {
  if (Is(condition, true) || a == b) return a;
  if (Is(condition, false)) return b;
  return Add({.op = Op::kCompute,
              .dtype = stage_.values[a].dtype,
              .kind = aten::where,
              .operands = {condition, a, b}});
}

int32_t Lowering::FaultNumber(const KernelFault& fault) {
  const auto number = std::ranges::find(faults_, fault) - faults_.begin();
  if (number == std::ssize(faults_)) faults_.push_back(fault);
  return static_cast<int32_t>(number);
}

}  // namespace tenuto::codegen
