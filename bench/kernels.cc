// Fused kernels beside memcpy on as many bytes, and matmul beside the FMA peak.

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

#include "bench/limits.h"
#include "benchmark/benchmark.h"
#include "tenuto/tenuto.h"

namespace tenuto::bench {
namespace {

constexpr int64_t kWidth = 1024;

// Seconds a call, once it is compiled and its weights are packed.
double Time(benchmark::State& state, const std::function<Tensor()>& call) {
  sync();
  for (int i = 0; i < 3; ++i) call().const_data_ptr();
  const auto start = std::chrono::steady_clock::now();
  for (auto _ : state) benchmark::DoNotOptimize(call().const_data_ptr());
  const std::chrono::duration<double> total = std::chrono::steady_clock::now() - start;
  return total.count() / static_cast<double>(state.iterations());
}

struct Fused {
  const char* name;
  ScalarType dtype;
  int tensors;  // read or written whole
  Tensor (*call)(const Tensor& a, const Tensor& b, const Tensor& row);
};

constexpr Fused kFused[] = {
    {"add", kFloat32, 3, [](const Tensor& a, const Tensor& b, const Tensor&) { return a + b; }},
    {"gated_gelu", kFloat32, 3,
     [](const Tensor& a, const Tensor& b, const Tensor& row) {
       return gelu(a + row, "tanh") * sigmoid(b) + a;
     }},
    {"add_layer_norm", kFloat32, 3,
     [](const Tensor& a, const Tensor& b, const Tensor& row) {
       return layer_norm(a + b, {kWidth}, row, row);
     }},
    {"softmax", kFloat32, 2,
     [](const Tensor& a, const Tensor&, const Tensor&) { return softmax(a, -1); }},
    {"sum", kFloat32, 1, [](const Tensor& a, const Tensor&, const Tensor&) { return a.sum(); }},
    {"sum_columns", kFloat32, 1,
     [](const Tensor& a, const Tensor&, const Tensor&) { return a.sum(0); }},
    {"blend_uint8", kUInt8, 3,
     [](const Tensor& a, const Tensor& b, const Tensor&) {
       const Tensor mixed = clamp(maximum(a, b) - (minimum(a, b) >> 2), 16, 235);
       return where(a > 127, mixed, 255 - mixed);
     }},
};

void MeasureFused(benchmark::State& state, const Fused& kernel) {
  const int64_t bytes = state.range(0) << 20;
  const Tensor row = randint(10, {kWidth}, kernel.dtype);
  const int64_t rows = bytes / kernel.tensors / kWidth / row.element_size();
  const Tensor a = randint(10, {rows, kWidth}, kernel.dtype), b = randint_like(a, 10);
  const double speed =
      static_cast<double>(bytes) / Time(state, [&] { return kernel.call(a, b, row); });
  state.counters["GB/s"] = speed / 1e9;
  state.counters["%_of_memcpy"] = 100 * speed / MemcpySpeed(bytes);
}

const bool kRegistered = [] {
  for (const Fused& kernel : kFused) {
    benchmark::RegisterBenchmark(std::string("fused/") + kernel.name, MeasureFused, kernel)
        ->ArgName("MiB")
        ->Arg(12)
        ->Arg(192)
        ->UseRealTime()
        ->Unit(benchmark::kMicrosecond);
  }
  return true;
}();

void Matmul(benchmark::State& state) {
  const int64_t m = state.range(0), k = state.range(1), n = state.range(2);
  const Tensor x = randn({m, k}), weight = randn({n, k}), bias = randn({n});
  const double flops =
      static_cast<double>(2 * m * k * n) / Time(state, [&] { return linear(x, weight, bias); });
  state.counters["GFLOP/s"] = flops / 1e9;
  state.counters["%_of_peak"] = 100 * flops / PeakFlops();
}
BENCHMARK(Matmul)
    ->Name("matmul")
    ->ArgNames({"m", "k", "n"})
    ->Args({1, 384, 1536})
    ->Args({16, 384, 1536})
    ->Args({128, 384, 1536})
    ->Args({512, 3072, 768})
    ->UseRealTime()
    ->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace tenuto::bench
