// The ops of tenuto/ops_reductions.h.

#include <cstdint>
#include <string_view>
#include <vector>

#include "python/bindings/binder.h"

namespace tenuto::python {
namespace {

void BindAccumulation(Binder& bind, const char* name,
                      Tensor (*reduce)(In, IntArrayRef, bool, MaybeDtype)) {
  bind.Op(name, reduce, kInput, Optional("dim"), "keepdim"_a = false, kKeywordsOnly,
          Optional("dtype"));
}

using Dispersion = Tensor(In, IntArrayRef, Number, bool);

template <Dispersion* kReduce>
void BindDispersion(Binder& bind, const char* name) {
  bind.Op(name, kReduce, kInput, Optional("dim"), kKeywordsOnly, "correction"_a = 1,
          "keepdim"_a = false);
  bind.Op(
      name,
      +[](In x, IntArrayRef dim, bool unbiased, bool keep) {
        return kReduce(x, dim, unbiased, keep);
      },
      kInput, "dim"_a.none(), "unbiased"_a, "keepdim"_a = false);
  bind.Op(
      name, +[](In x, bool unbiased) { return kReduce(x, {}, unbiased, false); }, kInput,
      "unbiased"_a);
}

void BindExtreme(Binder& bind, const char* name, Tensor (*of_all)(In), Tensor (*of_two)(In, In),
                 Pair (*along)(In, int64_t, bool)) {
  bind.Op(name, of_all, kInput);
  bind.Op(name, of_two, kInput, kOther);
  bind.Selection(name, along, kInput, kDim, "keepdim"_a = false);
}

void BindQuantifier(Binder& bind, const char* name, Tensor (*of_all)(In),
                    Tensor (*along)(In, IntArrayRef, bool)) {
  bind.Op(name, of_all, kInput);
  bind.Op(name, along, kInput, kDim, "keepdim"_a = false);
}

Tensor Einsum(std::string_view equation, const nb::args& operands) {
  const std::vector<Tensor> tensors = Gathered<Tensor>(operands);
  return WithoutGil([&] { return einsum(equation, tensors); });
}

void BindProducts(Binder& bind) {
  bind.Function("einsum", einsum, "equation"_a, "operands"_a);
  bind.module().def("einsum", Einsum,
                    nb::sig("def einsum(equation: str, /, *operands: Tensor) -> Tensor"));
  bind.Op("baddbmm", baddbmm, kInput, "batch1"_a, "batch2"_a, kKeywordsOnly, Optional("beta"),
          Optional("alpha"));
  bind.Op("addbmm", addbmm, kInput, "batch1"_a, "batch2"_a, kKeywordsOnly, Optional("beta"),
          Optional("alpha"));
  bind.Op("matmul", matmul, kInput, kOther);
  bind.Op("mm", mm, kInput, "mat2"_a);
  bind.Op("bmm", bmm, kInput, "mat2"_a);
  bind.Op("mv", mv, kInput, "vec"_a);
  bind.Op("dot", dot, kInput, "tensor"_a);
  bind.Op("outer", outer, kInput, "vec2"_a);
  bind.Op("addmm", addmm, kInput, "mat1"_a, "mat2"_a, kKeywordsOnly, Optional("beta"),
          Optional("alpha"));
}

}  // namespace

void BindReductions(Binder& bind) {
  const nb::arg_v dtype = Optional("dtype"), keepdim = "keepdim"_a = false;
  BindAccumulation(bind, "sum", sum);
  BindAccumulation(bind, "mean", mean);
  BindDispersion<var>(bind, "var");
  BindDispersion<tenuto::std>(bind, "std");
  bind.Function("var_mean", var_mean, kInput, Optional("dim"), kKeywordsOnly, "correction"_a = 1,
                keepdim);
  bind.Function("std_mean", std_mean, kInput, Optional("dim"), kKeywordsOnly, "correction"_a = 1,
                keepdim);
  BindExtreme(bind, "max", max, max, max);
  BindExtreme(bind, "min", min, min, min);
  BindQuantifier(bind, "any", any, any);
  BindQuantifier(bind, "all", all, all);
  bind.Op<Tensor(In, MaybeDtype)>("prod", prod, kInput, kKeywordsOnly, dtype);
  bind.Op<Tensor(In, int64_t, bool, MaybeDtype)>("prod", prod, kInput, kDim, keepdim, kKeywordsOnly,
                                                 dtype);
  bind.Op("count_nonzero", count_nonzero, kInput, Optional("dim"));
  bind.Op("amax", amax, kInput, Optional("dim"), keepdim);
  bind.Op("amin", amin, kInput, Optional("dim"), keepdim);
  bind.Op("argmax", argmax, kInput, Optional("dim"), keepdim);
  bind.Op("argmin", argmin, kInput, Optional("dim"), keepdim);
  bind.Op("logsumexp", logsumexp, kInput, kDim, keepdim);
  bind.Op("equal", equal, kInput, kOther);
  bind.Op("allclose", allclose, kInput, kOther, "rtol"_a = 1e-5, "atol"_a = 1e-8,
          "equal_nan"_a = false);

  bind.Op("cumsum", cumsum, kInput, kDim, kKeywordsOnly, dtype);
  bind.Op("cumprod", cumprod, kInput, kDim, kKeywordsOnly, dtype);
  bind.Op("softmax", softmax, kInput, kDim, dtype);
  bind.Op("log_softmax", log_softmax, kInput, kDim, dtype);

  // The order is always stable.
  bind.Selection(
      "sort", +[](In x, int64_t dim, bool descending, bool) { return sort(x, dim, descending); },
      kInput, "dim"_a = -1, "descending"_a = false, kKeywordsOnly, "stable"_a = false);
  bind.Op(
      "argsort",
      +[](In x, int64_t dim, bool descending, bool) { return argsort(x, dim, descending); }, kInput,
      "dim"_a = -1, "descending"_a = false, kKeywordsOnly, "stable"_a = false);
  bind.Selection("topk", topk, kInput, "k"_a, "dim"_a = -1, "largest"_a = true, "sorted"_a = true);
  BindProducts(bind);
}

}  // namespace tenuto::python
