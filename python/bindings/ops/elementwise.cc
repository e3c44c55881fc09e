// The ops of tenuto/ops_elementwise.h.

#include <string_view>
#include <utility>

#include "python/bindings/binder.h"

namespace tenuto::python {
namespace {

using Unary = std::pair<const char*, Tensor (*)(In)>;

struct Binary {
  const char* name;
  Tensor (*tensor_first)(In, const Operand&);
  Tensor (*number_first)(Number, In);
};

#define TENUTO_ROW(name) {#name, name},
constexpr Unary kUnary[] = {TENUTO_FOR_EACH_UNARY_OP(TENUTO_ROW) TENUTO_ROW(isnan) TENUTO_ROW(
    isinf) TENUTO_ROW(isfinite) TENUTO_ROW(isposinf) TENUTO_ROW(isneginf) TENUTO_ROW(signbit)};
#undef TENUTO_ROW
#define TENUTO_ROW(name) {#name, name, name},
constexpr Binary kBinary[] = {TENUTO_FOR_EACH_BINARY_OP(TENUTO_ROW)};
#undef TENUTO_ROW

constexpr Unary kActivations[] = {
    {"silu", silu},
    {"mish", mish},
    {"relu6", relu6},
    {"selu", selu},
    {"hardswish", hardswish},
    {"hardsigmoid", hardsigmoid},
    {"logsigmoid", log_sigmoid},
};

void BindActivations(Binder& bind) {
  for (const auto& [name, apply] : kActivations) bind.Function(name, apply, kInput);
  bind.Function("gelu", gelu, kInput, "approximate"_a = "none");
  bind.Function("leaky_relu", leaky_relu, kInput, "negative_slope"_a = 0.01);
  bind.Function("elu", elu, kInput, "alpha"_a = 1, kKeywordsOnly, "scale"_a = 1,
                "input_scale"_a = 1);
  bind.Function("softplus", softplus, kInput, "beta"_a = 1, "threshold"_a = 20);
  bind.Function("hardtanh", hardtanh, kInput, "min_val"_a = -1, "max_val"_a = 1);
  bind.Function("threshold", threshold, kInput, "threshold"_a, "value"_a);
  bind.Function("hardshrink", hardshrink, kInput, "lambd"_a = 0.5);
  bind.Function("softshrink", softshrink, kInput, "lambd"_a = 0.5);
}

}  // namespace

void BindElementwise(Binder& bind) {
  for (const auto& [name, apply] : kUnary) bind.Op(name, apply, kInput);
  for (const auto& [name, tensor_first, number_first] : kBinary) {
    const nb::arg other = std::string_view(name) == "pow" ? "exponent"_a : kOther;
    bind.Op(name, tensor_first, kInput, other);
    bind.Function(name, number_first, kInput, other);
  }
  bind.Op<Tensor(In, int64_t)>("round", round, kInput, kKeywordsOnly, "decimals"_a);
  bind.Op("add", add, kInput, kOther, kKeywordsOnly, Optional("alpha"));
  bind.Op("sub", sub, kInput, kOther, kKeywordsOnly, Optional("alpha"));
  bind.Function("rsub", rsub, kInput, kOther, kKeywordsOnly, Optional("alpha"));
  bind.Op("div", div, kInput, kOther, kKeywordsOnly, Optional("rounding_mode"));
  bind.Op("minimum", minimum, kInput, kOther);
  bind.Op("maximum", maximum, kInput, kOther);
  bind.Op("fmin", fmin, kInput, kOther);
  bind.Op("fmax", fmax, kInput, kOther);
  bind.Op("lerp", lerp, kInput, "end"_a, "weight"_a);
  bind.Op("addcmul", addcmul, kInput, "tensor1"_a, "tensor2"_a, kKeywordsOnly, "value"_a = 1);
  bind.Op("addcdiv", addcdiv, kInput, "tensor1"_a, "tensor2"_a, kKeywordsOnly, "value"_a = 1);
  bind.Op("nan_to_num", nan_to_num, kInput, Optional("nan"), Optional("posinf"),
          Optional("neginf"));
  bind.Op("clamp", clamp, kInput, Optional("min"), Optional("max"));
  bind.Op("clamp_min", clamp_min, kInput, "min"_a);
  bind.Op("clamp_max", clamp_max, kInput, "max"_a);
  bind.Function("where", where, "condition"_a, kInput, kOther);
  bind.Method("where", &Tensor::where, "condition"_a, kOther);
  bind.Op("masked_fill", masked_fill, kInput, "mask"_a, "value"_a);
  bind.Op("isclose", isclose, kInput, kOther, "rtol"_a = 1e-5, "atol"_a = 1e-8,
          "equal_nan"_a = false);
  BindActivations(bind);
}

}  // namespace tenuto::python
