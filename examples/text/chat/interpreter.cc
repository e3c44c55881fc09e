#include "examples/text/chat/interpreter.h"

#include <cstdint>
#include <ranges>
#include <stdexcept>
#include <utility>
#include <vector>

#include "examples/text/chat/builtins.h"
#include "examples/text/chat/limits.h"
#include "examples/text/chat/operators.h"
#include "examples/text/input_file.h"

namespace text::jinja {
namespace {

// The variable `loop`.
Value LoopState(const List& items, int64_t index) {
  const int64_t length = std::ssize(items);
  Entries state = {{"index0", Value(index)},
                   {"index", Value(index + 1)},
                   {"revindex0", Value(length - index - 1)},
                   {"revindex", Value(length - index)},
                   {"first", Value::Bool(index == 0)},
                   {"last", Value::Bool(index == length - 1)},
                   {"length", Value(length)},
                   {"depth0", Value(int64_t{0})},
                   {"depth", Value(int64_t{1})}};
  if (index > 0) state.emplace_back("previtem", items[index - 1]);
  if (index < length - 1) state.emplace_back("nextitem", items[index + 1]);
  return Value::Namespace(state);
}

class Interpreter {
 public:
  explicit Interpreter(Variables variables) { scopes_.push_back(std::move(variables)); }

  std::string Render(const Block& body) try {
    Run(body);
    return std::move(output_);
  } catch (const std::runtime_error& error) {
    Refuse("line ", line_, ": ", error.what());
  }

 private:
  enum class Flow : uint8_t { kOnward, kBreak, kContinue };

  void Spend(int64_t bytes) {
    work_bytes_ += bytes;
    if (++steps_ > kMaxSteps) Refuse("the template takes more than ", kMaxSteps, " steps");
    if (work_bytes_ > kMaxWorkBytes) {
      Refuse("the template works through more than ", kMaxWorkBytes, " bytes");
    }
  }

  Flow Run(const Block& block) {
    for (const Statement& statement : block) {
      if (const Flow flow = Run(statement); flow != Flow::kOnward) return flow;
    }
    return Flow::kOnward;
  }

  Flow Run(const Statement& statement) {
    line_ = statement.line;
    const Value value = Evaluate(statement.value);
    switch (statement.kind) {
      case Statement::kPrint:
        output_ += value.Text();
        RequireFits(std::ssize(output_));
        break;
      case Statement::kIf:
        return Run(value.IsTrue() ? statement.body : statement.otherwise);
      case Statement::kFor:
        return Loop(statement, value);
      case Statement::kSet:
        Bind(statement.names, value);
        break;
      case Statement::kSetAttribute:
        Lookup(statement.names[0]).SetAttribute(statement.names[1], value);
        break;
      case Statement::kBreak:
        return Flow::kBreak;
      case Statement::kContinue:
        return Flow::kContinue;
    }
    return Flow::kOnward;
  }

  // What one turn of a loop sets is gone by the next, which is why templates have namespaces.
  Flow Loop(const Statement& loop, const Value& sequence) {
    Spend(sequence.bytes());
    List items;
    scopes_.emplace_back();
    for (const Value& item : sequence.Items()) {
      Bind(loop.names, item);
      if (Evaluate(loop.filter).IsTrue()) items.push_back(item);
    }
    // Jinja runs the `else` unless some turn reached the end of the body.
    bool completed = false;
    for (int64_t i = 0; i < std::ssize(items); ++i) {
      scopes_.back() = {{"loop", LoopState(items, i)}};
      Bind(loop.names, items[i]);
      const Flow flow = Run(loop.body);
      if (flow == Flow::kBreak) break;
      completed = completed || flow == Flow::kOnward;
    }
    scopes_.back().clear();
    const Flow flow = completed ? Flow::kOnward : Run(loop.otherwise);
    scopes_.pop_back();
    return flow;
  }

  void Bind(const std::vector<std::string>& names, const Value& value) {
    Spend(names.size() == 1 ? 0 : value.bytes());
    const List values = names.size() == 1 ? List{value} : value.Items();
    if (values.size() != names.size()) {
      Refuse("cannot unpack ", values.size(), " values into ", names.size(), " names");
    }
    for (size_t i = 0; i < names.size(); ++i) scopes_.back().insert_or_assign(names[i], values[i]);
  }

  Value Lookup(const std::string& name) const {
    for (const Variables& scope : std::views::reverse(scopes_)) {
      if (const auto found = scope.find(name); found != scope.end()) return found->second;
    }
    return IsFunction(name) ? Value::Function(name) : Value::Undefined(name);
  }

  // The kinds that cost nothing for the size of their operands, or that may leave some out.
  Value Evaluate(const Expression& node) {
    Spend(0);
    const auto operand = [&](int i) { return Evaluate(node.operands[i]); };
    switch (node.kind) {
      case Expression::kRefused:
        Refuse(node.name);
      case Expression::kConstant:
        return node.constant;
      case Expression::kVariable:
        return Lookup(node.name);
      case Expression::kNot:
        return Value::Bool(!operand(0).IsTrue());
      case Expression::kAnd:
      case Expression::kOr: {
        const Value left = operand(0);
        return left.IsTrue() == (node.kind == Expression::kOr) ? left : operand(1);
      }
      case Expression::kConditional:
        return operand(operand(1).IsTrue() ? 0 : 2);
      case Expression::kItem: {
        const Value object = operand(0), key = operand(1);
        if (object.is(Value::Type::kString)) Spend(object.bytes() * sizeof(Value));
        return Item(object, key);
      }
      default:
        return EvaluateStrict(node);
    }
  }

  Value EvaluateStrict(const Expression& node) {
    List operands;
    int64_t bytes = 0;
    for (const Expression& operand : node.operands) {
      bytes += operands.emplace_back(Evaluate(operand)).bytes();
    }
    Spend(bytes);
    Value result = Apply(node, operands);
    Spend(result.bytes());
    return result;
  }

  static Value Apply(const Expression& node, const List& operands) {
    if (node.kind == Expression::kList) return Value(operands);
    if (node.kind == Expression::kBinary) return Binary(node.name, operands[0], operands[1]);
    if (node.kind == Expression::kSlice) {
      return Slice(operands[0], operands[1], operands[2], operands[3]);
    }
    if (node.kind == Expression::kDict) {
      Entries entries;
      for (size_t i = 0; i < operands.size(); i += 2) {
        entries.emplace_back(operands[i].string(), operands[i + 1]);
      }
      return Value::Dict(entries);
    }
    Call call = {node.kind == Expression::kCall ? operands[0].function() : node.name};
    for (size_t i = 1; i < operands.size(); ++i) {
      call.arguments.emplace_back(node.operands[i].keyword, operands[i]);
    }
    if (node.kind == Expression::kCall) return CallFunction(call);
    if (node.kind == Expression::kMethod) return CallMethod(operands[0], call);
    if (node.kind == Expression::kFilter) return ApplyFilter(operands[0], call);
    return Value::Bool(ApplyTest(operands[0], call));
  }

  std::vector<Variables> scopes_;
  std::string output_;
  int line_ = 1;
  int64_t steps_ = 0, work_bytes_ = 0;
};

}  // namespace

std::string Render(const Block& body, Variables variables) {
  return Interpreter(std::move(variables)).Render(body);
}

}  // namespace text::jinja
