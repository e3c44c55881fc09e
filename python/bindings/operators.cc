// Python's operators on tensors.

#include <nanobind/nanobind.h>

#include <utility>
#include <vector>

#include "python/bindings/binder.h"
#include "python/bindings/dlpack.h"

namespace tenuto::python {
namespace {

using Other = const Operand&;
using Forward = Tensor (*)(In, Other);

struct Arithmetic {
  const char *name, *reflected_name, *in_place_name;
  Forward forward;
  Tensor (*reflected)(In, Number);
  In (*in_place)(In, Other);
};

// `reflected` computes `other op self`.
#define TENUTO_ROW(name, op, reflected)                  \
  {"__" #name "__",                                      \
   "__r" #name "__",                                     \
   "__i" #name "__",                                     \
   [](In self, Other other) { return op(self, other); }, \
   [](In self, Number other) { return reflected; },      \
   [](In self, Other other) -> In { return self.op##_(other); }}
constexpr Arithmetic kArithmetic[] = {
    TENUTO_ROW(add, add, other + self),
    TENUTO_ROW(sub, sub, other - self),
    TENUTO_ROW(mul, mul, other* self),
    // PyTorch's operator rounds twice, unlike its `div`.
    TENUTO_ROW(truediv, div, self.reciprocal() * other),
    TENUTO_ROW(floordiv, floor_divide, floor_divide(other, self)),
    TENUTO_ROW(mod, remainder, other % self),
    TENUTO_ROW(pow, pow, pow(other, self)),
    TENUTO_ROW(and, bitwise_and, other& self),
    TENUTO_ROW(or, bitwise_or, other | self),
    TENUTO_ROW(xor, bitwise_xor, other ^ self),
    TENUTO_ROW(lshift, bitwise_left_shift, other << self),
    TENUTO_ROW(rshift, bitwise_right_shift, other >> self),
};
#undef TENUTO_ROW

constexpr std::pair<const char*, Forward> kComparisons[] = {
    {"__eq__", eq}, {"__ne__", ne}, {"__lt__", lt}, {"__le__", le}, {"__gt__", gt}, {"__ge__", ge},
};

constexpr std::pair<const char*, Tensor (*)(In)> kUnary[] = {
    {"__neg__", neg},
    {"__pos__", [](In self) { return self; }},
    {"__abs__", abs},
    {"__invert__", bitwise_not},
};

// The last overload of an operator. Giving up on an array would make `==` compare identities, and
// `+=` bind the name to a new array.
nb::object Decline(In /*self*/, nb::handle other) {
  if (IsArray(other)) FromDlpack(other);  // throws what is wrong with it
  return nb::not_implemented();
}

}  // namespace

void BindOperators(Binder& bind) {
  std::vector<const char*> names = {"__matmul__"};
  for (const Arithmetic& row : kArithmetic) {
    bind.Method(row.name, row.forward, nb::is_operator());
    bind.Method(row.reflected_name, row.reflected, nb::is_operator());
    bind.Method(row.in_place_name, row.in_place, nb::is_operator());
    names.insert(names.end(), {row.name, row.in_place_name});
  }
  for (const auto& [name, compare] : kComparisons) {
    bind.Method(name, compare, nb::is_operator());
    names.push_back(name);
  }
  for (const auto& [name, apply] : kUnary) bind.Method(name, apply);
  bind.Method("__matmul__", &Tensor::matmul, nb::is_operator());
  for (const char* name : names) bind.tensor().def(name, Decline, nb::is_operator());
  bind.Method("__contains__",
              [](In self, Other other) { return eq(self, other).any().item<bool>(); });
}

}  // namespace tenuto::python
