#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "examples/text/chat/lexer.h"
#include "examples/text/chat/syntax.h"

namespace text::jinja {

// Reads the tokens of one tag. It throws at one that does not fit, and names it.
class ExpressionParser {
 public:
  explicit ExpressionParser(std::span<const Token> tokens) : rest_(tokens) {}

  Expression Whole();
  // Stops at an `if`, which in a `for` starts the filter.
  Expression Or();
  std::string Name();

  // These take a keyword or a symbol.
  bool Skip(std::string_view text);
  void Expect(std::string_view text);

  bool AtEnd() const { return rest_.empty(); }
  void ExpectEnd() const;

 private:
  // From the loosest binding to the tightest.
  Expression And();
  Expression Not();
  Expression Comparison();
  Expression Arithmetic(size_t level);
  Expression Filters(Expression value);
  Expression Signed();
  Expression Postfixes(Expression value);
  Expression Primary();

  Expression Test(Expression value);
  Expression Subscript(Expression value);
  Expression Brackets();
  // Adds the arguments in parentheses, if there are any, to the operands.
  Expression WithArguments(Expression::Kind kind, std::string name, Expression first);

  bool At(std::string_view text, size_t ahead = 0) const;
  bool At(Token::Kind kind) const { return !AtEnd() && rest_[0].kind == kind; }
  const std::string& Take();
  [[noreturn]] void RefuseNext() const;

  std::span<const Token> rest_;
  int nesting_ = 0;
};

}  // namespace text::jinja
