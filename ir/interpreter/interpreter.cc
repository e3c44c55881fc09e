#include "ir/interpreter/interpreter.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ir/interpreter/ops.h"
#include "ir/shapes/shape_inference.h"
#include "ir/verifier.h"
#include "symint/rewrite.h"
#include "symint/tape.h"
#include "tenuto/error.h"

namespace tenuto::ir {
namespace interpreter {
namespace {

class Interpreter {
 public:
  Interpreter(const Graph& graph, std::span<const Array> inputs,
              std::optional<std::span<const Bits>> scalars, symint::Substitution symbols)
      : graph_(graph),
        inputs_(inputs),
        scalars_(scalars),
        symbols_(std::move(symbols)),
        definitions_(graph.definitions),
        checks_(graph.checks),
        types_(graph.size()),
        arrays_(graph.size()) {}

  std::vector<Array> Run() {
    Verify(graph_);
    std::vector<int64_t> uses(graph_.size());
    for (const NodeId output : graph_.outputs) ++uses[output];
    for (const Node& node : graph_.nodes) {
      for (const NodeId operand : node.operands) ++uses[operand];
    }
    LearnFromSymbols();
    for (current_ = 0; current_ < graph_.size(); ++current_) {
      RunNode();
      for (const NodeId operand : node().operands) {
        if (--uses[operand] == 0) arrays_[operand] = {};
      }
    }
    if (!checks_.empty()) throw Error("interpreter: a check mentions a symbol that has no value");
    std::vector<Array> outputs;
    outputs.reserve(graph_.outputs.size());
    for (const NodeId output : graph_.outputs) outputs.push_back(arrays_[output]);
    return outputs;
  }

 private:
  const Node& node() const { return graph_[current_]; }

  [[noreturn]] void Fail(std::string_view cause) const {
    throw Error(absl::StrCat("interpreter: %", current_, " (", node().kind.name(), "): ", cause));
  }

  std::optional<int64_t> TryEvaluate(const Expr& e) const {
    bool is_known = true;
    ForEachAtom(e, [&](const Expr& atom) {
      is_known = is_known && (!atom.is_symbol() || symbols_.contains(atom));
    });
    return is_known ? std::optional(Substitute(e, symbols_).constant()) : std::nullopt;
  }

  int64_t Evaluate(const Expr& e) const {
    const std::optional<int64_t> value = TryEvaluate(e);
    if (!value) Fail(absl::StrCat(e, " has no value"));
    return *value;
  }

  // Makes each definition and each check as soon as its symbols are known.
  void LearnFromSymbols() {
    std::vector<Definition> waiting;
    for (const Definition& definition : definitions_) {
      if (const std::optional<int64_t> value = TryEvaluate(definition.value)) {
        symbols_[definition.symbol] = *value;
      } else {
        waiting.push_back(definition);
      }
    }
    definitions_ = std::move(waiting);
    std::erase_if(checks_, [&](const Check& check) {
      const std::optional<int64_t> a = TryEvaluate(check.a);
      const std::optional<int64_t> b = TryEvaluate(check.b);
      if (a && b && !Holds(check.kind, *a, *b)) ThrowFailedCheck(check, *a, *b);
      return a && b;
    });
  }

  // The node's type with every size a constant, but for a new count.
  Type InferType() const {
    Type type = node().type;
    if (node().kind == prim::input || node().kind == prim::view) {
      for (Expr& size : type.dims) size = Evaluate(size);
      RequireWithinLimits(type.dims, OriginOf(node()));
    } else if (node().kind == prim::integer || node().kind == prim::size_value) {
      type.size = Evaluate(type.size);
    }
    std::vector<const Type*> operands;
    for (const NodeId operand : node().operands) operands.push_back(&types_[operand]);
    ShapeContext context(OriginOf(node()));
    InferShape(node().kind, operands, node().attrs, context, type);
    return type;
  }

  void RunNode() {
    Type& type = types_[current_] = InferType();
    Array& result = arrays_[current_];
    if (type.is_size) {
      result = Scalar(kInt64, type.size.constant());
      return CompareWithDeclared(node().type.size, type.size);
    }
    Call call = {node()};
    for (const Expr& size : type.dims) call.result_sizes.push_back(size.constant());
    for (const NodeId operand : node().operands) {
      if (types_[operand].is_size) {
        call.size_operands.push_back(types_[operand].size.constant());
      } else {
        call.tensors.push_back(&arrays_[operand]);
      }
    }
    result = RunCall(call);
    if (node().kind.has(kCounts)) {
      type.dims[0] = result.sizes[0];
      if (node().type.dims[0].is_symbol()) symbols_.emplace(node().type.dims[0], type.dims[0]);
      LearnFromSymbols();
    }
    for (int d = 0; d < type.rank(); ++d) CompareWithDeclared(node().type.dims[d], type.dims[d]);
  }

