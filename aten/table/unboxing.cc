#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "aten/table/rows.h"
#include "lazy/ops/support/common.h"

namespace tenuto::aten_ops {
namespace {

template <typename T>
const T& Get(const Value& value, std::string_view kind) {
  const T* held = std::get_if<T>(&value);
  if (held == nullptr) Fail("an argument is not ", kind);
  return *held;
}

const SymInt& GetInteger(const Value& value) {
  const auto& number = Get<Scalar>(value, "an integer");
  if (number.isFloatingPoint()) Fail("an argument is not an integer");
  return lazy::AsSymInt(number);
}

// Python cannot tell what an empty list is of.
bool IsNoneOrEmpty(const Value& value) {
  const auto* list = std::get_if<std::vector<SymInt>>(&value);
  return std::holds_alternative<std::monostate>(value) || (list != nullptr && list->empty());
}

}  // namespace

void Refuse(std::string_view cause) { Fail(cause); }

std::optional<Scalar> UnlessOne(Number factor) {
  const bool is_plain = factor.type() == kInt64 && lazy::IsPlain(lazy::AsSymInt(factor));
  return is_plain && factor.toLong() == 1 ? std::nullopt : std::optional(factor);
}

Unboxed<bool>::Unboxed(const Value& value) : held(GetInteger(value) != 0) {}
Unboxed<int64_t>::Unboxed(const Value& value) : held(GetInteger(value)) {}
Unboxed<double>::Unboxed(const Value& value) : held(Get<Scalar>(value, "a number").toDouble()) {}
Unboxed<ScalarType>::Unboxed(const Value& value) : held(Get<ScalarType>(value, "a real dtype")) {}
Unboxed<std::string_view>::Unboxed(const Value& value)
    : held(Get<std::string_view>(value, "a string")) {}
Unboxed<Scalar>::Unboxed(const Value& value) : held(&Get<Scalar>(value, "a real number")) {}
Unboxed<Pairs>::Unboxed(const Value& value) : held(&Get<Pairs>(value, "a complex tensor")) {}
Unboxed<SymInt>::Unboxed(const Value& value) : held(&GetInteger(value)) {}

Unboxed<Tensor>::Unboxed(const Value& value) {
  static const Tensor kNone;
  const bool is_none = std::holds_alternative<std::monostate>(value);
  held = is_none ? &kNone : &Get<Tensor>(value, "a real tensor");
}

Unboxed<std::vector<double>>::Unboxed(const Value& value) {
  static const auto& none = *new std::vector<double>;
  held = IsNoneOrEmpty(value) ? &none : &Get<std::vector<double>>(value, "a list of floats");
}

Unboxed<Operand>::Unboxed(const Value& value)
    : held(std::holds_alternative<Tensor>(value)
               ? Operand(std::get<Tensor>(value))
               : Operand(Get<Scalar>(value, "a real tensor or number"))) {}

Unboxed<SymIntArrayRef>::Unboxed(const Value& value) {
  if (std::holds_alternative<Scalar>(value)) {
    held = GetInteger(value);
  } else if (!IsNoneOrEmpty(value)) {
    held = Get<std::vector<SymInt>>(value, "a list of integers");
  }
}

Unboxed<IntArrayRef>::Unboxed(const Value& value) {
  const SymIntArrayRef list = Unboxed<SymIntArrayRef>(value).get();
  for (size_t i = 0; i < list.size(); ++i) held.push_back(list[i]);
}

Unboxed<TensorList>::Unboxed(const Value& value) {
  if (!IsNoneOrEmpty(value)) held = Get<std::vector<Tensor>>(value, "a list of real tensors");
}

}  // namespace tenuto::aten_ops
