// The generator, and the random ops that take more than sizes.

#include <nanobind/nanobind.h>
#include <nanobind/stl/variant.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "lazy/ops/random.h"
#include "lazy/random_keys.h"
#include "python/binder.h"
#include "runtime/generator.h"

namespace tenuto::python {
namespace {

// Unlike in C++, a bound may be a size that is not known yet.
Tensor RandInt(Size low, Size high, SymIntArrayRef size, MaybeDtype dtype) {
  TENUTO_OP("randint");
  return Integers(size, dtype.value_or(kInt64), low, high);
}

Tensor RandIntBelow(Size high, SymIntArrayRef size, MaybeDtype dtype) {
  return RandInt(0, high, size, dtype);
}

Tensor RandomLike(In input, Size low, const std::optional<SymInt>& high, MaybeDtype dtype) {
  TENUTO_OP("randint_like");
  return Integers(SizesOf(input), dtype.value_or(input.dtype()), low, high);
}

Tensor RandIntLike(In input, Size low, Size high, MaybeDtype dtype) {
  return RandomLike(input, low, high, dtype);
}

Tensor RandIntLikeBelow(In input, Size high, MaybeDtype dtype) {
  return RandomLike(input, 0, high, dtype);
}

Tensor BernoulliLike(In input, const Operand& p) {
  TENUTO_OP("bernoulli");
  return Cast(Bernoulli(input, p), input.dtype());
}

Tensor ExponentialLike(In input, double rate) {
  TENUTO_OP("exponential");
  return Exponential(SizesOf(input), input.dtype(), rate);
}

std::tuple<nb::object, std::vector<Tensor>> WithTracedKeys(const nb::callable& record) {
  lazy::TracedKeys keys;
  nb::object result = record();
  return {std::move(result), std::move(keys.placeholders)};
}

// As in PyTorch, a negative seed wraps.
void Seed(std::variant<uint64_t, int64_t> seed) {
  std::visit([](auto value) { manual_seed(static_cast<uint64_t>(value)); }, seed);
}

nb::bytes GetState() {
  const std::string state = get_rng_state();
  return nb::bytes(state.data(), state.size());
}

void SetState(const nb::bytes& state) { set_rng_state({state.c_str(), state.size()}); }

}  // namespace

void BindRandom(Binder& bind) {
  const nb::arg_v dtype = Optional("dtype");
  bind.Function("randint", RandIntBelow, "high"_a, "size"_a, kKeywordsOnly, dtype);
  bind.Function("randint", RandInt, "low"_a, "high"_a, "size"_a, kKeywordsOnly, dtype);
  bind.Function("randint_like", RandIntLikeBelow, kInput, "high"_a, kKeywordsOnly, dtype);
  bind.Function("randint_like", RandIntLike, kInput, "low"_a, "high"_a, kKeywordsOnly, dtype);
  bind.Function("randperm", randperm, "n"_a, kKeywordsOnly, dtype);

  bind.module().def("manual_seed", Seed, "seed"_a);
  bind.Publish("manual_seed");
  bind.Function("initial_seed", initial_seed);
  bind.module().def("get_rng_state", GetState).def("set_rng_state", SetState, "new_state"_a);
  bind.Publish("get_rng_state");
  bind.Publish("set_rng_state");

  // For PyTorch.
  const nb::call_guard<ReleaseGil> released;
  bind.module().attr("DEFAULT_SEED") = runtime::kDefaultSeed;
  bind.module()
      .def("random_like", RandomLike, kInput, "low"_a = 0, Optional("high"), dtype, released)
      .def("bernoulli_like", BernoulliLike, kInput, "p"_a, released)
      .def("exponential_like", ExponentialLike, kInput, "rate"_a, released)
      .def("next_key", runtime::NextKey)
      .def(
          "with_traced_keys", WithTracedKeys,
          nb::sig("def with_traced_keys(record: Callable[[], Any], /) -> tuple[Any, list[Tensor]]"),
          "What `record` gives, and a placeholder for the key of each random op in it.");
}

}  // namespace tenuto::python
