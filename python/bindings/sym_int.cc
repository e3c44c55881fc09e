// The class SymInt.

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <cstdint>
#include <sstream>
#include <utility>

#include "python/bindings/binder.h"

namespace tenuto::python {
namespace {

struct Arithmetic {
  const char *name, *reflected;
  SymInt (*apply)(Size, Size);
};

constexpr Arithmetic kArithmetic[] = {
    {"__add__", "__radd__", [](Size a, Size b) { return a + b; }},
    {"__sub__", "__rsub__", [](Size a, Size b) { return a - b; }},
    {"__mul__", "__rmul__", [](Size a, Size b) { return a * b; }},
    {"__floordiv__", "__rfloordiv__", [](Size a, Size b) { return a / b; }},
    {"__mod__", "__rmod__", [](Size a, Size b) { return a % b; }},
};

constexpr std::pair<const char*, bool (*)(Size, Size)> kComparisons[] = {
    {"__eq__", [](Size a, Size b) { return a == b; }},
    {"__ne__", [](Size a, Size b) { return a != b; }},
    {"__lt__", [](Size a, Size b) { return a < b; }},
    {"__le__", [](Size a, Size b) { return a <= b; }},
    {"__gt__", [](Size a, Size b) { return a > b; }},
    {"__ge__", [](Size a, Size b) { return a >= b; }},
};

nb::int_ Evaluate(Size size) {
  return nb::int_(WithoutGil([&] { return static_cast<int64_t>(size); }));
}

// A result that is not a size is what Python's float gives for the value.
template <typename Result>
void AddFloatOperator(nb::class_<SymInt>& type, const char* name) {
  type.def(
      name,
      [name](Size self, Number other) {
        const double right = WithoutGil([&] { return other.toDouble(); });
        return nb::cast<Result>(nb::float_(Evaluate(self)).attr(name)(right));
      },
      nb::is_operator());
}

}  // namespace

void BindSymInt(Binder& bind) {
  nb::class_<SymInt> type(bind.module(), "SymInt", nb::is_final(),
                          "A size, which may depend on data that has not been computed.\n\n"
                          "Integer arithmetic on it, and passing it to an op, run nothing. int()\n"
                          "and comparisons run what it needs, unless the simplifier knows.");
  bind.Publish("SymInt");
  const nb::call_guard<ReleaseGil> released;

  for (const auto& [name, reflected, apply] : kArithmetic) {
    type.def(name, apply, nb::is_operator(), released);
    type.def(
        reflected, [apply](Size self, Size other) { return apply(other, self); }, nb::is_operator(),
        released);
    for (const char* each : {name, reflected}) AddFloatOperator<double>(type, each);
  }
  for (const char* name : {"__truediv__", "__rtruediv__"}) AddFloatOperator<double>(type, name);
  for (const auto& [name, compare] : kComparisons) {
    type.def(name, compare, nb::is_operator(), released);
    AddFloatOperator<bool>(type, name);
  }
  type.def(
          "__pow__",
          [](Size self, nb::int_ power) { return Evaluate(self).attr("__pow__")(power); },
          nb::is_operator())
      .def(
          "__pow__",
          [](Size self, nb::float_ power) {
            return nb::float_(Evaluate(self)).attr("__pow__")(power);
          },
          nb::is_operator())
      .def(
          "__neg__", [](Size self) { return -self; }, released)
      .def("__pos__", [](Size self) { return self; })
      .def(
          "__abs__", [](Size self) { return self.max(-self); }, released)
      .def(
          "min", [](Size self, Size other) { return self.min(other); }, kOther, released)
      .def(
          "max", [](Size self, Size other) { return self.max(other); }, kOther, released)
      .def(
          "is_symbolic", [](Size self) { return self.is_symbolic(); }, released,
          "Whether the value is unknown until something runs.")
      .def("__index__", Evaluate)
      .def("__int__", Evaluate)
      .def("__float__", [](Size self) { return nb::float_(Evaluate(self)); })
      .def(
          "__bool__", [](Size self) { return self != 0; }, released)
      .def("__hash__", [](Size self) { return nb::hash(Evaluate(self)); })
      .def("__repr__", [](Size self) { return (std::ostringstream() << self).str(); }, released);

  bind.Function("sym_min", +[](Size a, Size b) { return a.min(b); }, "a"_a, "b"_a);
  bind.Function("sym_max", +[](Size a, Size b) { return a.max(b); }, "a"_a, "b"_a);
}

}  // namespace tenuto::python
