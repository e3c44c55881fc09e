#include "ir/verifier.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "ir/shapes/shape_inference.h"
#include "symint/compare.h"
#include "symint/rewrite.h"
#include "tenuto/error.h"

namespace tenuto::ir {
namespace {

using symint::AtomKind;
using symint::Truth;

template <typename... Cause>
void Demand(bool holds, const Cause&... cause) {
  if (!holds) throw Error(absl::StrCat(cause...));
}

// The operands and attributes of one node, against its row of ops.def.
class SignatureVerifier {
 public:
  SignatureVerifier(const Node& node, Operands operands) : node_(node), attrs_(node.attrs.words()) {
    const auto first_size = std::ranges::find_if(operands, &Type::is_size);
    tensors_ = {operands.begin(), first_size};
    sizes_ = operands.end() - first_size;
    Demand(std::all_of(first_size, operands.end(), [](const Type* type) { return type->is_size; }),
           "a tensor operand follows a size operand");
  }

  void Run() {
    const OpInfo& info = node_.kind.info();
    const auto count = std::ssize(tensors_);
    const bool has_alpha = node_.kind.has(kAlpha) && count == info.tensor_operands + 1;
    if (info.tensor_operands == kVariadic) {
      Demand(count > 0, "expected at least one tensor operand");
    } else {
      Demand(count == info.tensor_operands || has_alpha, "expected ", info.tensor_operands,
             " tensor operands, not ", count);
    }
    DemandArguments();
    DemandDTypes();
  }

 private:
  int rank() const { return tensors_[0]->rank(); }

  void DemandCounts(int64_t sizes, int64_t attrs) const {
    Demand(sizes_ == sizes, "expected ", sizes, " size operands, not ", sizes_);
    Demand(std::ssize(attrs_) == attrs, "expected ", attrs, " attributes, not ", attrs_.size());
  }

  void DemandAttribute(size_t i, int64_t limit) const {
    Demand(i < attrs_.size(), "attribute ", i, " is missing");
    Demand(attrs_[i] >= 0 && attrs_[i] < limit, "attribute ", i, " is ", attrs_[i],
           ", but must be at least 0 and below ", limit);
  }

  void DemandSizesAndDim(int sizes, int64_t limit) const {
    DemandCounts(sizes, 1);
    DemandAttribute(0, limit);
  }

  void DemandDistinctDims(size_t first) const {
    for (size_t i = first; i < attrs_.size(); ++i) {
      DemandAttribute(i, rank());
      Demand(std::ranges::count(attrs_.subspan(first), attrs_[i]) == 1, "dimension ", attrs_[i],
             " is named twice");
    }
  }

  static void DemandEqualRanks(Operands alike) {
    for (const Type* type : alike) {
      Demand(type->rank() == alike[0]->rank(), "operands of ranks ", alike[0]->rank(), " and ",
             type->rank(), " must have one rank");
    }
  }

  // `leading` is the number of attributes before the axes, and of operands before the indices.
  void DemandIndexing(int leading) const {
    Demand(tensors_.size() >= 2, "expected at least 2 tensor operands");
    DemandCounts(0, leading + rank());
    DemandAttribute(0, 2);
    DemandEqualRanks(tensors_.subspan(1));
    for (size_t i = leading; i < attrs_.size(); ++i) {
      if (attrs_[i] != kIndexed) DemandAttribute(i, tensors_[1]->rank());
    }
    const int64_t indexed = std::ranges::count(attrs_.subspan(leading), kIndexed);
    Demand(indexed == std::ssize(tensors_) - leading, indexed, " dimensions are indexed, by ",
           std::ssize(tensors_) - leading, " indices");
  }

