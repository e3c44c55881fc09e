// Ops that make a tensor from sizes and numbers.

#include <optional>
#include <utility>
#include <vector>

#include "python/bindings/binder.h"

namespace tenuto::python {
namespace {

using FromSizes = Tensor (*)(SymIntArrayRef, MaybeDtype);

constexpr std::pair<const char*, FromSizes> kFromSizes[] = {
    {"empty", empty}, {"zeros", zeros}, {"ones", ones}, {"rand", rand}, {"randn", randn},
};

constexpr std::pair<const char*, Tensor (*)(In, MaybeDtype)> kLike[] = {
    {"empty_like", empty_like}, {"zeros_like", zeros_like}, {"ones_like", ones_like},
    {"rand_like", rand_like},   {"randn_like", randn_like},
};

}  // namespace

void BindCreation(Binder& bind) {
  const nb::arg_v dtype = Optional("dtype");
  for (const auto& [name, make] : kFromSizes) {
    bind.Function(name, make, "size"_a, kKeywordsOnly, dtype);
    const auto spread = [make](const nb::args& arguments, MaybeDtype type) {
      const std::vector<SymInt> size = Gathered<SymInt>(arguments);
      return WithoutGil([&] { return make(size, type); });
    };
    bind.module().def(name, spread, "size"_a, dtype);
  }
  for (const auto& [name, make] : kLike) bind.Function(name, make, kInput, kKeywordsOnly, dtype);

  bind.Function("full", full, "size"_a, "fill_value"_a, kKeywordsOnly, dtype);
  bind.Function("full_like", full_like, kInput, "fill_value"_a, kKeywordsOnly, dtype);
  bind.Function<Tensor(Size, MaybeDtype)>("eye", eye, "n"_a, kKeywordsOnly, dtype);
  bind.Function<Tensor(Size, Size, MaybeDtype)>("eye", eye, "n"_a, "m"_a, kKeywordsOnly, dtype);
  bind.Function("linspace", linspace, "start"_a, "end"_a, "steps"_a, kKeywordsOnly, dtype);
  bind.Function<Tensor(Number, MaybeDtype)>("arange", arange, "end"_a, kKeywordsOnly, dtype);
  bind.Function<Tensor(Number, Number, MaybeDtype)>("arange", arange, "start"_a, "end"_a,
                                                    kKeywordsOnly, dtype);
  bind.Function<Tensor(Number, Number, Number, MaybeDtype)>("arange", arange, "start"_a, "end"_a,
                                                            "step"_a, kKeywordsOnly, dtype);
}

}  // namespace tenuto::python
