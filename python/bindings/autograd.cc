// Gradients: tenuto/autograd.h.

#include <nanobind/nanobind.h>

#include <optional>
#include <vector>

#include "python/bindings/binder.h"

namespace tenuto::python {
namespace {

std::optional<Tensor> IfDefined(const Tensor& tensor) {
  return tensor.defined() ? std::optional(tensor) : std::nullopt;
}

std::vector<std::optional<Tensor>> Grad(TensorList outputs, TensorList inputs,
                                        std::optional<TensorList> grad_outputs,
                                        std::optional<bool> retain_graph, bool create_graph,
                                        bool allow_unused) {
  std::vector<std::optional<Tensor>> gradients;
  for (const Tensor& gradient : autograd::grad(outputs, inputs, grad_outputs.value_or(TensorList()),
                                               retain_graph, create_graph, allow_unused)) {
    gradients.push_back(IfDefined(gradient));
  }
  return gradients;
}

struct NoGrad {
  std::vector<bool> previous;
};

}  // namespace

void BindAutograd(Binder& bind) {
  const nb::arg_v retain = Optional("retain_graph"), create = "create_graph"_a = false;
  bind.Method("requires_grad_", &Tensor::requires_grad_, "requires_grad"_a = true);
  bind.Method("detach", &Tensor::detach);
  bind.Method("backward",
              nb::overload_cast<In, std::optional<bool>, bool>(&Tensor::backward, nb::const_),
              Optional("gradient"), retain, create);
  bind.tensor()
      .def_prop_ro("requires_grad", &Tensor::requires_grad)
      .def_prop_ro("is_leaf", &Tensor::is_leaf)
      .def_prop_rw(
          "grad", [](In self) { return IfDefined(self.grad()); },
          [](In self, const std::optional<Tensor>& value) {
            self.mutable_grad() = value.value_or(Tensor());
          },
          nb::for_setter(nb::arg("value").none()));
  bind.Function("grad", Grad, "outputs"_a, "inputs"_a, Optional("grad_outputs"), retain, create,
                "allow_unused"_a = false);
  nb::class_<NoGrad>(bind.module(), "no_grad", nb::is_final(),
                     "A context in which this thread's results require no gradient.")
      .def(nb::init<>())
      .def("__enter__",
           [](NoGrad& self) {
             self.previous.push_back(GradMode::is_enabled());
             GradMode::set_enabled(false);
           })
      .def("__exit__", [](NoGrad& self, const nb::args&) {
        if (self.previous.empty()) throw nb::value_error("no_grad: it was not entered");
        GradMode::set_enabled(self.previous.back());
        self.previous.pop_back();
      });
  bind.Publish("no_grad");
}

}  // namespace tenuto::python
