#include "examples/text/chat/operators.h"

#include <algorithm>
#include <compare>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/numeric/int128.h"
#include "absl/strings/match.h"
#include "examples/text/input_file.h"

namespace text::jinja {
namespace {

using enum Value::Type;

bool Contains(const Value& whole, const Value& part) {
  if (whole.is(kString)) return absl::StrContains(whole.string(), part.string());
  const List items = whole.Items();
  return std::find(items.begin(), items.end(), part) != items.end();
}

std::strong_ordering Order(const Value& left, const Value& right) {
  return left.is(kString) ? left.string() <=> right.string() : left.integer() <=> right.integer();
}

// Python's division rounds down, and its remainder has the sign of the divisor.
absl::int128 Arithmetic(std::string_view symbol, absl::int128 left, absl::int128 right) {
  if (symbol == "+") return left + right;
  if (symbol == "-") return left - right;
  if (symbol == "*") return left * right;
  if (right == 0) Refuse("division by zero");
  const absl::int128 remainder = (left % right + right) % right;
  return symbol == "%" ? remainder : (left - remainder) / right;
}

}  // namespace

Value Binary(std::string_view symbol, const Value& left, const Value& right) {
  if (symbol == "==") return Value::Bool(left == right);
  if (symbol == "!=") return Value::Bool(left != right);
  if (symbol == "<") return Value::Bool(std::is_lt(Order(left, right)));
  if (symbol == "<=") return Value::Bool(std::is_lteq(Order(left, right)));
  if (symbol == ">") return Value::Bool(std::is_gt(Order(left, right)));
  if (symbol == ">=") return Value::Bool(std::is_gteq(Order(left, right)));
  if (symbol == "in") return Value::Bool(Contains(right, left));
  if (symbol == "~") return Value(left.Text() + right.Text());
  if (symbol == "+" && left.is(kString)) return Value(left.string() + right.string());
  if (symbol == "+" && left.is(kList)) {
    List items = left.list();
    items.insert(items.end(), right.list().begin(), right.list().end());
    return Value(std::move(items));
  }
  for (const Value* operand : {&left, &right}) {
    if (!operand->is_number()) operand->RefuseAs(absl::StrCat("an operand of '", symbol, "'"));
  }
  const absl::int128 result = Arithmetic(symbol, left.integer(), right.integer());
  if (result != static_cast<int64_t>(result)) Refuse("an integer does not fit in 64 bits");
  return Value(static_cast<int64_t>(result));
}

Value Item(const Value& object, const Value& key) {
  if (object.is(kUndefined)) object.RefuseAs("a dict");
  if ((object.is(kDict) || object.is(kNamespace)) && key.is(kString)) {
    if (const Value* found = object.Find(key.string())) return *found;
  } else if ((object.is(kList) || object.is(kString)) && key.is_number()) {
    const Value sequence = object.is(kList) ? object : Value(object.Items());
    const List& items = sequence.list();
    const int64_t index = key.integer() + (key.integer() < 0 ? std::ssize(items) : 0);
    if (0 <= index && index < std::ssize(items)) return items[index];
  }
  return Value::Undefined(key.Text());
}

Value Slice(const Value& object, const Value& start, const Value& stop, const Value& step) {
  const List items = object.is(kString) ? object.Items() : object.list();
  const int64_t size = std::ssize(items);
  const int64_t stride = step.is(kNone) ? 1 : std::clamp(step.integer(), -size - 1, size + 1);
  if (stride == 0) Refuse("the step of a slice is zero");
  // Going backwards, the bounds run from the last item to just before the first.
  const int64_t low = stride > 0 ? 0 : -1, high = low + size;
  const auto place = [&](const Value& bound, int64_t if_none) {
    if (bound.is(kNone)) return if_none;
    return std::clamp(bound.integer() + (bound.integer() < 0 ? size : 0), low, high);
  };
  const int64_t end = place(stop, stride > 0 ? high : low);
  List taken;
  for (int64_t i = place(start, stride > 0 ? low : high); (end - i) * stride > 0; i += stride) {
    taken.push_back(items[i]);
  }
  if (!object.is(kString)) return Value(std::move(taken));
  std::string text;
  for (const Value& character : taken) text += character.string();
  return Value(std::move(text));
}

}  // namespace text::jinja
