#include "examples/text/chat/builtins.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <ctime>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "examples/text/chat/operators.h"
#include "examples/text/chat/python_text.h"
#include "examples/text/chat/to_json.h"
#include "examples/text/input_file.h"

namespace text::jinja {
namespace {

using enum Value::Type;

// Hands out a call's arguments in order, and knows whether any were left over.
class Arguments {
 public:
  explicit Arguments(const Call& call) : name_(call.name), rest_(call.arguments) {}

  // The next positional argument, or else the one of this name.
  std::optional<Value> Optional(std::string_view keyword = "") {
    const auto found = std::ranges::find_if(
        rest_, [&](const auto& one) { return one.first.empty() || one.first == keyword; });
    if (found == rest_.end()) return std::nullopt;
    Value value = found->second;
    rest_.erase(found);
    return value;
  }

  Value Next() {
    std::optional<Value> value = Optional();
    if (!value) Refuse("'", name_, "' needs another positional argument");
    return *std::move(value);
  }

  std::optional<Value> Named(std::string_view keyword) {
    if (!rest_.empty() && rest_[0].first.empty()) RequireAllTaken();
    return Optional(keyword);
  }

  Entries Rest() { return std::exchange(rest_, {}); }

  void RequireAllTaken() const {
    if (rest_.empty()) return;
    if (rest_[0].first.empty()) Refuse("'", name_, "' is not supported with so many arguments");
    Refuse("the argument '", rest_[0].first, "' of '", name_, "' is not supported");
  }