  void DemandAttention() const {
    const size_t mask = MaskOperand(node_.kind);
    Demand(tensors_.size() == mask || tensors_.size() == mask + 1, "expected ", mask,
           " tensor operands, or one more");
    DemandCounts(0, 2);
    DemandAttribute(0, 2);
    DemandAttribute(1, 2);
    Demand(rank() >= (node_.attrs.attention().is_grouped ? 3 : 2),
           "the operands have too few dimensions");
    for (size_t i = 0; i < tensors_.size(); ++i) {
      Demand(tensors_[i]->rank() == (i == kScale ? 0 : rank()), "operand ", i,
             " has the wrong rank");
    }
  }

  void DemandReduction() const {
    const bool has_identity_mode = node_.kind == aten::amax || node_.kind == aten::amin;
    DemandCounts(0, std::ssize(attrs_));
    DemandAttribute(0, has_identity_mode ? 3 : 2);
    DemandDistinctDims(1);
    Demand(std::ranges::is_sorted(attrs_.subspan(1)), "the dimensions must ascend");
  }

  void DemandViewArguments() const {
    switch (node_.kind) {
      case aten::reshape:
        return attrs_.empty() ? DemandCounts(sizes_, 0) : DemandSizesAndDim(sizes_, sizes_ + 1);
      case aten::expand:
        Demand(sizes_ >= rank(), "expected at least ", rank(), " size operands, not ", sizes_);
        return DemandCounts(sizes_, 0);
      case aten::permute:
        DemandCounts(0, rank());
        return DemandDistinctDims(0);
      case aten::flip:
        DemandCounts(0, std::ssize(attrs_));
        return DemandDistinctDims(0);
      case aten::unsqueeze:
        return DemandSizesAndDim(0, rank() + 1);
      case aten::squeeze:
        return DemandSizesAndDim(0, rank());
      case aten::select:
        return DemandSizesAndDim(1, rank());
      case aten::narrow:
      case aten::unfold:
        return DemandSizesAndDim(2, rank());
      case aten::slice:
        return DemandSizesAndDim(3, rank());
      case aten::as_strided:
        return DemandCounts((2 * node_.type.rank()) + 1, 0);
      case prim::require:
        return DemandCounts(2, 0);
      default:
        Demand(std::ssize(node_.index) == rank(), "an operand of rank ", rank(), " has ",
               node_.index.size(), " index expressions");
        Demand(attrs_.empty() || attrs_[0] == 1, "the attribute, if any, must be 1");
        return DemandCounts(0, attrs_.empty() ? 0 : 1);
    }
  }

  void DemandArguments() const {
    const OpKind kind = node_.kind;
    if (kind.is(OpClass::kView)) return DemandViewArguments();
    if (kind.is(OpClass::kReduction)) return DemandReduction();
    if (kind.is(OpClass::kScan) || kind == aten::size) return DemandSizesAndDim(0, rank());
    switch (kind) {
      case prim::input:
      case prim::scalar:
        return DemandSizesAndDim(0, INT32_MAX);
      case prim::iota:
        return DemandCounts(sizes_, 0);
      case prim::size_to_tensor:
        return DemandCounts(1, 0);
      case prim::integer:
        Demand(node_.type.size.is_constant(), "the value must be a constant");
        [[fallthrough]];
      case prim::size_value:
        return DemandCounts(0, 0);
      case prim::pow_scalar:
        Demand(tensors_[1]->rank() == 0, "the exponent must be zero-dimensional");
        return DemandCounts(0, 0);
      case aten::constant_pad_nd:
        Demand(tensors_[1]->rank() == 0, "the fill must be zero-dimensional");
        DemandCounts(2 * std::ssize(attrs_), std::ssize(attrs_));
        return DemandDistinctDims(0);
      case prim::reinterpret:
        Demand(rank() > 0 || ByteSize(tensors_[0]->dtype) == ByteSize(node_.type.dtype),
               "dtypes of two sizes need a last dimension");
        return DemandCounts(0, 0);
      case aten::cat:
        DemandEqualRanks(tensors_);
        return DemandSizesAndDim(0, rank());
      case aten::matmul:
        DemandEqualRanks(tensors_);
        Demand(rank() >= 2, "the operands must have at least 2 dimensions");
        return DemandCounts(0, rank() == 4 && !attrs_.empty() ? 1 : 0);
      case prim::attention:
      case prim::attention_backward:
        return DemandAttention();
      case prim::gather:
        return DemandIndexing(1);
      case prim::scatter:
        DemandAttribute(1, static_cast<int>(Combine::kMin) + 1);
        return DemandIndexing(2);
      case prim::assign:
        Demand(tensors_[2]->rank() <= tensors_[1]->rank(), "the values outrank the positions");
        return DemandCounts(0, 0);
      case prim::sum_to:
        return DemandCounts(rank(), 0);
      case prim::count:
        Demand(rank() == 0, "the operand must be zero-dimensional");
        return DemandCounts(0, 0);
      case prim::call:
        DemandEqualRanks(tensors_);
        Demand(rank() >= kCallMatrixDims, "the operands have too few dimensions");
        return DemandCounts(1, 2);
      case prim::search:
        Demand(rank() == 1 || (rank() > 1 && rank() == tensors_[1]->rank()),
               "there must be one sequence, or one for each row of the values");
        DemandCounts(0, 1);
        return DemandAttribute(0, 2);
      case prim::argsort:
        Demand(rank() > 0, "the operand must have a dimension");
        return DemandSizesAndDim(1, 2);
      default:
        return DemandCounts(kind.is(OpClass::kSize) ? 2 : 0, 0);
    }
  }