  void CompareWithDeclared(const Expr& declared, const Expr& actual) const {
    const int64_t expected = TryEvaluate(declared).value_or(actual.constant());
    if (expected == actual.constant()) return;
    Fail(absl::StrCat("a size is ", actual, ", but its type says ", declared, " = ", expected));
  }

  static Array Scalar(DType dtype, Bits bits) {
    Array array = MakeArray(dtype, {});
    Set(array, 0, bits);
    return array;
  }

  Array RunCall(const Call& call) const {
    const DType dtype = node().type.dtype;
    switch (node().kind) {
      case prim::input:
        return Input(call);
      case prim::scalar:
        if (!scalars_) return Scalar(dtype, node().bits);
        if (std::cmp_greater_equal(node().attrs.number(), scalars_->size()))
          Fail("no scalar was given");
        return Scalar(dtype, (*scalars_)[node().attrs.number()]);
      case prim::constant:
        return Scalar(dtype, node().bits);
      case prim::size_to_tensor:
        return Scalar(dtype, call.size_operands[0]);
      case prim::iota: {
        Array result = MakeArray(dtype, call.result_sizes);
        for (int64_t i = 0, count = CountElements(result.sizes); i < count; ++i) Set(result, i, i);
        return result;
      }
      case prim::view:
        return MappedView(call);
      default:
        return node().kind.is(OpClass::kView) ? RunView(call) : RunOp(call);
    }
  }

  const Array& Input(const Call& call) const {
    if (std::cmp_greater_equal(node().attrs.number(), inputs_.size())) Fail("no input was given");
    const Array& input = inputs_[node().attrs.number()];
    if (input.dtype != node().type.dtype || input.sizes != call.result_sizes ||
        std::ssize(input.data) != CountElements(input.sizes) * ByteSize(input.dtype)) {
      Fail(absl::StrCat("expected ", ShortName(node().type.dtype), "[",
                        absl::StrJoin(call.result_sizes, ", "), "], but the input is ",
                        ShortName(input.dtype), "[", absl::StrJoin(input.sizes, ", "), "] in ",
                        input.data.size(), " bytes"));
    }
    return input;
  }

  // Evaluates the index as it stands, so that nothing depends on simplifying it further.
  Array MappedView(const Call& call) const {
    symint::Tape tape;
    const Dims axes = Axes(node().type.dims);
    const auto rank = static_cast<symint::Tape::Register>(axes.size());
    // The first registers hold the position in the result. An axis of size 1 has no symbol.
    for (int d = 0; d < rank; ++d) tape.Input(axes[d].is_symbol() ? axes[d] : Expr::Index(d, 0));
    std::vector<symint::Tape::Register> index;
    for (const Expr& e : node().index) {
      ForEachAtom(e, [&](const Expr& atom) {
        if (atom.kind() < symint::AtomKind::kIndex) tape.Bind(atom, tape.Add(Evaluate(atom)));
      });
      index.push_back(tape.Add(e));
    }

    const Array& source = *call.tensors[0];
    Array result = MakeArray(source.dtype, call.result_sizes);
    std::vector<int64_t> registers(tape.size());
    std::vector<bool> was_read(CountElements(source.sizes));
    for (int64_t i = 0, count = CountElements(result.sizes); i < count; ++i) {
      if (!tape.Run(registers, rank, tape.size())) Fail("the index overflows");
      int64_t position = 0;
      for (size_t d = 0; d < index.size(); ++d) {
        const int64_t at = registers[index[d]];
        if (at < 0 || at >= source.sizes[d]) {
          Fail(absl::StrCat(node().index[d], " reads at ", at, " in a size of ", source.sizes[d]));
        }
        position = (position * source.sizes[d]) + at;
      }
      Set(result, i, Get(source, position));
      was_read[position] = true;
      Advance(std::span(registers).first(rank), result.sizes);
    }
    const bool is_one_to_one =
        result.data.size() == source.data.size() && !absl::c_linear_search(was_read, false);
    if (node().attrs.one_to_one() && !is_one_to_one)
      Fail("the view is not one to one, as it claims");
    return result;
  }

  const Graph& graph_;
  std::span<const Array> inputs_;
  std::optional<std::span<const Bits>> scalars_;  // a recorded graph carries its own
  symint::Substitution symbols_;
  // Those that still wait for a count.
  std::vector<Definition> definitions_;
  std::vector<Check> checks_;

  NodeId current_ = 0;
  std::vector<Type> types_;
  std::vector<Array> arrays_;
};

}  // namespace
}  // namespace interpreter

std::vector<Array> Interpret(const Graph& graph, std::span<const Array> inputs) {
  return interpreter::Interpreter(graph, inputs, std::nullopt, {}).Run();
}

std::vector<Array> Interpret(const Graph& graph, std::span<const Array> inputs,
                             std::span<const Bits> scalars, const symint::Substitution& symbols) {
  return interpreter::Interpreter(graph, inputs, scalars, symbols).Run();
}

}  // namespace tenuto::ir
