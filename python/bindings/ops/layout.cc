// The ops of tenuto/ops_layout.h.

#include <cstdint>

#include "python/bindings/binder.h"

namespace tenuto::python {
namespace {

// Methods that take a list, or its elements as arguments: `x.view((2, 3))` or `x.view(2, 3)`.
template <typename Element, typename List>
void BindListMethod(Binder& bind, const char* name, Tensor (Tensor::*method)(List) const,
                    const nb::arg& list) {
  bind.Method(name, method, list);
  bind.tensor().def(name, Spread<Element>(method), list);
}

void BindViews(Binder& bind) {
  bind.Function("reshape", reshape, kInput, "shape"_a);
  bind.Function("permute", permute, kInput, "dims"_a);
  BindListMethod<SymInt>(bind, "reshape", &Tensor::reshape, "shape"_a);
  bind.Method("view", [](In self, ScalarType dtype) { return self.view(dtype); }, "dtype"_a);
  BindListMethod<SymInt, SymIntArrayRef>(bind, "view", &Tensor::view, "size"_a);
  BindListMethod<SymInt>(bind, "expand", &Tensor::expand, "size"_a);
  BindListMethod<int64_t>(bind, "permute", &Tensor::permute, "dims"_a);
  bind.Method("view_as", &Tensor::view_as, kOther);
  bind.Method("reshape_as", &Tensor::reshape_as, kOther);
  bind.Method("expand_as", &Tensor::expand_as, kOther);
  bind.Method("unfold", &Tensor::unfold, "dimension"_a, "size"_a, "step"_a);
  bind.Op("flatten", flatten, kInput, "start_dim"_a = 0, "end_dim"_a = -1);
  bind.Op("unflatten", unflatten, kInput, kDim, "sizes"_a);
  bind.Op("transpose", transpose, kInput, "dim0"_a, "dim1"_a);
  bind.Op("t", t, kInput);
  bind.Op("broadcast_to", broadcast_to, kInput, "size"_a);
  bind.Op("unsqueeze", unsqueeze, kInput, kDim);
  bind.Op<Tensor(In)>("squeeze", squeeze, kInput);
  bind.Op<Tensor(In, IntArrayRef)>("squeeze", squeeze, kInput, kDim);
  bind.Op("narrow", narrow, kInput, kDim, "start"_a, "length"_a);
  bind.Op("slice", slice, kInput, "dim"_a = 0, Optional("start"), Optional("end"),
          Optional("step"));
  bind.Op("select", tenuto::select, kInput, kDim, "index"_a);
  bind.Op("as_strided", as_strided, kInput, "size"_a, "stride"_a, Optional("storage_offset"));
  bind.Op("diagonal", diagonal, kInput, "offset"_a = 0, "dim1"_a = 0, "dim2"_a = 1);
  bind.Op("split", split, kInput, "split_size"_a, "dim"_a = 0);
  bind.Op("split", split_with_sizes, kInput, "split_size"_a, "dim"_a = 0);
  bind.Op("split_with_sizes", split_with_sizes, kInput, "split_sizes"_a, "dim"_a = 0);
  bind.Op("chunk", chunk, kInput, "chunks"_a, "dim"_a = 0);
  bind.Op("unbind", unbind, kInput, "dim"_a = 0);
}

void BindCopies(Binder& bind) {
  bind.Op("clone", tenuto::clone, kInput);
  bind.Method("contiguous", &Tensor::contiguous);
  bind.Method("to", nb::overload_cast<ScalarType>(&Tensor::to, nb::const_), "dtype"_a);
  bind.Method("to", &Tensor::type_as, kOther);
  bind.Method("type_as", &Tensor::type_as, kOther);
  BindListMethod<SymInt>(bind, "repeat", &Tensor::repeat, "repeats"_a);
  BindListMethod<int64_t>(bind, "flip", &Tensor::flip, "dims"_a);
  bind.Function("flip", flip, kInput, "dims"_a);
  bind.Function("cat", cat, "tensors"_a, "dim"_a = 0);
  bind.Function("stack", stack, "tensors"_a, "dim"_a = 0);
  bind.Op("roll", roll, kInput, "shifts"_a, Optional("dims"));
  bind.Op("tril", tril, kInput, "diagonal"_a = 0);
  bind.Op("triu", triu, kInput, "diagonal"_a = 0);
  bind.Function("pad", pad, kInput, "pad"_a, "mode"_a = "constant", Optional("value"));
  bind.Function("constant_pad_nd", constant_pad_nd, kInput, "pad"_a, "value"_a = 0);
}

}  // namespace

void BindLayout(Binder& bind) {
  BindViews(bind);
  BindCopies(bind);
}

}  // namespace tenuto::python
