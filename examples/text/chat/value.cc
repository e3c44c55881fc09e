#include "examples/text/chat/value.h"

#include <algorithm>
#include <array>

#include "examples/text/chat/limits.h"
#include "examples/text/chat/python_text.h"
#include "examples/text/input_file.h"
#include "examples/text/tokenizer/utf8.h"

namespace text::jinja {
namespace {

constexpr int64_t kItemBytes = sizeof(Value);

void Put(Entries& entries, const std::string& key, const Value& value) {
  const auto found = std::ranges::find(entries, key, &Entries::value_type::first);
  if (found == entries.end()) {
    entries.emplace_back(key, value);
  } else {
    found->second = value;
  }
}

}  // namespace

void RequireFits(int64_t bytes) {
  if (bytes > kMaxValueBytes)
    Refuse("a text or list is past the limit of ", kMaxValueBytes, " bytes");
}

Value::Value(std::string text) : type_(Type::kString), bytes_(std::ssize(text)) {
  RequireFits(bytes_);
  text_ = std::make_shared<const std::string>(std::move(text));
}

Value::Value(List items) : type_(Type::kList) {
  for (const Value& item : items) CountItem(item, 0);
  items_ = std::make_shared<const List>(std::move(items));
}

Value Value::Undefined(std::string name) {
  Value value(std::move(name));
  value.type_ = Type::kUndefined;
  return value;
}

Value Value::None() { return Value(Type::kNone); }

Value Value::Bool(bool value) {
  Value result(Type::kBool);
  result.number_ = value ? 1 : 0;
  return result;
}

Value Value::Generator(List items) {
  Value value(std::move(items));
  value.type_ = Type::kGenerator;
  return value;
}

Value Value::Dict(const Entries& entries) {
  Value value(Type::kDict);
  value.entries_ = std::make_shared<Entries>();
  for (const auto& [key, item] : entries) {
    value.CountItem(item, std::ssize(key));
    Put(*value.entries_, key, item);
  }
  return value;
}

Value Value::Namespace(const Entries& entries) {
  Value value = Dict(entries);
  value.type_ = Type::kNamespace;
  return value;
}

Value Value::Function(std::string name) {
  Value value(std::move(name));
  value.type_ = Type::kFunction;
  return value;
}

void Value::CountItem(const Value& item, int64_t key_bytes) {
  if (item.is(Type::kNamespace)) item.RefuseAs("part of another value");
  depth_ = std::max(depth_, item.depth_ + 1);
  if (depth_ > kMaxNesting) Refuse("a value nests more than ", kMaxNesting, " deep");
  bytes_ += kItemBytes + key_bytes + item.bytes_;
  RequireFits(bytes_);
}

void Value::RefuseAs(std::string_view use) const {
  constexpr std::array kNames = {"",       "none",        "a boolean", "an integer",  "a string",
                                 "a list", "a generator", "a dict",    "a namespace", "a function"};
  if (is(Type::kUndefined)) Refuse("'", *text_, "' is undefined");
  Refuse(kNames[static_cast<int>(type_)], " is not supported as ", use);
}

int64_t Value::integer() const {
  if (!is_number()) RefuseAs("a number");
  return number_;
}

const std::string& Value::string() const {
  if (!is(Type::kString)) RefuseAs("a string");
  return *text_;
}

const std::string& Value::function() const {
  if (!is(Type::kFunction)) RefuseAs("a function");
  return *text_;
}

const List& Value::list() const {
  if (!is(Type::kList)) RefuseAs("a list");
  return *items_;
}

const Entries& Value::entries() const {
  if (entries_ == nullptr) RefuseAs("a dict");
  return *entries_;
}

const Value* Value::Find(std::string_view key) const {
  const auto found = std::ranges::find(entries(), key, &Entries::value_type::first);
  return found == entries().end() ? nullptr : &found->second;
}

void Value::SetAttribute(const std::string& name, const Value& value) const {
  if (!is(Type::kNamespace)) RefuseAs("a namespace");
  if (value.is(Type::kNamespace)) value.RefuseAs("part of another value");
  Put(*entries_, name, value);
}

bool Value::IsTrue() const {
  if (is(Type::kUndefined) || is(Type::kNone)) return false;
  if (is_number()) return number_ != 0;
  if (is(Type::kString)) return !text_->empty();
  if (is(Type::kList)) return !items_->empty();
  return !is(Type::kDict) || !entries_->empty();
}

std::string Value::Text() const {
  if (is(Type::kUndefined)) return "";
  if (is(Type::kNone)) return "None";
  if (is(Type::kBool)) return IsTrue() ? "True" : "False";
  if (is(Type::kInteger)) return std::to_string(number_);
  if (!is(Type::kString)) RefuseAs("text to print");
  return *text_;
}

List Value::Items() const {
  if (items_ != nullptr) return *items_;
  List items;
  if (is(Type::kDict)) {
    for (const auto& [key, value] : *entries_) items.emplace_back(key);
  } else if (is(Type::kString)) {
    RequireFits(CountCharacters(*text_) * kItemBytes);
    for (std::string_view rest = *text_; !rest.empty(); rest.remove_prefix(items.back().bytes())) {
      items.emplace_back(std::string(FirstCharacter(rest)));
    }
  } else if (!is(Type::kUndefined)) {
    RefuseAs("a sequence");
  }
  return items;
}

bool Value::operator==(const Value& other) const {
  if (is_number() && other.is_number()) return number_ == other.number_;
  if (type_ != other.type_) return false;
  if (is(Type::kString) || is(Type::kFunction)) return *text_ == *other.text_;
  if (is(Type::kList)) return *items_ == *other.items_;
  if (!is(Type::kDict)) return items_ == other.items_ && entries_ == other.entries_;
  return entries_->size() == other.entries_->size() &&
         std::ranges::all_of(*entries_, [&](const auto& entry) {
           const Value* theirs = other.Find(entry.first);
           return theirs != nullptr && *theirs == entry.second;
         });
}

}  // namespace text::jinja
