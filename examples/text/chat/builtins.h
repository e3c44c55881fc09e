#pragma once

// What a template can call. A name or an argument that is not here is refused.

#include <string>
#include <string_view>

#include "examples/text/chat/value.h"

namespace text::jinja {

// A call's name and arguments. The key of a positional argument is "".
struct Call {
  std::string name;
  Entries arguments;
};

bool IsFunction(std::string_view name);

Value CallFunction(const Call& call);
Value CallMethod(const Value& object, const Call& call);
Value ApplyFilter(const Value& value, const Call& call);
bool ApplyTest(const Value& value, const Call& call);

}  // namespace text::jinja
