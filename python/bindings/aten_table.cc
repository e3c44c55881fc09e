// The table of aten/table/table.h, through which torch.compile and export record.

#include <nanobind/nanobind.h>

#include <algorithm>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "aten/table/table.h"
#include "python/bindings/binder.h"

namespace tenuto::python {
namespace {

using aten_ops::Entry;
using aten_ops::Value;

Value ListOf(const nb::list& list) {
  const auto has = [&](auto is_of_kind) {
    return std::any_of(list.begin(), list.end(), is_of_kind);
  };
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
  if (ScalarType dtype; nb::try_cast(object, dtype, /*convert=*/false)) return dtype;
  if (Scalar number; Load(object, number)) return number;
  nb::raise_type_error("Tenuto takes no argument like %s", nb::repr(object).c_str());
}

std::vector<Tensor> Record(const Entry& entry, const nb::list& arguments,
                           ScalarType default_float) {
  aten_ops::Values values;
  for (const nb::handle argument : arguments) values.push_back(ValueOf(argument));
  std::vector<Tensor> tensors;
  for (Value& result : WithoutGil([&] { return entry.Record(values, default_float); })) {
    if (!std::holds_alternative<Tensor>(result)) throw nb::type_error("a result is complex");
    tensors.push_back(std::get<Tensor>(std::move(result)));
  }
  return tensors;
}

}  // namespace

void BindAten(Binder& bind) {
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