 private:
  std::string name_;
  Entries rest_;
};

Value Now(const std::string& format) {
  // Python fills these in itself.
  for (const char* field : {"%f", "%z", "%Z", "%:z"}) {
    if (absl::StrContains(format, field)) Refuse(field, " in strftime_now is not supported");
  }
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  std::array<char, 1024> text{};
  const size_t size = std::strftime(text.data(), text.size(), format.c_str(), &local);
  if (size == 0 && !format.empty()) Refuse("the text of strftime_now is too long");
  return Value(std::string(text.data(), size));
}

Value Range(Arguments& arguments) {
  int64_t start = 0, stop = arguments.Next().integer();
  if (const auto second = arguments.Optional()) start = std::exchange(stop, second->integer());
  const int64_t step = arguments.Optional().value_or(Value(int64_t{1})).integer();
  if (step == 0) Refuse("the step of a range is zero");
  List numbers;
  for (int64_t i = start; step > 0 ? i < stop : i > stop;) {
    numbers.emplace_back(i);
    RequireFits(numbers.size() * sizeof(Value));
    if (__builtin_add_overflow(i, step, &i)) break;
  }
  return Value(std::move(numbers));
}

Value Strip(std::string_view text, std::string_view method, const std::optional<Value>& argument) {
  std::optional<std::string_view> characters;
  if (argument && !argument->is(kNone)) characters = argument->string();
  if (method != "rstrip") text = StripLeft(text, characters);
  if (method != "lstrip") text = StripRight(text, characters);
  return Value(std::string(text));
}

Value Split(const std::string& text, const std::string& separator) {
  if (separator.empty()) Refuse("an empty string is not supported as a separator");
  List parts;
  for (const std::string_view part : absl::StrSplit(text, separator)) {
    parts.emplace_back(std::string(part));
    RequireFits(parts.size() * sizeof(Value));
  }
  return Value(std::move(parts));
}

Value Join(const List& items, const std::string& separator) {
  std::string text;
  for (const Value& item : items) {
    if (&item != items.data()) text += separator;
    text += item.Text();
    RequireFits(std::ssize(text));
  }
  return Value(std::move(text));
}

Value Replace(const std::string& text, Arguments& arguments) {
  const Value parts = Split(text, arguments.Next().string());
  return Join(parts.list(), arguments.Next().string());
}

// Templates use these on roles. Python's rules for other alphabets are not here.
Value ChangeCase(std::string text, const std::string& name) {
  if (!std::ranges::all_of(text, absl::ascii_isascii)) {
    Refuse("'", name, "' is not supported on text that is not ASCII");
  }
  text = name == "upper" ? absl::AsciiStrToUpper(text) : absl::AsciiStrToLower(text);
  if (name == "capitalize" && !text.empty()) text[0] = absl::ascii_toupper(text[0]);
  return Value(std::move(text));
}

bool ChangesCase(const std::string& name) {
  return name == "upper" || name == "lower" || name == "capitalize";
}

List Pairs(const Value& dict) {
  List pairs;
  for (const auto& [key, value] : dict.entries()) pairs.emplace_back(List{Value(key), value});
  return pairs;
}

int64_t Length(const Value& value) {
  if (value.is(kGenerator)) value.RefuseAs("something with a length");
  if (value.is(kString)) return CountCharacters(value.string());
  return value.is(kList) ? std::ssize(value.list()) : std::ssize(value.Items());
}

// The filters select, reject, selectattr and rejectattr.
Value Select(const Value& sequence, const std::string& name, Arguments& arguments) {
  const std::optional<Value> key =
      name.ends_with("attr") ? std::optional(arguments.Next()) : std::nullopt;
  if (key && absl::StrContains(key->Text(), ".")) {
    Refuse("a path with a dot is not supported in '", name, "'");
  }
  std::optional<Call> test;
  if (const auto test_name = arguments.Optional()) test = {test_name->string(), arguments.Rest()};
  List kept;
  for (const Value& item : sequence.IsTrue() ? sequence.Items() : List()) {
    const Value tested = key ? Item(item, *key) : item;
    const bool passes = test ? ApplyTest(tested, *test) : tested.IsTrue();
    if (passes == name.starts_with("select")) kept.push_back(item);
  }
  return Value::Generator(std::move(kept));
}

Value Function(const std::string& name, Arguments& arguments) {
  if (name == "raise_exception") Refuse(arguments.Next().Text());
  if (name == "strftime_now") return Now(arguments.Next().string());
  if (name == "range") return Range(arguments);
  if (name != "namespace") Refuse("the function '", name, "' is not supported");
  if (arguments.Optional()) Refuse("'namespace' is not supported with a positional argument");
  return Value::Namespace(arguments.Rest());
}

Value Method(const Value& object, const std::string& name, Arguments& arguments) {
  if (object.is(kString)) {
    const std::string& text = object.string();
    if (name == "strip" || name == "lstrip" || name == "rstrip") {
      return Strip(text, name, arguments.Optional());
    }
    if (name == "startswith") return Value::Bool(text.starts_with(arguments.Next().string()));
    if (name == "endswith") return Value::Bool(text.ends_with(arguments.Next().string()));
    if (name == "split") return Split(text, arguments.Next().string());
    if (name == "replace") return Replace(text, arguments);
    if (ChangesCase(name)) return ChangeCase(text, name);
  } else if (object.is(kDict)) {
    if (name == "items") return Value(Pairs(object));
    if (name == "get") {
      const Value* found = object.Find(arguments.Next().string());
      const Value otherwise = arguments.Optional().value_or(Value::None());
      return found != nullptr ? *found : otherwise;
    }
  }
  object.RefuseAs(absl::StrCat("the object of the method '", name, "'"));
}

Value Filter(const Value& value, const std::string& name, Arguments& arguments) {
  if (name == "trim") return Strip(value.Text(), "strip", arguments.Optional("chars"));
  if (name == "length" || name == "count") return Value(Length(value));
  if (name == "string") return Value(value.Text());
  if (name == "list") return Value(value.Items());
  if (name == "items") return Value::Generator(value.is(kUndefined) ? List() : Pairs(value));
  if (name == "replace") return Replace(value.Text(), arguments);
  if (ChangesCase(name)) return ChangeCase(value.Text(), name);
  if (name == "join") {
    return Join(value.Items(), arguments.Optional("d").value_or(Value(std::string())).Text());
  }
  if (name == "first" || name == "last") {
    return Item(Value(value.Items()), Value(int64_t{name == "first" ? 0 : -1}));
  }
  if (name == "default") {
    const Value otherwise = arguments.Optional("default_value").value_or(Value(std::string()));
    const bool if_false = arguments.Optional("boolean").value_or(Value::None()).IsTrue();
    return value.is(kUndefined) || (if_false && !value.IsTrue()) ? otherwise : value;
  }
  if (name == "tojson") {
    const Value indent = arguments.Named("indent").value_or(Value::None());
    return Value(ToJson(value, indent.is(kNone) ? std::nullopt : std::optional(indent.integer())));
  }
  if (name == "select" || name == "reject" || name == "selectattr" || name == "rejectattr") {
    return Select(value, name, arguments);
  }
  Refuse("the filter '", name, "' is not supported");
}

bool Test(const Value& value, const std::string& name, Arguments& arguments) {
  const bool is_sequence =
      value.is(kString) || value.is(kList) || value.is(kDict) || value.is(kUndefined);
  if (name == "defined") return !value.is(kUndefined);
  if (name == "undefined") return value.is(kUndefined);
  if (name == "none") return value.is(kNone);
  if (name == "boolean") return value.is(kBool);
  if (name == "true" || name == "false")
    return value.is(kBool) && value.IsTrue() == (name == "true");
  if (name == "integer") return value.is(kInteger);
  if (name == "number") return value.is_number();
  if (name == "string") return value.is(kString);
  if (name == "mapping") return value.is(kDict);
  if (name == "sequence") return is_sequence;
  if (name == "iterable") return is_sequence || value.is(kGenerator);
  if (name == "even" || name == "odd") return (value.integer() % 2 == 0) == (name == "even");
  if (name == "equalto" || name == "eq" || name == "==") return value == arguments.Next();
  if (name == "ne" || name == "!=") return value != arguments.Next();
  if (name == "in") return Binary("in", value, arguments.Next()).IsTrue();
  Refuse("the test '", name, "' is not supported");
}

// Calls one of the four above, and refuses the arguments that it did not take.
template <typename Builtin, typename... Object>
auto Invoke(Builtin builtin, const Call& call, const Object&... object) {
  Arguments arguments(call);
  auto result = builtin(object..., call.name, arguments);
  arguments.RequireAllTaken();
  return result;
}

}  // namespace

// Jinja's other functions are defined too, so that calling one is refused by its name.
bool IsFunction(std::string_view name) {
  constexpr std::array<std::string_view, 8> kNames = {"raise_exception", "strftime_now", "range",
                                                      "namespace",       "dict",         "cycler",
                                                      "joiner",          "lipsum"};
  return std::ranges::count(kNames, name) > 0;
}

Value CallFunction(const Call& call) { return Invoke(Function, call); }
Value CallMethod(const Value& object, const Call& call) { return Invoke(Method, call, object); }
Value ApplyFilter(const Value& value, const Call& call) { return Invoke(Filter, call, value); }
bool ApplyTest(const Value& value, const Call& call) { return Invoke(Test, call, value); }

}  // namespace text::jinja