  // The dtype of an operand that holds no data, such as a condition or an index.
  std::optional<DType> FixedDType(size_t operand) const {
    const OpKind kind = node_.kind;
    if (kind == aten::where && operand == 0) return kBool;
    if (IsAttention(kind) && operand == MaskOperand(kind)) {
      const DType dtype = tensors_[operand]->dtype;
      if (dtype == kBool || dtype == kFloat32) return dtype;
    } else if (IsAttention(kind) && (operand == kScale || operand == kForwardResult)) {
      return ComputeType(tensors_[0]->dtype);
    }
    const bool is_index = (kind == prim::gather && operand >= 1) ||
                          (kind == prim::scatter && operand >= 2) ||
                          (kind == prim::assign && operand == 1);
    return is_index ? std::optional(kInt64) : std::nullopt;
  }

  DType ResultDType(DType data) const {
    const OpKind kind = node_.kind;
    if (kind == aten::to || kind == prim::reinterpret) return node_.type.dtype;
    if (IsAttention(kind)) return ComputeType(data);
    if (kind == prim::normal_from_bits) return node_.type.dtype == kFloat64 ? kFloat64 : kFloat32;
    if (kind == aten::size || kind == prim::argsort || kind == prim::search || kind.has(kCounts))
      return kInt64;
    return kind.has(kCompares) ? kBool : data;
  }

  void DemandDTypes() const {
    const DType data =
        tensors_.empty() ? node_.type.dtype : tensors_[node_.kind == aten::where ? 1 : 0]->dtype;
    Demand(node_.kind.info().Accepts(data), "the op does not take ", Name(data));
    for (size_t i = 0; i < tensors_.size(); ++i) {
      const DType expected = FixedDType(i).value_or(data);
      Demand(tensors_[i]->dtype == expected, "operand ", i, " is ", Name(tensors_[i]->dtype),
             ", not ", Name(expected));
    }
    Demand(node_.type.dtype == ResultDType(data), "the result is ", Name(ResultDType(data)),
           ", not ", Name(node_.type.dtype));
  }

  const Node& node_;
  std::span<const int32_t> attrs_;
  Operands tensors_;
  int sizes_ = 0;
};

// Its counts have negative ids, so they are none of the graph's.
class VerifyingContext : public ShapeContext {
 public:
  using ShapeContext::ShapeContext;
  Expr NewCount() override { return Expr::Count(--last_id_); }

