#pragma once

// How the argument types of the op library come from Python objects. None runs the graph.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tenuto/tenuto.h"

namespace tenuto::python {

namespace nb = nanobind;

// The object inside an instance of a bound class, or null for any other Python object.
const Tensor* AsTensor(nb::handle object) noexcept;
const SymInt* AsSymInt(nb::handle object) noexcept;

// Whether the object is a tensor of any library.
bool IsArray(nb::handle object) noexcept;

// Each says whether the object is of that kind. NumPy's scalars count as Python's.
bool Load(nb::handle object, int64_t& value) noexcept;
bool Load(nb::handle object, SymInt& value) noexcept;
bool Load(nb::handle object, Scalar& value) noexcept;
// None is an undefined tensor, and an array of NumPy's or the like is shared: see FromDlpack.
bool Load(nb::handle object, Tensor& value) noexcept;
// A list or a tuple. One integer stands for a list of it, and None for an empty list.
bool Load(nb::handle object, std::vector<int64_t>& values) noexcept;
bool Load(nb::handle object, std::vector<SymInt>& values) noexcept;
// A list or a tuple.
bool Load(nb::handle object, std::vector<Tensor>& values) noexcept;

nb::object ToPython(const Scalar& value);

// A pair of tensors that Python sees as the named tuple ValuesAndIndices.
struct ValuesAndIndices {
  std::tuple<Tensor, Tensor> pair;
};
nb::handle ValuesAndIndicesType();

// Holds a `Stored` for the length of a call, and hands it over as an `Argument`.
template <typename Argument, typename Stored = Argument>
struct LoadingCaster {
  using Value = Argument;
  template <typename>
  using Cast = Argument;
  template <typename>
  static constexpr bool can_cast() {
    return true;
  }
  bool from_python(nb::handle object, uint8_t, nb::detail::cleanup_list*) noexcept {
    return Load(object, stored);
  }
  explicit operator Argument() const { return Argument(stored); }

  Stored stored;
};

// nanobind's own caster for an optional would let the stored list die before the call.
template <typename List, typename Stored>
struct OptionalListCaster : LoadingCaster<std::optional<List>, Stored> {
  bool from_python(nb::handle object, uint8_t, nb::detail::cleanup_list*) noexcept {
    is_given = !object.is_none();
    return !is_given || Load(object, this->stored);
  }
  explicit operator std::optional<List>() const {
    return is_given ? std::optional<List>(List(this->stored)) : std::nullopt;
  }

  bool is_given = false;
};

}  // namespace tenuto::python

namespace nanobind::detail {

// An array will do too, and None, where the argument allows it, is an undefined tensor. So
// it is in a result.
template <>
struct type_caster<tenuto::Tensor> : type_caster_base<tenuto::Tensor> {
  bool from_python(handle object, uint8_t flags, cleanup_list* cleanup) noexcept {
    is_loaded = !type_caster_base::from_python(object, flags, cleanup) || object.is_none();
    return !is_loaded || tenuto::python::Load(object, loaded);
  }
  operator Type&() { return is_loaded ? loaded : type_caster_base::operator Type&(); }
  operator Type*() { return &operator Type&(); }

  template <typename T>
  static handle from_cpp(T&& tensor, rv_policy policy, cleanup_list* cleanup) noexcept {
    if constexpr (!std::is_pointer_v<std::decay_t<T>>) {
      if (!tensor.defined()) return none().release();
    }
    return type_caster_base::from_cpp(std::forward<T>(tensor), policy, cleanup);
  }

  bool is_loaded = false;
  Type loaded;
};

template <>
struct type_caster<tenuto::SymInt> : type_caster_base<tenuto::SymInt> {
  static constexpr auto Name = io_name("int | SymInt", "SymInt");
  template <typename>
  using Cast = Type&;
  template <typename>
  static constexpr bool can_cast() {
    return true;
  }
  bool from_python(handle object, uint8_t, cleanup_list*) noexcept {
    return tenuto::python::Load(object, stored);
  }
  operator Type&() { return stored; }

  Type stored;
};

template <>
struct type_caster<tenuto::Scalar> : tenuto::python::LoadingCaster<tenuto::Scalar> {
  static constexpr auto Name = io_name("float | SymInt", "bool | int | float");
  static handle from_cpp(const Value& value, rv_policy, cleanup_list*) {
    return tenuto::python::ToPython(value).release();
  }
};

template <>
struct type_caster<tenuto::Operand>
    : tenuto::python::LoadingCaster<tenuto::Operand, tenuto::Scalar> {
  static constexpr auto Name = const_name("Tensor | float | SymInt");
  bool from_python(handle object, uint8_t, cleanup_list*) noexcept {
    tensor = tenuto::python::AsTensor(object);
    if (tensor != nullptr || tenuto::python::Load(object, stored)) return true;
    tensor = &array;
    return !object.is_none() && tenuto::python::Load(object, array);
  }
  explicit operator Value() const { return tensor != nullptr ? Value(*tensor) : Value(stored); }

  const tenuto::Tensor* tensor = nullptr;
  tenuto::Tensor array;
};

#define TENUTO_LIST_CASTER(List, Element, annotation)                                    \
  template <>                                                                            \
  struct type_caster<List> : tenuto::python::LoadingCaster<List, std::vector<Element>> { \
    static constexpr auto Name = const_name(annotation);                                 \
  };                                                                                     \
  template <>                                                                            \
  struct type_caster<std::optional<List>>                                                \
      : tenuto::python::OptionalListCaster<List, std::vector<Element>> {                 \
    static constexpr auto Name = optional_name(const_name(annotation));                  \
  };
TENUTO_LIST_CASTER(tenuto::IntArrayRef, int64_t, "int | Sequence[int]")
TENUTO_LIST_CASTER(tenuto::SymIntArrayRef, tenuto::SymInt, "int | SymInt | Sequence[int | SymInt]")
TENUTO_LIST_CASTER(tenuto::TensorList, tenuto::Tensor, "Sequence[Tensor | None]")
#undef TENUTO_LIST_CASTER

template <>
struct type_caster<tenuto::python::ValuesAndIndices> {
  static constexpr auto Name = const_name("ValuesAndIndices");
  static handle from_cpp(tenuto::python::ValuesAndIndices result, rv_policy, cleanup_list*) {
    auto& [values, indices] = result.pair;
    return tenuto::python::ValuesAndIndicesType()(std::move(values), std::move(indices)).release();
  }
};

}  // namespace nanobind::detail
