#pragma once

// The simplifier's rules as text, for tests and for solvers. Sums and products need none, since
// they have a normal form.

#include <string_view>
#include <vector>

namespace tenuto::symint {

// Wherever `condition` holds, `pattern` equals `result`. The letters stand for any integers. The
// expressions are written as parse.h reads them, and the condition is a list of comparisons.
struct RuleText {
  std::string_view pattern;
  std::string_view result;
  std::string_view condition;
};

std::vector<RuleText> ListRules();

}  // namespace tenuto::symint