 private:
  int64_t last_id_ = 0;
};

void DemandNoIndex(const Expr& size) {
  if (ContainsKind(size, AtomKind::kIndex)) throw Error("a size mentions a loop index");
}

void DemandFields(const Node& node) {
  const Type& type = node.type;
  Demand(std::ranges::count(kAllDTypes, type.dtype) == 1, "the dtype is unknown");
  Demand(type.is_size == node.kind.is(OpClass::kSize), "the op gives a ",
         type.is_size ? "tensor, not a size" : "size, not a tensor");
  Demand(type.is_size ? type.dims.empty() : type.size == 0, "the type is both a size and a tensor");
  RequireWithinLimits(type.dims, node.kind);
  DemandNoIndex(type.size);
  for (const Expr& size : type.dims) {
    DemandNoIndex(size);
    // A check that always fails may guard a data-dependent size.
    Demand(!size.is_constant() || size.constant() >= 0, "the size ", size.constant(),
           " is negative");
  }

  const bool has_value = node.kind == prim::constant || node.kind == prim::scalar;
  const int value_bits = type.dtype == kBool ? 1 : 8 * ByteSize(type.dtype);
  Demand(has_value || node.bits == 0, "only a constant or a scalar has a value");
  Demand(node.bits >> (value_bits - 1) <= 1, "the value does not fit ", Name(type.dtype));

  Demand(node.kind == prim::view || node.index.empty(), "only a view has an index");
  const Dims axes = node.index.empty() ? Dims() : Axes(type.dims);
  for (const Expr& e : node.index) {
    ForEachAtom(e, [&](const Expr& atom) {
      if (!atom.is(AtomKind::kIndex)) return;
      Demand(std::ranges::find(axes, atom) != axes.end(), "i", atom.id(),
             " does not run over a dimension of the view");
    });
  }
}

void DemandMayEqual(const Expr& declared, const Expr& inferred) {
  if (Equal(declared, inferred) != Truth::kFalse) return;
  throw Error(absl::StrCat("a size is ", inferred, ", not ", declared));
}

void DemandShape(const Node& node, Operands operands) {
  VerifyingContext context(node.kind);
  Type inferred = node.type;
  InferShape(node.kind, operands, node.attrs, context, inferred);
  Demand(inferred.rank() == node.type.rank(), "the result has rank ", inferred.rank(), ", not ",
         node.type.rank());
  DemandMayEqual(node.type.size, inferred.size);
  for (int d = 0; d < inferred.rank(); ++d) DemandMayEqual(node.type.dims[d], inferred.dims[d]);

  // An empty view reads nothing.
  if (std::ranges::find(node.type.dims, 0) != node.type.dims.end()) return;
  for (size_t d = 0; d < node.index.size(); ++d) {
    const Expr& at = node.index[d];
    const Expr& size = operands[0]->dims[d];
    // Symbols may hide that the view is always empty, or that a check keeps it from running.
    const bool is_decidable = node.type.numel().is_constant() && size.is_constant();
    if (is_decidable && (Less(at, 0) == Truth::kTrue || Less(at, size) == Truth::kFalse)) {
      throw Error(absl::StrCat("the index ", at, " is outside a size of ", size));
    }
  }
}

class GraphVerifier {
 public:
  explicit GraphVerifier(const Graph& graph) : graph_(graph) {}

  std::optional<Fault> Run() {
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      if (!node.kind.is_primitive() || !node.kind.has(kCounts) || node.type.dims.empty()) continue;
      if (node.type.dims[0].is(AtomKind::kCount)) known_after_.emplace(node.type.dims[0], id);
    }
    for (const Definition& definition : graph_.definitions) undefined_.insert(definition.symbol);
    try {
      Each(Fault::Part::kDefinition, graph_.definitions, &GraphVerifier::DemandDefinition);
      Each(Fault::Part::kNode, graph_.nodes, &GraphVerifier::DemandNode);
      Each(Fault::Part::kCheck, graph_.checks, &GraphVerifier::DemandCheck);
      Each(Fault::Part::kOutput, graph_.outputs, &GraphVerifier::DemandOutput);
    } catch (const Error& error) {
      return Fault{part_, position_, error.what()};
    }
    return std::nullopt;
  }

