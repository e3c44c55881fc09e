#pragma once

// A parsed template. What the parser cannot read becomes a node of the kind kRefused, so that it
// stops only a rendering that reaches it: templates use more of Jinja in their parts for tools.

#include <cstdint>
#include <string>
#include <vector>

#include "examples/text/chat/value.h"

namespace text::jinja {

struct Expression {
  // In the comments, a, b, c and d are the operands.
  enum Kind : uint8_t {
    kRefused,      // `name` says why
    kConstant,     // `constant`
    kVariable,     // name
    kList,         // [a, b, ...]
    kDict,         // {a: b, c: d, ...}
    kItem,         // a[b], or a.b with the name as a constant
    kSlice,        // a[b:c:d]
    kNot,          // not a
    kAnd,          // a and b
    kOr,           // a or b
    kBinary,       // a name b
    kConditional,  // a if b else c
    kCall,         // a(b, ...)
    kMethod,       // a.name(b, ...)
    kFilter,       // a | name(b, ...)
    kTest,         // a is name(b, ...)
  };

  Kind kind = kConstant;
  std::string name;
  std::vector<Expression> operands;
  Value constant = Value::None();
  std::string keyword;  // if this is an argument that is given by name
  int height = 1;
};

struct Statement {
  enum Kind : uint8_t {
    kPrint,         // {{ value }}, or plain text
    kIf,            // if value: body, else: otherwise
    kFor,           // for names in value if filter: body, else: otherwise
    kSet,           // set names = value
    kSetAttribute,  // set names[0].names[1] = value
    kBreak,
    kContinue,
  };

  Kind kind = kPrint;
  int line = 0;
  Expression value;
  Expression filter = {.constant = Value::Bool(true)};
  std::vector<std::string> names;
  std::vector<Statement> body, otherwise;
};

using Block = std::vector<Statement>;

}  // namespace text::jinja
