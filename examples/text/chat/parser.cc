#include "examples/text/chat/parser.h"

#include <exception>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "examples/text/chat/expression_parser.h"
#include "examples/text/chat/lexer.h"
#include "examples/text/chat/limits.h"
#include "examples/text/input_file.h"
#include "examples/text/tokenizer/utf8.h"

namespace text::jinja {
namespace {

std::string_view Keyword(const Tag& tag) {
  if (tag.kind != Tag::kStatement || tag.tokens.empty()) return "";
  return tag.tokens[0].text;
}

bool EndsBlock(std::string_view keyword) {
  return keyword == "elif" || keyword == "else" || keyword == "endif" || keyword == "endfor";
}

std::vector<std::string> Names(ExpressionParser& parser) {
  std::vector<std::string> names = {parser.Name()};
  while (parser.Skip(",")) names.push_back(parser.Name());
  return names;
}

void ReadFor(ExpressionParser& parser, Statement& statement) {
  statement.kind = Statement::kFor;
  statement.names = Names(parser);
  parser.Expect("in");
  statement.value = parser.Or();
  if (parser.Skip("if")) statement.filter = parser.Whole();
}

void ReadSet(ExpressionParser& parser, Statement& statement) {
  statement.kind = Statement::kSet;
  statement.names = Names(parser);
  if (statement.names.size() == 1 && parser.Skip(".")) {
    statement.kind = Statement::kSetAttribute;
    statement.names.push_back(parser.Name());
  }
  if (parser.AtEnd()) Refuse("'set' with a block is not supported");
  parser.Expect("=");
  statement.value = parser.Whole();
}

// All of a statement that is within its own tag.
Statement Head(const Tag& tag, bool in_loop) try {
  Statement statement = {.line = tag.line};
  ExpressionParser parser(tag.tokens);
  if (tag.kind == Tag::kText) {
    statement.value.constant = Value(tag.text);
  } else if (tag.kind == Tag::kPrint) {
    statement.value = parser.Whole();
  } else if (const std::string keyword = parser.Name(); keyword == "if" || keyword == "elif") {
    statement.kind = Statement::kIf;
    statement.value = parser.Or();
  } else if (keyword == "for") {
    ReadFor(parser, statement);
  } else if (keyword == "set") {
    ReadSet(parser, statement);
  } else if (keyword == "break" || keyword == "continue") {
    if (!in_loop) Refuse("'", keyword, "' is outside a loop");
    statement.kind = keyword == "break" ? Statement::kBreak : Statement::kContinue;
  } else {
    Refuse("the statement '", keyword, "' is not supported");
  }
  parser.ExpectEnd();
  return statement;
} catch (const std::exception& error) {
  return {.line = tag.line, .value = {Expression::kRefused, error.what()}};
}

class BlockParser {
 public:
  explicit BlockParser(std::span<const Tag> tags) : rest_(tags) {}

  Block Whole() {
    Block block = Read(0, /*in_loop=*/false);
    if (!rest_.empty())
      Refuse("line ", rest_[0].line, ": '", Keyword(rest_[0]), "' closes nothing");
    return block;
  }

 private:
  const Tag& Take() { return std::exchange(rest_, rest_.subspan(1))[0]; }

  bool SkipBare(std::string_view keyword) {
    if (rest_.empty() || Keyword(rest_[0]) != keyword || rest_[0].tokens.size() > 1) return false;
    Take();
    return true;
  }

  Block Read(int depth, bool in_loop) {
    Block block;
    while (!rest_.empty() && !EndsBlock(Keyword(rest_[0]))) {
      block.push_back(ReadStatement(Take(), depth, in_loop));
    }
    return block;
  }

  Statement ReadStatement(const Tag& tag, int depth, bool in_loop) {
    Statement statement = Head(tag, in_loop);
    const std::string_view keyword = Keyword(tag);
    const bool is_loop = keyword == "for";
    if (!is_loop && keyword != "if" && keyword != "elif") return statement;
    if (depth == kMaxNesting) {
      Refuse("line ", tag.line, ": the statements nest more than ", kMaxNesting, " deep");
    }
    statement.body = Read(depth + 1, in_loop || is_loop);
    if (!is_loop && !rest_.empty() && Keyword(rest_[0]) == "elif") {
      // It is an `if` within the `else`, which takes the `endif` of both.
      statement.otherwise.push_back(ReadStatement(Take(), depth + 1, in_loop));
      return statement;
    }
    if (SkipBare("else")) statement.otherwise = Read(depth + 1, in_loop);
    if (!SkipBare(is_loop ? "endfor" : "endif")) {
      Refuse("line ", tag.line, ": '", keyword, "' is not closed");
    }
    return statement;
  }

  std::span<const Tag> rest_;
};

}  // namespace

Block Parse(std::string_view source) {
  if (std::ssize(source) > kMaxTemplateBytes) {
    Refuse("the template has more than the limit of ", kMaxTemplateBytes, " bytes");
  }
  if (const auto offset = FindInvalidUtf8(source)) {
    Refuse("the template is not valid UTF-8 at byte ", *offset);
  }
  const std::vector<Tag> tags = Lex(source);
  return BlockParser(tags).Whole();
}

}  // namespace text::jinja
