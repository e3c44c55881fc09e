#pragma once

// Python's operators, on the types that a template has.

#include <string_view>

#include "examples/text/chat/value.h"

namespace text::jinja {

// Arithmetic, comparisons, `~` and `in`.
Value Binary(std::string_view symbol, const Value& left, const Value& right);

// `object[key]`, which is undefined if there is no such item.
Value Item(const Value& object, const Value& key);
// A bound that was left out is none.
Value Slice(const Value& object, const Value& start, const Value& stop, const Value& step);

}  // namespace text::jinja
