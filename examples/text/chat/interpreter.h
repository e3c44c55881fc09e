#pragma once

#include <map>
#include <string>

#include "examples/text/chat/syntax.h"
#include "examples/text/chat/value.h"

namespace text::jinja {

using Variables = std::map<std::string, Value>;

// Runs a template. An error starts with the line that was reached.
std::string Render(const Block& body, Variables variables);

}  // namespace text::jinja
