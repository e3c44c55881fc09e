// The process's random generator: tenuto/random.h.

#include <nanobind/nanobind.h>
#include <nanobind/stl/variant.h>

#include <cstdint>
#include <string>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "lazy/eval/random_keys.h"
#include "python/bindings/binder.h"
#include "runtime/host/generator.h"

namespace tenuto::python {
namespace {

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

void BindGenerator(Binder& bind) {
  bind.module().def("manual_seed", Seed, "seed"_a);
  bind.Publish("manual_seed");
  bind.Function("initial_seed", initial_seed);
  bind.module().def("get_rng_state", GetState).def("set_rng_state", SetState, "new_state"_a);
  bind.Publish("get_rng_state");
  bind.Publish("set_rng_state");

  // For PyTorch.
  bind.module().attr("DEFAULT_SEED") = runtime::kDefaultSeed;
  bind.module().def(
      "with_traced_keys", WithTracedKeys,
      nb::sig("def with_traced_keys(record: Callable[[], Any], /) -> tuple[Any, list[Tensor]]"),
      "What `record` gives, and a placeholder for the key of each random op in it.");
}

}  // namespace tenuto::python