 private:
  template <typename Item, typename Method>
  void Each(Fault::Part part, const std::vector<Item>& items, Method demand) {
    part_ = part;
    for (position_ = 0; position_ < items.size(); ++position_) (this->*demand)(items[position_]);
  }

  // The last node that `e` waits for, or -1.
  NodeId KnownAfter(const Expr& e) const {
    NodeId last = -1;
    if (!ContainsKind(e, AtomKind::kCount)) return last;
    ForEachAtom(e, [&](const Expr& atom) {
      if (!atom.is(AtomKind::kCount)) return;
      Demand(!undefined_.contains(atom), "u", atom.id(), " is used before its definition");
      const auto found = known_after_.find(atom);
      if (found != known_after_.end()) last = std::max(last, found->second);
    });
    return last;
  }

  void DemandDefinition(const Definition& definition) {
    Demand(definition.symbol.is(AtomKind::kCount), "only a count can be defined");
    DemandNoIndex(definition.value);
    const bool is_new =
        known_after_.emplace(definition.symbol, KnownAfter(definition.value)).second;
    Demand(is_new, "u", definition.symbol.id(), " already has a value");
    undefined_.erase(definition.symbol);
  }

  void DemandNode(const Node& node) {
    const auto id = static_cast<NodeId>(position_);
    Demand(node.kind.is_primitive(), "the op is not a primitive");
    std::vector<const Type*> operands;
    for (const NodeId operand : node.operands) {
      Demand(operand >= 0 && operand < id, "the operand %", operand, " is not an earlier node");
      operands.push_back(&graph_[operand].type);
    }
    DemandFields(node);
    SignatureVerifier(node, operands).Run();
    DemandShape(node, operands);
    if (node.kind.has(kCounts) && !node.type.dims[0].is_constant()) {
      const auto source = known_after_.find(node.type.dims[0]);
      Demand(source != known_after_.end() && source->second == id,
             "the first size must be a count of its own");
    }

    NodeId needed = KnownAfter(node.type.size);
    for (const Expr& size : node.type.dims) needed = std::max(needed, KnownAfter(size));
    for (const Expr& e : node.index) needed = std::max(needed, KnownAfter(e));
    Demand(needed <= id, "it mentions a count that only %", needed, " finds");
  }

  void DemandCheck(const Check& check) {
    Demand(check.kind <= Check::Kind::kNonZero, "the kind is unknown");
    DemandNoIndex(check.a);
    DemandNoIndex(check.b);
  }

  void DemandOutput(NodeId output) {
    Demand(output >= 0 && output < graph_.size(), "there is no node %", output);
  }

  const Graph& graph_;
  absl::flat_hash_map<Expr, NodeId> known_after_;
  absl::flat_hash_set<Expr> undefined_;
  Fault::Part part_ = Fault::Part::kNode;
  size_t position_ = 0;
};

}  // namespace

std::optional<Fault> FindFault(const Graph& graph) { return GraphVerifier(graph).Run(); }

void Verify(const Graph& graph) {
  const std::optional<Fault> fault = FindFault(graph);
  if (!fault) return;
  constexpr std::string_view kParts[] = {"%", "definition ", "check ", "output "};
  std::string place = absl::StrCat(kParts[static_cast<int>(fault->part)], fault->position);
  if (fault->part == Fault::Part::kNode) {
    absl::StrAppend(&place, " (", graph.nodes[fault->position].kind.name(), ")");
  }
  throw Error(absl::StrCat("invalid graph: ", place, ": ", fault->cause));
}

}  // namespace tenuto::ir
