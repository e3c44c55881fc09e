// How compile time grows with the graph.

#include <cstdint>
#include <random>

#include "benchmark/benchmark.h"
#include "lazy/debug/inspect.h"
#include "tenuto/tenuto.h"

namespace tenuto::bench {
namespace {

constexpr int64_t kOpsPerLayer = 10;

// With `varied`, layers differ in their ops, so that few kernels are shared.
double CompileSeconds(int64_t ops, bool varied) {
  constexpr Tensor (*kUnary[])(const Tensor&) = {tanh, sigmoid, relu, abs, neg, sin};
  std::mt19937 random(0);
  const Tensor weight = randn({16, 16});
  Tensor x = randn({8, 16});
  sync();
  lazy::ClearGraphCache();
  reset_metrics();
  for (int64_t layer = 0; layer < ops / kOpsPerLayer; ++layer) {
    Tensor y = matmul(x, weight);
    for (int i = 0; i < 3; ++i) y = kUnary[varied ? random() % std::size(kUnary) : i](y) + x;
    x = softmax(y * x, -1) - x;
  }
  x.const_data_ptr();
  return metrics().compile_seconds;
}

void Scaling(benchmark::State& state) {
  const bool varied = state.range(0) != 0;
  CompileSeconds(kOpsPerLayer, varied);  // starts LLVM
  double small = 0, large = 0;
  for (auto _ : state) {
    small += CompileSeconds(100, varied);
    large += CompileSeconds(1000, varied);
  }
  state.counters["100_ops"] = {small, benchmark::Counter::kAvgIterations};
  state.counters["1000_ops"] = {large, benchmark::Counter::kAvgIterations};
  state.counters["ratio"] = large / small;
}
BENCHMARK(Scaling)
    ->Name("compilation")
    ->ArgName("varied")
    ->DenseRange(0, 1)
    ->Iterations(3)
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace tenuto::bench
