#include "bench/limits.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <functional>
#include <vector>

#include "benchmark/benchmark.h"
#include "runtime/cpu/isa.h"
#include "runtime/host/allocator.h"
#include "runtime/host/thread_pool.h"

namespace tenuto::bench {
namespace {

// Enough to hide the latency of two or more multiply-add units.
constexpr int kChains = 12;
constexpr int64_t kSteps = 1'000'000;

// The best of many tries, since a limit is what nothing got in the way of.
double BestSeconds(int threads, const std::function<void(int64_t thread, int64_t threads)>& share) {
  using Clock = std::chrono::steady_clock;
  Clock::duration best = Clock::duration::max();
  for (const auto end = Clock::now() + std::chrono::milliseconds(250); Clock::now() < end;) {
    const auto start = Clock::now();
    runtime::ParallelFor(threads, threads, [&](int64_t task, int) { share(task, threads); });
    best = std::min(best, Clock::now() - start);
  }
  return std::chrono::duration<double>(best).count();
}

// In assembly, so that no compiler can join or drop the chains.
#define TENUTO_CHAINS(instruction)                                                                 \
  for (int64_t step = 0; step < kSteps; ++step) {                                                  \
    asm volatile(".irp r, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11\n" instruction "\n.endr"            \
                 :                                                                                 \
                 :                                                                                 \
                 : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", \
                   "xmm10", "xmm11");                                                              \
  }

void MultiplyAdd(runtime::Isa isa) {
  asm volatile(
      ".irp r, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13\nxorps %%xmm\\r, %%xmm\\r\n.endr"
      :
      :
      : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",
        "xmm11", "xmm12", "xmm13");
  if (isa == runtime::Isa::kSse2) {
    TENUTO_CHAINS("mulps %%xmm12, %%xmm\\r\naddps %%xmm13, %%xmm\\r")
    return;
  }
  if (isa == runtime::Isa::kAvx2) {
    TENUTO_CHAINS("vfmadd231ps %%ymm12, %%ymm13, %%ymm\\r")
  } else {
    TENUTO_CHAINS("vfmadd231ps %%zmm12, %%zmm13, %%zmm\\r")
  }
  asm volatile("vzeroupper");
}

void Memcpy(benchmark::State& state) {
  double speed = 0;
  for (auto _ : state) speed = MemcpySpeed(state.range(0) << 20);
  state.counters["GB/s"] = speed / 1e9;
}
BENCHMARK(Memcpy)->Name("limit/memcpy")->ArgName("MiB")->Arg(12)->Arg(192)->Iterations(1);

// Each thread touches every cache line of its share, along some number of streams at once.
double ReadSpeed(int64_t bytes, int64_t streams) {
  constexpr int64_t kLine = 64, kAhead = 4096;
  const runtime::HostBlock block(bytes);
  std::memset(block.data(), 1, bytes);
  const auto read = [&](int64_t thread, int64_t threads) {
    const int64_t length = bytes / threads / streams;
    const std::byte* const first = block.data() + (thread * streams * length);
    std::byte seen{};
    for (int64_t i = 0; i < length; i += kLine) {
      for (int64_t stream = 0; stream < streams; ++stream) {
        __builtin_prefetch(first + (stream * length) + i + kAhead);
        seen |= first[(stream * length) + i];
      }
    }
    benchmark::DoNotOptimize(seen);
  };
  return static_cast<double>(bytes) / BestSeconds(runtime::NumThreads(), read);
}

void Read(benchmark::State& state) {
  double speed = 0;
  for (auto _ : state) {
    for (const int64_t streams : {1, 3, 7})
      speed = std::max(speed, ReadSpeed(int64_t{1} << 30, streams));
  }
  state.counters["GB/s"] = speed / 1e9;
}
BENCHMARK(Read)->Name("limit/read")->Iterations(1);

void Peak(benchmark::State& state) {
  double flops = 0;
  for (auto _ : state) flops = PeakFlops();
  state.counters["GFLOP/s"] = flops / 1e9;
}
BENCHMARK(Peak)->Name("limit/fma_peak")->Iterations(1);

}  // namespace

double MemcpySpeed(int64_t bytes) {
  const std::vector<char> from(bytes / 2, 1);
  std::vector<char> to(bytes / 2, 2);
  return static_cast<double>(bytes) /
         BestSeconds(runtime::NumThreads(), [&](int64_t thread, int64_t threads) {
           const int64_t share = bytes / 2 / threads;
           std::memcpy(&to[thread * share], &from[thread * share], share);
           benchmark::ClobberMemory();
         });
}

double PeakFlops() {
  const runtime::Isa isa = runtime::ActiveIsa();
  const int64_t lanes = runtime::VectorBytes(isa) / 4;
  static const double kSeconds = BestSeconds(1, [&](int64_t, int64_t) { MultiplyAdd(isa); });
  return static_cast<double>(2 * lanes * kChains * kSteps * runtime::NumThreads()) / kSeconds;
}

}  // namespace tenuto::bench
