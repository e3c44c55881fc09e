#pragma once

// What the rows of the table are written in. A row names overloads and gives a function, whose
// parameters are the schema's arguments as Entry::Record describes them:
//
//   rows.Add("gelu", gelu);
//   rows.Add<Tensor(In, int64_t)>("round.decimals", round);  // of an overloaded function
//   rows.Add("embedding", [](In weight, In indices, Unused, Unused, Unused) { ... });
//
// A row only adapts arguments. What computes is in lazy/ops, or in aten/forms if only ATen has it.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "aten/table/table.h"
#include "tenuto/ops.h"

namespace tenuto::aten_ops {

// Short names for parameters.
using In = const Tensor&;  // None is an undefined tensor
using Any = const Operand&;
using Number = const Scalar&;
using Size = const SymInt&;
using MaybeSize = const std::optional<SymInt>&;
using MaybeDtype = std::optional<ScalarType>;
using Unused = const Value&;
using Pair = std::tuple<Tensor, Tensor>;
using Triple = std::tuple<Tensor, Tensor, Tensor>;

// Hands the call back to PyTorch.
[[noreturn]] void Refuse(std::string_view cause);
// For a call that Tenuto's op would take and eager's kernel may not. A condition that is too strict
// costs a fallback, and never a wrong error.
inline void RequireEagerTakes(bool holds) {
  if (!holds) Refuse("eager may refuse these arguments");
}
// ATen always passes alpha, beta and steps. Tenuto records less when a plain 1 is left out.
std::optional<Scalar> UnlessOne(Number factor);

// Unboxed<T>(value).get() is a T, which lives as long as both. It refuses a value of another kind.
template <typename T>
struct Unboxed;

#define TENUTO_UNBOXED(Type, Held)           \
  template <>                                \
  struct Unboxed<Type> {                     \
    explicit Unboxed(const Value& value);    \
    Held const& get() const { return held; } \
    Held held;                               \
  }
TENUTO_UNBOXED(bool, bool);
TENUTO_UNBOXED(int64_t, int64_t);
TENUTO_UNBOXED(double, double);
TENUTO_UNBOXED(ScalarType, ScalarType);
TENUTO_UNBOXED(std::string_view, std::string_view);
#undef TENUTO_UNBOXED

#define TENUTO_UNBOXED(Type)                  \
  template <>                                 \
  struct Unboxed<Type> {                      \
    explicit Unboxed(const Value& value);     \
    Type const& get() const { return *held; } \
    Type const* held;                         \
  }
TENUTO_UNBOXED(Tensor);
TENUTO_UNBOXED(Scalar);
TENUTO_UNBOXED(SymInt);
TENUTO_UNBOXED(Pairs);
TENUTO_UNBOXED(std::vector<double>);
#undef TENUTO_UNBOXED

// For a list of integers, None is an empty list, and one integer a list of it.
using IntegerList = absl::InlinedVector<int64_t, 6>;
#define TENUTO_UNBOXED(Type, Held)          \
  template <>                               \
  struct Unboxed<Type> {                    \
    explicit Unboxed(const Value& value);   \
    Type get() const { return Type(held); } \
    Held held;                              \
  }
TENUTO_UNBOXED(Operand, Operand);
TENUTO_UNBOXED(IntArrayRef, IntegerList);
TENUTO_UNBOXED(SymIntArrayRef, SymIntArrayRef);
TENUTO_UNBOXED(TensorList, TensorList);
#undef TENUTO_UNBOXED

template <>
struct Unboxed<Value> {
  const Value& get() const { return held; }
  const Value& held;
};

template <typename T>
struct Unboxed<std::optional<T>> {
  explicit Unboxed(const Value& value) {
    if (!std::holds_alternative<std::monostate>(value)) held.emplace(value);
  }
  std::optional<T> get() const { return held ? std::optional<T>(held->get()) : std::nullopt; }
  std::optional<Unboxed<T>> held;
};

// Boxed<T>::Append puts a result among the results. An undefined tensor is None.
template <typename T>
struct Boxed {
  static void Append(T result, Values& results) { results.emplace_back(std::move(result)); }
};
template <typename T>
struct Boxed<std::vector<T>> {
  static void Append(std::vector<T> list, Values& results) {
    for (T& each : list) Boxed<T>::Append(std::move(each), results);
  }
};
template <typename... T>
struct Boxed<std::tuple<T...>> {
  static void Append(std::tuple<T...> tuple, Values& results) {
    std::apply([&](T&... each) { (Boxed<T>::Append(std::move(each), results), ...); }, tuple);
  }
};

// Rows take plain function pointers, so that those of one signature share this glue.
template <typename Result, typename... Parameters>
Row RowOf(Result (*function)(Parameters...)) {
  const auto call = [](void (*erased)(), std::span<const Value> arguments, Values& results) {
    [&]<size_t... kPositions>(std::index_sequence<kPositions...>) {
      const auto typed = reinterpret_cast<Result (*)(Parameters...)>(erased);
      Boxed<Result>::Append(
          typed(Unboxed<std::remove_cvref_t<Parameters>>{arguments[kPositions]}.get()...), results);
    }(std::index_sequence_for<Parameters...>());
  };
  return {reinterpret_cast<void (*)()>(function), call, sizeof...(Parameters)};
}

class Rows {
 public:
  using Entries = std::map<std::string, Entry, std::less<>>;

  // Adds to the real rows of the entries, or to the complex ones.
  Rows(Entries& entries, Row Entry::* kind) : entries_(entries), kind_(kind) {}

  // `names` are separated by spaces.
  void Add(std::string_view names, Row row);
  template <typename Signature>
  void Add(std::string_view names, Signature* function) {
    Add(names, RowOf(function));
  }
  template <typename Lambda>
    requires std::is_empty_v<Lambda>
  void Add(std::string_view names, Lambda lambda) {
    Add(names, RowOf(+lambda));
  }

  // For a row that takes both real and complex arguments.
  void AddBoth(std::string_view names, auto function) {
    Add(names, function);
    Complex().Add(names, function);
  }
  // Lets these real rows serve complex tensors too: see Entry::linear_in.
  void MarkLinear(std::string_view names, std::initializer_list<int> arguments);

  // The same table, for rows that take complex arguments.
  Rows Complex() const { return {entries_, &Entry::complex}; }

 private:
  Entries& entries_;
  Row Entry::* kind_;
};

// One for each file of aten/rows.
void AddAlgebra(Rows& rows);
void AddComplex(Rows& rows);
void AddCreation(Rows& rows);
void AddElementwise(Rows& rows);
void AddIndexing(Rows& rows);
void AddLayers(Rows& rows);
void AddLosses(Rows& rows);
void AddRandom(Rows& rows);
void AddReductions(Rows& rows);
void AddSpatial(Rows& rows);
void AddSpecial(Rows& rows);
void AddViews(Rows& rows);
inline constexpr void (*kFamilies[])(Rows&) = {
    AddAlgebra, AddComplex, AddCreation,   AddElementwise, AddIndexing, AddLayers,
    AddLosses,  AddRandom,  AddReductions, AddSpatial,     AddSpecial,  AddViews,
};

}  // namespace tenuto::aten_ops
