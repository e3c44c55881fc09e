#include "python/bindings/binder.h"

#include <nanobind/nanobind.h>

#include <utility>

namespace tenuto::python {

Binder::Binder(nb::module_ module)
    : module_(std::move(module)),
      tensor_(module_, "Tensor", nb::is_final(), nb::is_weak_referenceable(),
              "A lazy tensor. Its dtype and shape are known at once, and its values when read.") {
  module_.attr("__all__") = public_names_;
  module_.attr("ValuesAndIndices") = ValuesAndIndicesType();
  module_.attr("op_families") = families_;
  Publish("Tensor");
  Publish("ValuesAndIndices");
}

void Binder::Publish(const char* name) {
  const nb::str text(name);
  if (PySequence_Contains(public_names_.ptr(), text.ptr()) == 0) public_names_.append(text);
}

void Binder::BeginFamily(const char* title) {
  family_ = nb::list();
  if (title != nullptr) families_[title] = family_;
}

void Binder::List(const char* name) { family_.append(name); }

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
