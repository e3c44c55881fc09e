// The extension module tenuto._C.

#include <nanobind/nanobind.h>

#include <exception>
#include <utility>

#include "python/binder.h"
#include "tenuto/tenuto.h"

namespace tenuto::python {
namespace {

struct NamedDtype {
  const char* name;
  ScalarType dtype;
};

constexpr NamedDtype kDtypes[] = {
    {"bool", kBool},       {"uint8", kUInt8},     {"int8", kInt8},       {"int16", kInt16},
    {"int32", kInt32},     {"int64", kInt64},     {"float16", kFloat16}, {"bfloat16", kBFloat16},
    {"float32", kFloat32}, {"float64", kFloat64},
};
constexpr NamedDtype kDtypeAliases[] = {
    {"short", kInt16},  {"int", kInt32},     {"long", kInt64},
    {"half", kFloat16}, {"float", kFloat32}, {"double", kFloat64},
};

void BindDtypes(Binder& bind) {
  nb::enum_<ScalarType> dtype(bind.module(), "dtype", "The type of a tensor's elements.");
  bind.Publish("dtype");
  for (const auto& [name, value] : kDtypes) dtype.value(name, value);
  const auto describe = [](nb::handle self) {
    return nb::str("tenuto.{}").format(self.attr("name"));
  };
  dtype.def("__repr__", describe).def("__str__", describe);

  const auto publish = [&bind](const NamedDtype& row) {
    bind.module().attr(row.name) = row.dtype;
    bind.Publish(row.name);
  };
  const auto add_cast = [&bind](const char* name, ScalarType to) {
    bind.Method(name, [to](const Tensor& self) { return self.to(to); });
  };
  for (const NamedDtype& row : kDtypes) publish(row);
  for (const NamedDtype& row : kDtypeAliases) {
    publish(row);
    add_cast(row.name, row.dtype);
  }
  add_cast("bool", kBool);
  add_cast("bfloat16", kBFloat16);
}

// nanobind makes any other Error a RuntimeError.
void TranslateError(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const IndexError& error) {
    PyErr_SetString(PyExc_IndexError, error.what());
  } catch (const ZeroDivisionError& error) {
    PyErr_SetString(PyExc_ZeroDivisionError, error.what());
  } catch (const OutOfMemoryError& error) {
    PyErr_SetString(PyExc_MemoryError, error.what());
  }
}

void BindAll(const nb::module_& module) {
  // Tensors that are alive at exit are no fault.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(TranslateError);
  Binder bind(module);
  for (const auto part :
       {BindDtypes,     BindSymInt,   BindTensor,      BindData,     BindDlpack,    BindOperators,
        BindSubscripts, BindCreation, BindElementwise, BindInPlace,  BindLayout,    BindReductions,
        BindIndexing,   BindLayers,   BindSpatial,     BindAutograd, BindExecution, BindDebugging,
        BindFiles,      BindRandom,   BindTracing}) {
    part(bind);
  }
  bind.Finish();
}

}  // namespace

Binder::Binder(nb::module_ module)
    : module_(std::move(module)),
      tensor_(module_, "Tensor", nb::is_final(), nb::is_weak_referenceable(),
              "A lazy tensor. Its dtype and shape are known at once, and its values when read.") {
  module_.attr("__all__") = public_names_;
  module_.attr("ValuesAndIndices") = ValuesAndIndicesType();
  Publish("Tensor");
  Publish("ValuesAndIndices");
}

void Binder::Publish(const char* name) {
  const nb::str text(name);
  if (PySequence_Contains(public_names_.ptr(), text.ptr()) == 0) public_names_.append(text);
}

void Binder::ShareAsMethod(const char* name) { shared_names_.append(name); }

void Binder::Finish() {
  // The stable ABI lacks PyInstanceMethod_New, but its type is an ordinary class.
  nb::object method_of;
  for (const nb::handle type : nb::builtins()["object"].attr("__subclasses__")()) {
    if (nb::type_name(type).equal(nb::str("instancemethod"))) method_of = nb::borrow(type);
  }
  for (const nb::handle name : shared_names_) tensor_.attr(name) = method_of(module_.attr(name));
}

}  // namespace tenuto::python

// NOLINTNEXTLINE(performance-unnecessary-value-param)
NB_MODULE(_C, module) { tenuto::python::BindAll(module); }
