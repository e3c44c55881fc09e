#include "numerics/vector_loops.h"

#include <cstdint>
#include <span>

namespace tenuto::numerics {
namespace {

constexpr int64_t kColumns = VectorLoops::kTileColumns;

// Apart from the loops, because GCC takes it for a plain double in the class that declares it.
template <int64_t kLanes>
struct VectorOf {
  // NOLINTNEXTLINE(modernize-use-using): it ignores them on an alias too
  typedef double Type __attribute__((vector_size(kLanes * sizeof(double)), aligned(8), may_alias));
};

template <int64_t kLanes, int64_t kTileVectors>
struct Loops {
  static constexpr int64_t kTileRows = kLanes * kTileVectors;
  using Vector = VectorOf<kLanes>::Type;

  static Vector* At(double* place) { return reinterpret_cast<Vector*>(place); }
  static const Vector* At(const double* place) { return reinterpret_cast<const Vector*>(place); }

  [[gnu::always_inline]] static void AddTile(const VectorLoops::Tile& tile) {
    Vector sums[kColumns * kTileVectors] = {};
    for (int64_t j = 0; j < kColumns; ++j) {
      for (int64_t i = 0; i < kTileRows; i += VectorLoops::kWidest)
        __builtin_prefetch(tile.c + (j * tile.c_stride) + i);
    }
    for (int64_t k = 0; k < tile.depth; ++k) {
#pragma GCC unroll 24
      for (int64_t i = 0; i < kColumns * kTileVectors; ++i)
        sums[i] +=
            At(tile.a + (k * kTileRows))[i % kTileVectors] * tile.b_columns[i / kTileVectors][k];
    }
    double* const c = tile.c;
    const int64_t stride = tile.c_stride;
#pragma GCC unroll 24
    for (int64_t i = 0; i < kColumns * kTileVectors; ++i)
      At(c + (i / kTileVectors * stride))[i % kTileVectors] += sums[i];
  }

  [[gnu::always_inline]] static void SubtractMultiple(double* y, double factor, const double* x,
                                                      int64_t count) {
    int64_t i = 0;
    for (; i + kLanes <= count; i += kLanes) *At(y + i) -= *At(x + i) * factor;
    for (; i < count; ++i) y[i] -= x[i] * factor;
  }

  [[gnu::always_inline]] static double Dot(const double* x, const double* y, int64_t count) {
    // Two sums, so that each product does not wait for the one before.
    Vector even = {}, odd = {};
    int64_t i = 0;
    for (; i + (2 * kLanes) <= count; i += 2 * kLanes) {
      even += At(x + i)[0] * At(y + i)[0];
      odd += At(x + i)[1] * At(y + i)[1];
    }
    if (i + kLanes <= count) {
      even += *At(x + i) * *At(y + i);
      i += kLanes;
    }
    even += odd;
    double rest = 0, sum = 0;
    for (; i < count; ++i) rest += x[i] * y[i];
    for (int64_t lane = 0; lane < kLanes / 2; ++lane) sum += even[lane] + even[lane + (kLanes / 2)];
    return sum + rest;
  }

  [[gnu::always_inline]] static void Rotate(std::span<const ColumnRotation> rotations,
                                            double* columns, int64_t height) {
    for (const auto [cosine, sine, first, second] : rotations) {
      double *const x = columns + (first * height), *const y = columns + (second * height);
      for (int64_t i = 0; i < height; i += kLanes) {
        const Vector old_x = *At(x + i), old_y = *At(y + i);
        *At(x + i) = (old_x * cosine) + (old_y * sine);
        *At(y + i) = (old_y * cosine) - (old_x * sine);
      }
    }
  }
};

// Each of these gives a loop a body for its own instruction set.
#define TENUTO_TARGET(Name, features)                           \
  template <auto kLoop, typename... Arguments>                  \
  [[gnu::target(features)]] auto Name(Arguments... arguments) { \
    return kLoop(arguments...);                                 \
  }
TENUTO_TARGET(WithAvx512, "avx512f,fma")
TENUTO_TARGET(WithAvx2, "avx2,fma")
TENUTO_TARGET(WithSse2, "sse2")
#undef TENUTO_TARGET

#define TENUTO_LOOPS(With, ...)                                                  \
  {__VA_ARGS__::kTileRows, With<__VA_ARGS__::AddTile, const VectorLoops::Tile&>, \
   With<__VA_ARGS__::SubtractMultiple, double*, double, const double*, int64_t>, \
   With<__VA_ARGS__::Dot, const double*, const double*, int64_t>,                \
   With<__VA_ARGS__::Rotate, std::span<const ColumnRotation>, double*, int64_t>}
constexpr VectorLoops kAll[] = {TENUTO_LOOPS(WithAvx512, Loops<8, 4>),
                                TENUTO_LOOPS(WithAvx2, Loops<4, 2>),
                                TENUTO_LOOPS(WithSse2, Loops<2, 2>)};
#undef TENUTO_LOOPS

}  // namespace

std::span<const VectorLoops> UsableLoops() {
  if (__builtin_cpu_supports("avx512f")) return kAll;
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  return std::span(kAll).subspan(has_avx2 ? 1 : 2);
}

}  // namespace tenuto::numerics
