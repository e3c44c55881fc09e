#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace text::jinja {

class Value;
using List = std::vector<Value>;
using Entries = std::vector<std::pair<std::string, Value>>;  // in the order of insertion

// A Python value, as a cheap handle. Only a namespace can change, and nothing may hold one, so
// there are no cycles and a value's size is known when it is made.
class Value {
 public:
  enum class Type : uint8_t {
    kUndefined,
    kNone,
    kBool,
    kInteger,
    kString,
    kList,
    kGenerator,  // what filters such as `selectattr` give: always true, and with no length
    kDict,
    kNamespace,
    kFunction,
  };

  // The name is for the error, if it is ever used as more than nothing.
  static Value Undefined(std::string name);
  static Value None();
  static Value Bool(bool value);
  static Value Generator(List items);
  static Value Dict(const Entries& entries);
  static Value Namespace(const Entries& entries);
  static Value Function(std::string name);
  explicit Value(int64_t number) : type_(Type::kInteger), number_(number) {}
  explicit Value(std::string text);
  explicit Value(List items);

  Type type() const { return type_; }
  bool is(Type type) const { return type_ == type; }
  bool is_number() const { return is(Type::kInteger) || is(Type::kBool); }
  // About the memory that a copy of all it holds would take.
  int64_t bytes() const { return bytes_; }

  // These refuse another type.
  int64_t integer() const;
  const std::string& string() const;
  const std::string& function() const;
  const List& list() const;
  const Entries& entries() const;  // of a dict or a namespace

  const Value* Find(std::string_view key) const;
  void SetAttribute(const std::string& name, const Value& value) const;

  bool IsTrue() const;
  // What `{{ value }}` prints.
  std::string Text() const;
  // What a `for` goes through.
  List Items() const;
  bool operator==(const Value& other) const;

  // Says that this value is of the wrong type for `use`.
  [[noreturn]] void RefuseAs(std::string_view use) const;

 private:
  explicit Value(Type type) : type_(type) {}

  void CountItem(const Value& item, int64_t key_bytes);

  Type type_;
  int depth_ = 0;
  int64_t bytes_ = 0;
  int64_t number_ = 0;
  std::shared_ptr<const std::string> text_;
  std::shared_ptr<const List> items_;
  std::shared_ptr<Entries> entries_;
};

// Refuses a size that is past the limit of one value.
void RequireFits(int64_t bytes);

}  // namespace text::jinja
