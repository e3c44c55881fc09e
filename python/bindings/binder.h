#pragma once

// What the tables of bindings are written in. A row gives a name, a function and its keywords:
//
//   bind.Op("softmax", softmax, kInput, kDim, Optional("dtype"));
//
// Rows take plain function pointers, so that those of one signature share their glue.

#include <nanobind/nanobind.h>

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "python/bindings/casters.h"
#include "python/bindings/gil.h"
#include "tenuto/tenuto.h"

namespace tenuto::python {

using nb::literals::operator""_a;

// Short names for spelling out which overload a row means.
using In = const Tensor&;
using Number = const Scalar&;
using Size = const SymInt&;
using MaybeDtype = std::optional<ScalarType>;
using Pair = std::tuple<Tensor, Tensor>;

inline constexpr nb::arg kInput("input"), kOther("other"), kDim("dim");
inline constexpr nb::kw_only kKeywordsOnly;
inline nb::arg_v Optional(const char* name) { return nb::arg(name) = nb::none(); }

class Binder {
 public:
  explicit Binder(nb::module_ module);

  nb::module_& module() { return module_; }
  nb::class_<Tensor>& tensor() { return tensor_; }

  // Adds a name of the module to `__all__`.
  void Publish(const char* name);

  // The rows that follow are listed under this title in docs/op_list.md. With null, they are not.
  void BeginFamily(const char* title);

  // `tenuto.name(...)`. A second row of the same name adds an overload.
  template <typename Signature, typename... Extra>
  [[gnu::noinline]] void Function(const char* name, Signature* function, const Extra&... extra) {
    module_.def(name, function, nb::call_guard<ReleaseGil>(), extra...);
    Publish(name);
    List(name);
  }

  // `tenuto.linalg.solve(...)` for the name "linalg_solve". tenuto/linalg.py imports it.
  template <typename Signature, typename... Extra>
  [[gnu::noinline]] void InModule(const char* name, Signature* function, const Extra&... extra) {
    module_.def(name, function, nb::call_guard<ReleaseGil>(), extra...);
    std::string dotted = name;
    dotted[dotted.find('_')] = '.';
    List(dotted.c_str());
  }

  // Both `tenuto.name(x, ...)` and `x.name(...)`.
  template <typename Signature, typename... Extra>
  void Op(const char* name, Signature* function, const Extra&... extra) {
    Function(name, function, extra...);
    ShareAsMethod(name);
  }

  // An Op whose result is the named tuple (values, indices).
  template <typename... Args, typename... Extra>
  [[gnu::noinline]] void Selection(const char* name, Pair (*function)(Args...),
                                   const Extra&... extra) {
    module_.def(
        name, [function](Args... args) { return ValuesAndIndices{function(args...)}; },
        nb::call_guard<ReleaseGil>(), extra...);
    Publish(name);
    List(name);
    ShareAsMethod(name);
  }

  // Only `x.name(...)`. An in-place method gives back the very object that it was called on.
  template <typename Callable, typename... Extra>
  [[gnu::noinline]] void Method(const char* name, Callable method, const Extra&... extra) {
    tensor_.def(name, method, nb::call_guard<ReleaseGil>(), nb::rv_policy::reference, extra...);
    List(name);
  }

  // Makes the module's function a method of Tensor too, with all its overloads.
  void ShareAsMethod(const char* name);
  // Makes those methods. It comes last, as adding an overload replaces a function's object.
  void Finish();

 private:
  void List(const char* name);

  nb::module_ module_;
  nb::class_<Tensor> tensor_;
  nb::list public_names_, shared_names_, family_;
  nb::dict families_;
};

// The arguments of `x.view(2, 3)`, for a function that takes them as a list.
template <typename Element>
std::vector<Element> Gathered(const nb::args& arguments) {
  std::vector<Element> list;
  if (arguments.empty() || !Load(arguments, list)) throw nb::next_overload();
  return list;
}

// Turns `method(x, list)` into `method(x, *list)`.
template <typename Element, typename List>
auto Spread(Tensor (Tensor::*method)(List) const) {
  return [method](const Tensor& self, const nb::args& arguments) {
    const std::vector<Element> list = Gathered<Element>(arguments);
    return WithoutGil([&] { return (self.*method)(list); });
  };
}

// One for each file of bindings.
void BindAlgebra(Binder& bind);
void BindAten(Binder& bind);
void BindAutograd(Binder& bind);
void BindCreation(Binder& bind);
void BindData(Binder& bind);
void BindDebugging(Binder& bind);
void BindDevices(Binder& bind);
void BindDlpack(Binder& bind);
void BindElementwise(Binder& bind);
void BindExecution(Binder& bind);
void BindFiles(Binder& bind);
void BindGenerator(Binder& bind);
void BindIndexing(Binder& bind);
void BindInPlace(Binder& bind);
void BindLayers(Binder& bind);
void BindLayout(Binder& bind);
void BindLosses(Binder& bind);
void BindOperators(Binder& bind);
void BindRandom(Binder& bind);
void BindReductions(Binder& bind);
void BindSpatial(Binder& bind);
void BindSpecial(Binder& bind);
void BindStatistics(Binder& bind);
void BindSubscripts(Binder& bind);
void BindSymInt(Binder& bind);
void BindTensor(Binder& bind);
void BindTracing(Binder& bind);

}  // namespace tenuto::python
