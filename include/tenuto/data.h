#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <vector>

#include "tenuto/array_ref.h"
#include "tenuto/dtype.h"
#include "tenuto/scalar.h"
#include "tenuto/tensor.h"

#pragma GCC visibility push(default)
namespace tenuto {
namespace detail {

// A number, or braces of them nested to any depth.
struct Literal {
  Literal() : is_list(true) {}
  template <typename T>
    requires std::is_arithmetic_v<T> || Element<T>
  Literal(T number) : value(number) {}
  Literal(std::initializer_list<Literal> list) : is_list(true), elements(list) {}

  bool is_list = false;
  Scalar value;
  std::vector<Literal> elements;
};

Tensor FromArray(const void* data, int64_t count, ScalarType type, std::optional<ScalarType> dtype);

}  // namespace detail

// A copy of `tensor(3.5)`, `tensor({{1, 2}, {3, 4}})` or a vector. Unless `dtype` says otherwise,
// integers become int64 and floating-point numbers float32.
Tensor tensor(const detail::Literal& data, std::optional<ScalarType> dtype = {});
template <detail::Element T>
Tensor tensor(const std::vector<T>& data, std::optional<ScalarType> dtype = {}) {
  if constexpr (std::is_same_v<T, bool>) {
    const std::vector<uint8_t> bytes(data.begin(), data.end());
    return detail::FromArray(bytes.data(), std::ssize(data), kBool, dtype);
  } else {
    return detail::FromArray(data.data(), std::ssize(data), detail::DtypeOf<T>(), dtype);
  }
}

// A tensor over the caller's memory, which must outlive it. `deleter` is called when it has died.
//
// An op and its gradient see the memory as it is when the op is called, and an in-place op writes
// to it at once. For that, an op that reads it runs before it returns, and so fuses with no later
// op. `from_blob(...).clone()` pays for one copy and is an ordinary tensor, so use it for weights.
Tensor from_blob(void* data, IntArrayRef sizes, ScalarType dtype = kFloat32);
Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides, ScalarType dtype = kFloat32);
Tensor from_blob(void* data, IntArrayRef sizes, std::function<void(void*)> deleter,
                 ScalarType dtype = kFloat32);
Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides,
                 std::function<void(void*)> deleter, ScalarType dtype = kFloat32);

}  // namespace tenuto
#pragma GCC visibility pop
