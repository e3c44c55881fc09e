// Memory in a process that goes on meeting new sizes or new graphs, and what ten times the work
// costs.

#include <malloc.h>

#include <chrono>
#include <cstdint>
#include <fstream>
#include <functional>
#include <random>
#include <string>

#include "benchmark/benchmark.h"
#include "lazy/debug/inspect.h"
#include "runtime/host/allocator.h"
#include "tenuto/tenuto.h"

namespace tenuto::bench {
namespace {

// VmRSS is the resident memory, and VmHWM its peak.
double Mebibytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != field + ":") {
  }
  double kibibytes = 0;
  status >> kibibytes;
  return kibibytes / 1024;
}

// Notes the resident memory after each fifth of the calls.
void Serve(benchmark::State& state, const std::function<void(std::mt19937&)>& call) {
  std::mt19937 random(0);
  int64_t calls = 0;
  for (auto _ : state) {
    call(random);
    if (++calls % (state.max_iterations / 5) != 0) continue;
    state.counters["MiB_" + std::to_string(calls * 5 / state.max_iterations)] = Mebibytes("VmRSS");
  }
}

void NewSizes(benchmark::State& state) {
  const Tensor weight = randn({64, 64}), table = randn({4096, 64});
  sync();
  reset_metrics();
  Serve(state, [&](std::mt19937& random) {
    const int64_t rows = 2 + (random() % 200), width = 2 + (random() % 63);
    const Tensor x = table.narrow(0, random() % 3000, rows).slice(1, 0, width);
    const Tensor scores = softmax(matmul(x, weight.slice(0, 0, width)), -1).amax(1);
    const Tensor kept = scores[scores > static_cast<double>(random() % 100) / 100];
    benchmark::DoNotOptimize((kept.sum() / (kept.size(0) + rows)).item<float>());
  });
  state.counters["compiles"] = static_cast<double>(metrics().compiles);
}
BENCHMARK(NewSizes)->Name("growth/new_sizes")->Iterations(1'000'000)->Unit(benchmark::kMicrosecond);

void NewGraphs(benchmark::State& state) {
  constexpr Tensor (*kUnary[])(const Tensor&) = {neg, abs, relu, floor, ceil, square, sqrt, sign};
  const Tensor input = randn({8});
  Serve(state, [&](std::mt19937& random) {
    Tensor x = input;
    for (int i = 0; i < 8; ++i) x = kUnary[random() % std::size(kUnary)](x) + input;
    benchmark::DoNotOptimize(x.const_data_ptr());
  });
}
BENCHMARK(NewGraphs)->Name("growth/new_graphs")->Iterations(15'000)->Unit(benchmark::kMillisecond);

struct Cost {
  double seconds, mebibytes;
};

// Recording, compiling the graph and running, from no cached graphs or memory. The kernels exist.
Cost Measure(int64_t layers, int64_t rows) {
  const Tensor weight = randn({64, 64}) / 8;
  Tensor x = randn({rows, 64});
  sync();
  runtime::Allocator::Global().ReleaseCache();
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << 5;  // resets the peak
  const double before = Mebibytes("VmRSS");
  const auto start = std::chrono::steady_clock::now();
  for (int64_t i = 0; i < layers; ++i) x = layer_norm(x + gelu(matmul(x, weight)), {64});
  x.const_data_ptr();
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  return {time.count(), Mebibytes("VmHWM") - before};
}

void Tenfold(benchmark::State& state, int64_t layers, int64_t rows, bool grows_graph) {
  Cost small = {}, large = {};
  for (auto _ : state) {
    lazy::ClearGraphCache();
    Measure(grows_graph ? 3 : layers, 2);
    small = Measure(layers, rows);
    large = grows_graph ? Measure(10 * layers, rows) : Measure(layers, 10 * rows);
  }
  state.counters = {{"seconds", small.seconds},
                    {"MiB", small.mebibytes},
                    {"time_ratio", large.seconds / small.seconds},
                    {"memory_ratio", large.mebibytes / small.mebibytes}};
}
BENCHMARK_CAPTURE(Tenfold, , 30, 16, true)->Name("growth/graph_of_30_layers")->Iterations(1);
BENCHMARK_CAPTURE(Tenfold, , 300, 16, true)->Name("growth/graph_of_300_layers")->Iterations(1);
BENCHMARK_CAPTURE(Tenfold, , 12, 100'000, false)->Name("growth/tensor_of_25_MB")->Iterations(1);

}  // namespace
}  // namespace tenuto::bench
