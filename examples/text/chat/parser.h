#pragma once

#include <string_view>

#include "examples/text/chat/syntax.h"

namespace text::jinja {

// Throws only if the template is past a limit, or if its tags are not closed or do not pair up.
Block Parse(std::string_view source);

}  // namespace text::jinja
