// The extension module tenuto._C.

#include <nanobind/nanobind.h>

#include <exception>
#include <string>
#include <utility>

#include "ir/dtype.h"
#include "python/bindings/binder.h"
#include "python/bindings/interrupts.h"
#include "tenuto/tenuto.h"

namespace tenuto::python {
namespace {

struct NamedDtype {
  const char* name;
  ScalarType dtype;
};

constexpr NamedDtype kDtypeAliases[] = {
    {"short", kInt16},  {"int", kInt32},     {"long", kInt64},
    {"half", kFloat16}, {"float", kFloat32}, {"double", kFloat64},
};

void BindDtypes(Binder& bind) {
  nb::enum_<ScalarType> dtype(bind.module(), "dtype", "The type of a tensor's elements.");
  bind.Publish("dtype");
  for (const ir::DTypeInfo& row : ir::kDTypes)
    dtype.value(std::string(row.name).c_str(), row.dtype);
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
  for (const ir::DTypeInfo& row : ir::kDTypes) publish({std::string(row.name).c_str(), row.dtype});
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
  PauseRunsOnCtrlC(module);
  Binder bind(module);
  for (const auto part :
       {BindDtypes, BindSymInt, BindTensor, BindData, BindDlpack, BindOperators, BindSubscripts})
    part(bind);
  constexpr std::pair<const char*, void (*)(Binder&)> kFamilies[] = {
      {"Making tensors", BindCreation},
      {"Random numbers", BindRandom},
      {"Elementwise", BindElementwise},
      {"Special functions", BindSpecial},
      {"In place", BindInPlace},
      {"Views and copies", BindLayout},
      {"Devices", BindDevices},
      {"Reductions and products", BindReductions},
      {"Statistics", BindStatistics},
      {"Linear algebra and Fourier transforms", BindAlgebra},
      {"Indexing and searching", BindIndexing},
      {"Layers", BindLayers},
      {"Convolution, pooling and resizing", BindSpatial},
      {"Losses", BindLosses}};
  for (const auto& [title, part] : kFamilies) {
    bind.BeginFamily(title);
    part(bind);
  }
  bind.BeginFamily(nullptr);
  for (const auto part : {BindAutograd, BindExecution, BindDebugging, BindFiles, BindGenerator,
                          BindTracing, BindAten})
    part(bind);
  bind.Finish();
}

}  // namespace

}  // namespace tenuto::python

// NOLINTNEXTLINE(performance-unnecessary-value-param)
NB_MODULE(_C, module) { tenuto::python::BindAll(module); }
