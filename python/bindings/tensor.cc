// The members of Tensor that describe it or read one value.

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <cstdint>
#include <numeric>
#include <optional>
#include <sstream>
#include <vector>

#include "lazy/tensor/record.h"
#include "python/bindings/binder.h"

namespace tenuto::python {
namespace {

nb::tuple Shape(In self) {
  nb::list sizes;
  for (int64_t dim = 0; dim < self.dim(); ++dim) {
    const std::optional<int64_t> known = [&] {
      TENUTO_QUERY("shape");
      return lazy::KnownSize(self, dim);
    }();
    sizes.append(known ? nb::cast(*known) : nb::cast(self.size(dim)));
  }
  return nb::tuple(sizes);
}

nb::tuple Strides(In self) {
  return nb::tuple(nb::cast(WithoutGil([&] { return self.strides().vec(); })));
}

Tensor Reversed(In self) {
  std::vector<int64_t> dims(self.dim());
  std::iota(dims.rbegin(), dims.rend(), 0);
  return self.permute(dims);
}

void RequireDimensions(In self, const char* message) {
  if (self.dim() == 0) throw nb::type_error(message);
}

int64_t Length(In self) {
  RequireDimensions(self, "len() of a 0-d tensor");
  return self.size(0);
}

auto Iterate(In self) {
  RequireDimensions(self, "iteration over a 0-d tensor");
  const nb::object rows = nb::cast(WithoutGil([&] { return self.unbind(); }));
  return nb::typed<nb::iterator, Tensor>(nb::iter(rows));
}

nb::object Item(In self) {
  return ToPython(WithoutGil([&] { return self.item(); }));
}

// Unlike `Item`, never a bool.
nb::int_ Integer(In self) { return nb::borrow<nb::int_>(nb::builtins()["int"](Item(self))); }

nb::int_ AsIndex(In self) {
  if (self.is_floating_point()) throw nb::type_error("only an integer tensor can be an index");
  return Integer(self);
}

nb::str Format(In self, const nb::str& spec) {
  const nb::object shown = self.dim() == 0 ? Item(self) : nb::repr(nb::cast(self));
  return nb::str(shown.attr("__format__")(spec));
}

}  // namespace

void BindTensor(Binder& bind) {
  const nb::call_guard<ReleaseGil> released;
  bind.tensor()
      .def_prop_ro("dtype", &Tensor::dtype)
      .def_prop_ro("ndim", &Tensor::dim)
      .def_prop_ro("shape", Shape, nb::sig("def shape(self) -> tuple[int | SymInt, ...]"),
                   "An int for each size that is known, and a SymInt for any other. Runs nothing.")
      .def_prop_ro("T", [](In self) { return WithoutGil([&] { return Reversed(self); }); })
      .def_prop_ro(
          "mT",
          [](In self) {
            return WithoutGil([&] { return self.transpose(self.dim() == 0 ? 0 : -2, -1); });
          })
      .def("dim", &Tensor::dim)
      .def("element_size", &Tensor::element_size)
      .def("is_floating_point", &Tensor::is_floating_point)
      .def("size", Shape, nb::sig("def size(self) -> tuple[int | SymInt, ...]"))
      .def("size", &Tensor::size, kDim)
      .def("stride", Strides, nb::sig("def stride(self) -> tuple[int, ...]"))
      .def("stride", &Tensor::stride, kDim, released)
      .def(
          "item", [](In self) { return self.item(); }, released)
      .def("__len__", Length, released)
      .def("__iter__", Iterate)
      .def(
          "__bool__", [](In self) { return self.item().toBool(); }, released)
      .def(
          "__float__", [](In self) { return self.item().toDouble(); }, released)
      .def("__int__", Integer)
      .def("__index__", AsIndex)
      .def("__format__", Format)
      .def("__repr__", [](In self) { return (std::ostringstream() << self).str(); }, released);
  bind.Method("numel", &Tensor::numel);
  bind.Method("storage_offset", &Tensor::storage_offset);
  bind.Method("is_contiguous", &Tensor::is_contiguous);
  bind.Method("is_alias_of", &Tensor::is_alias_of, kOther,
              "Whether the two are views of the same storage.");
}

}  // namespace tenuto::python
