// The table of aten/table/table.h, through which torch.compile and export record.

#include <nanobind/nanobind.h>
#include <nanobind/stl/complex.h>

#include <algorithm>
#include <complex>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "aten/table/table.h"
#include "python/bindings/binder.h"

namespace tenuto::python {
namespace {

using aten_ops::ComplexDtype;
using aten_ops::Entry;
using aten_ops::Pairs;
using aten_ops::Value;

Value ListOf(const nb::list& list) {
  const auto has = [&](auto is_of_kind) {
    return std::any_of(list.begin(), list.end(), is_of_kind);
  };
  if (has([](nb::handle each) { return nb::isinstance<Pairs>(each); })) {
    std::vector<Pairs> pairs;
    for (const nb::handle each : list) {
      if (!nb::isinstance<Pairs>(each)) throw nb::type_error("a list mixes real and complex");
      pairs.push_back(nb::cast<Pairs>(each));
    }
    return pairs;
  }
  if (has([](nb::handle each) { return each.is_none() || AsTensor(each) != nullptr; })) {
    if (std::vector<Tensor> tensors; Load(list, tensors)) return tensors;
    throw nb::type_error("a list mixes tensors with other values");
  }
  if (has([](nb::handle each) { return nb::isinstance<nb::float_>(each); })) {
    return nb::cast<std::vector<double>>(list);
  }
  std::vector<SymInt> integers;
  for (const nb::handle each : list) {
    const SymInt* size = AsSymInt(each);
    integers.push_back(size != nullptr ? *size : SymInt(nb::cast<int64_t>(nb::int_(each))));
  }
  return integers;
}

Value ValueOf(nb::handle object) {
  if (object.is_none()) return {};
  if (const Tensor* tensor = AsTensor(object)) return *tensor;
  if (nb::isinstance<nb::list>(object)) return ListOf(nb::borrow<nb::list>(object));
  if (nb::isinstance<nb::str>(object)) return nb::cast<std::string_view>(object);
  if (nb::isinstance<Pairs>(object)) return nb::cast<Pairs>(object);
  if (nb::isinstance<ComplexDtype>(object)) return nb::cast<ComplexDtype>(object);
  if (PyComplex_Check(object.ptr())) return nb::cast<std::complex<double>>(object);
  if (ScalarType dtype; nb::try_cast(object, dtype, /*convert=*/false)) return dtype;
  if (Scalar number; Load(object, number)) return number;
  nb::raise_type_error("Tenuto takes no argument like %s", nb::repr(object).c_str());
}

nb::list Record(const Entry& entry, const nb::list& arguments, ScalarType default_float) {
  aten_ops::Values values;
  for (const nb::handle argument : arguments) values.push_back(ValueOf(argument));
  nb::list results;
  for (Value& result : WithoutGil([&] { return entry.Record(values, default_float); })) {
    auto* pairs = std::get_if<Pairs>(&result);
    results.append(pairs != nullptr ? nb::cast(std::move(*pairs))
                                    : nb::cast(std::get<Tensor>(std::move(result))));
  }
  return results;
}

}  // namespace

void BindAten(Binder& bind) {
  nb::class_<Pairs>(bind.module(), "Pairs", nb::is_final(),
                    "A complex tensor, as real numbers with a last dimension of 2.")
      .def(nb::init<Tensor>(), "tensor"_a)
      .def_prop_ro("tensor", [](const Pairs& pairs) { return pairs.tensor; });
  nb::class_<ComplexDtype>(bind.module(), "ComplexDtype", nb::is_final())
      .def(nb::init<ScalarType>(), "part"_a);
  nb::class_<Entry>(bind.module(), "AtenEntry", nb::is_final(), "An overload of one of ATen's ops.")
      .def_prop_ro("name", [](const Entry& entry) -> std::string_view { return entry.name; })
      .def_prop_ro(
          "arity",
          [](const Entry& entry) { return std::max(entry.real.arity, entry.complex.arity); })
      .def("record", Record,
           nb::sig("def record(self, arguments: list[Any], default_float: dtype, /) -> list[Any]"));
  bind.module()
      .def("aten_entries", aten_ops::AllEntries, nb::rv_policy::reference)
      .def("is_left_out", aten_ops::IsLeftOut, "argument"_a);
}

}  // namespace tenuto::python
