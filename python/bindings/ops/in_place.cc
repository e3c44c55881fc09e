// The methods of Tensor that write to it.

#include <optional>
#include "python/bindings/binder.h"

namespace tenuto::python {

void BindInPlace(Binder& bind) {
#define TENUTO_ROW(name) bind.Method(#name "_", &Tensor::name##_);
  TENUTO_FOR_EACH_UNARY_OP(TENUTO_ROW)
#undef TENUTO_ROW
#define TENUTO_ROW(name) bind.Method(#name "_", &Tensor::name##_, kOther);
  TENUTO_FOR_EACH_BINARY_OP(TENUTO_ROW)
#undef TENUTO_ROW
  bind.Method("pow_", &Tensor::pow_, "exponent"_a);
  bind.Method("add_", &Tensor::add_, kOther, kKeywordsOnly, Optional("alpha"));
  bind.Method("sub_", &Tensor::sub_, kOther, kKeywordsOnly, Optional("alpha"));
  bind.Method("div_", &Tensor::div_, kOther, kKeywordsOnly, Optional("rounding_mode"));
  bind.Method("clamp_", &Tensor::clamp_, Optional("min"), Optional("max"));
  bind.Method("clamp_min_", &Tensor::clamp_min_, "min"_a);
  bind.Method("clamp_max_", &Tensor::clamp_max_, "max"_a);
  bind.Method("masked_fill_", &Tensor::masked_fill_, "mask"_a, "value"_a);
  bind.Method("lerp_", &Tensor::lerp_, "end"_a, "weight"_a);
  bind.Method("addcmul_", &Tensor::addcmul_, "tensor1"_a, "tensor2"_a, kKeywordsOnly,
              "value"_a = 1);
  bind.Method("addcdiv_", &Tensor::addcdiv_, "tensor1"_a, "tensor2"_a, kKeywordsOnly,
              "value"_a = 1);
  bind.Method("nan_to_num_", &Tensor::nan_to_num_, Optional("nan"), Optional("posinf"),
              Optional("neginf"));
  bind.Method("copy_", &Tensor::copy_, "src"_a);
  bind.Method("fill_", &Tensor::fill_, "value"_a);
  bind.Method("zero_", &Tensor::zero_);
  bind.Method("uniform_", &Tensor::uniform_, "from_"_a = 0.0, "to"_a = 1.0);
  bind.Method("normal_", &Tensor::normal_, "mean"_a = 0.0, "std"_a = 1.0);
  bind.Method("bernoulli_", &Tensor::bernoulli_, "p"_a = 0.5);
  bind.Method("exponential_", &Tensor::exponential_, "lambd"_a = 1.0);
  bind.Method("random_", nb::overload_cast<>(&Tensor::random_, nb::const_));
  bind.Method("random_", nb::overload_cast<Size>(&Tensor::random_, nb::const_), "to"_a);
  bind.Method("random_",
              nb::overload_cast<Size, const std::optional<SymInt>&>(&Tensor::random_, nb::const_),
              "from_"_a, "to"_a.none());
  bind.Method("tril_", &Tensor::tril_, "diagonal"_a = 0);
  bind.Method("triu_", &Tensor::triu_, "diagonal"_a = 0);
  bind.Method("cumsum_", &Tensor::cumsum_, kDim, kKeywordsOnly, Optional("dtype"));
  bind.Method("cumprod_", &Tensor::cumprod_, kDim, kKeywordsOnly, Optional("dtype"));
  bind.Method("scatter_", &Tensor::scatter_, kDim, "index"_a, "src"_a);
  bind.Method("scatter_", &Tensor::scatter_, kDim, "index"_a, "value"_a);
  bind.Method("scatter_add_", &Tensor::scatter_add_, kDim, "index"_a, "src"_a);
  bind.Method("scatter_reduce_", &Tensor::scatter_reduce_, kDim, "index"_a, "src"_a, "reduce"_a,
              kKeywordsOnly, "include_self"_a = true);
  bind.Method("index_add_", &Tensor::index_add_, kDim, "index"_a, "source"_a, kKeywordsOnly,
              Optional("alpha"));
  bind.Method("index_copy_", &Tensor::index_copy_, kDim, "index"_a, "source"_a);
  bind.Method("index_fill_", &Tensor::index_fill_, kDim, "index"_a, "value"_a);
  bind.Method("masked_scatter_", &Tensor::masked_scatter_, "mask"_a, "source"_a);
  bind.Method("index_put_", &Tensor::index_put_, "indices"_a, "values"_a, "accumulate"_a = false);
}

}  // namespace tenuto::python
