#include "examples/text/chat/expression_parser.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/numbers.h"
#include "examples/text/chat/limits.h"
#include "examples/text/input_file.h"

namespace text::jinja {
namespace {

Expression Constant(Value value) { return {.constant = std::move(value)}; }

void AddOperand(Expression& node, Expression operand) {
  node.height = std::max(node.height, operand.height + 1);
  if (node.height > kMaxExpressionHeight) {
    Refuse("an expression has more than ", kMaxExpressionHeight, " levels");
  }
  node.operands.push_back(std::move(operand));
}

template <typename... Operands>
Expression Node(Expression::Kind kind, std::string name, Operands... operands) {
  Expression node = {kind, std::move(name)};
  (AddOperand(node, std::move(operands)), ...);
  return node;
}

Expression NegatedIf(bool negated, Expression value) {
  return negated ? Node(Expression::kNot, "", std::move(value)) : std::move(value);
}

// Counts one level of the parser's recursion while it lives.
class Nested {
 public:
  explicit Nested(int& nesting) : nesting_(nesting) {
    if (++nesting_ > kMaxNesting) Refuse("an expression nests more than ", kMaxNesting, " deep");
  }
  ~Nested() { --nesting_; }

 private:
  int& nesting_;
};

}  // namespace

bool ExpressionParser::At(std::string_view text, size_t ahead) const {
  return ahead < rest_.size() && rest_[ahead].kind != Token::kString && rest_[ahead].text == text;
}

const std::string& ExpressionParser::Take() {
  return std::exchange(rest_, rest_.subspan(1))[0].text;
}

bool ExpressionParser::Skip(std::string_view text) {
  if (!At(text)) return false;
  Take();
  return true;
}

void ExpressionParser::RefuseNext() const {
  if (AtEnd()) Refuse("the tag ends too soon");
  Refuse("'", rest_[0].text, "' is not supported here");
}

void ExpressionParser::Expect(std::string_view text) {
  if (!Skip(text)) RefuseNext();
}

void ExpressionParser::ExpectEnd() const {
  if (!AtEnd()) RefuseNext();
}

std::string ExpressionParser::Name() {
  if (!At(Token::kName)) RefuseNext();
  return Take();
}

Expression ExpressionParser::Whole() {
  const Nested nested(nesting_);
  Expression value = Or();
  while (Skip("if")) {
    value = Node(Expression::kConditional, "", std::move(value), Or());
    AddOperand(value, Skip("else") ? Whole() : Constant(Value::Undefined("else")));
  }
  return value;
}

Expression ExpressionParser::Or() {
  Expression value = And();
  while (Skip("or")) value = Node(Expression::kOr, "", std::move(value), And());
  return value;
}

Expression ExpressionParser::And() {
  Expression value = Not();
  while (Skip("and")) value = Node(Expression::kAnd, "", std::move(value), Not());
  return value;
}

Expression ExpressionParser::Not() {
  if (!Skip("not")) return Comparison();
  const Nested nested(nesting_);
  return Node(Expression::kNot, "", Not());
}

Expression ExpressionParser::Comparison() {
  Expression left = Arithmetic(0);
  const bool negated = At("in", 1) && Skip("not");
  for (const char* symbol : {"==", "!=", "<", "<=", ">", ">=", "in"}) {
    if (Skip(symbol)) {
      return NegatedIf(negated, Node(Expression::kBinary, symbol, std::move(left), Arithmetic(0)));
    }
  }
  return left;
}

Expression ExpressionParser::Arithmetic(size_t level) {
  static const std::array<std::vector<std::string_view>, 3> kLevels = {
      {{"+", "-"}, {"~"}, {"*", "//", "%"}}};
  if (level == kLevels.size()) return Filters(Signed());
  Expression value = Arithmetic(level + 1);
  while (std::ranges::any_of(kLevels[level], [&](std::string_view symbol) { return At(symbol); })) {
    const std::string& symbol = Take();
    value = Node(Expression::kBinary, symbol, std::move(value), Arithmetic(level + 1));
  }
  return value;
}

Expression ExpressionParser::Filters(Expression value) {
  while (At("|") || At("is")) {
    if (Take() == "|") {
      value = WithArguments(Expression::kFilter, Name(), std::move(value));
    } else {
      value = Test(std::move(value));
    }
  }
  return value;
}

Expression ExpressionParser::Test(Expression value) {
  const bool negated = Skip("not");
  const bool has_parentheses = At("(", 1);
  Expression test = WithArguments(Expression::kTest, Name(), std::move(value));
  // One argument needs none, as in `role is equalto "user"`.
  const bool has_bare_argument = At(Token::kString) || At(Token::kNumber) || At("[") ||
                                 (At(Token::kName) && !At("else") && !At("or") && !At("and"));
  if (!has_parentheses && has_bare_argument) AddOperand(test, Postfixes(Primary()));
  return NegatedIf(negated, std::move(test));
}

Expression ExpressionParser::Signed() {
  if (!Skip("-")) return Postfixes(Primary());
  const Nested nested(nesting_);
  return Node(Expression::kBinary, "-", Constant(Value(int64_t{0})), Signed());
}

Expression ExpressionParser::Postfixes(Expression value) {
  while (true) {
    if (Skip("[")) {
      value = Subscript(std::move(value));
    } else if (At("(")) {
      value = WithArguments(Expression::kCall, "", std::move(value));
    } else if (!Skip(".")) {
      return value;
    } else if (At("(", 1)) {
      value = WithArguments(Expression::kMethod, Name(), std::move(value));
    } else {
      value = Node(Expression::kItem, "", std::move(value), Constant(Value(Name())));
    }
  }
}

Expression ExpressionParser::Subscript(Expression value) {
  const auto bound = [&] { return At(":") || At("]") ? Constant(Value::None()) : Whole(); };
  if (At("]")) RefuseNext();
  Expression node = Node(Expression::kItem, "", std::move(value), bound());
  if (Skip(":")) {
    node.kind = Expression::kSlice;
    AddOperand(node, bound());
    AddOperand(node, Skip(":") ? bound() : Constant(Value::None()));
  }
  Expect("]");
  return node;
}

Expression ExpressionParser::WithArguments(Expression::Kind kind, std::string name,
                                           Expression first) {
  Expression node = Node(kind, std::move(name), std::move(first));
  if (!Skip("(")) return node;
  while (!Skip(")")) {
    std::string keyword;
    if (At("=", 1)) {
      keyword = Name();
      Expect("=");
    }
    AddOperand(node, Whole());
    node.operands.back().keyword = std::move(keyword);
    if (!At(")")) Expect(",");
  }
  return node;
}

Expression ExpressionParser::Primary() {
  if (At(Token::kString)) {
    std::string text;
    while (At(Token::kString)) text += Unescape(Take());
    return Constant(Value(std::move(text)));
  }
  if (At(Token::kNumber)) {
    int64_t number = 0;
    if (!absl::SimpleAtoi(rest_[0].text, &number)) RefuseNext();
    Take();
    return Constant(Value(number));
  }
  if (Skip("true") || Skip("True")) return Constant(Value::Bool(true));
  if (Skip("false") || Skip("False")) return Constant(Value::Bool(false));
  if (Skip("none") || Skip("None")) return Constant(Value::None());
  return At(Token::kName) ? Node(Expression::kVariable, Take()) : Brackets();
}

// A tuple is read as a list.
Expression ExpressionParser::Brackets() {
  if (!At("(") && !At("[") && !At("{")) RefuseNext();
  const std::string& opener = Take();
  const std::string_view closer = opener == "(" ? ")" : opener == "[" ? "]" : "}";
  Expression node = Node(opener == "{" ? Expression::kDict : Expression::kList, "");
  while (!Skip(closer)) {
    Expression item = Whole();
    if (opener == "(" && node.operands.empty() && Skip(")")) return item;
    AddOperand(node, std::move(item));
    if (node.kind == Expression::kDict) {
      Expect(":");
      AddOperand(node, Whole());
    }
    if (!At(closer)) Expect(",");
  }
  return node;
}

}  // namespace text::jinja
