#include "runtime/cpu/matmul/winograd_transforms.h"

#include <cstdint>
#include <cstring>

namespace tenuto::runtime {
namespace {

constexpr int kTerms = WinogradTransforms::kTerms;
// The magnitudes of a typical element's terms add up to eight times its own, so this allows it to
// lose three bits more.
constexpr float kMostTotal = 64;

// Vectors go by reference, as these are compiled for the baseline until they are inlined.
template <int kLanes>
struct Transforms {
  // NOLINTBEGIN(modernize-use-using): GCC drops the attribute from an alias in a template.
  typedef float Floats __attribute__((vector_size(4 * kLanes), aligned(4), may_alias));
  typedef int32_t Words __attribute__((vector_size(4 * kLanes)));
  // NOLINTEND(modernize-use-using)

  [[gnu::always_inline]] static Floats& At(float* place) {
    return *reinterpret_cast<Floats*>(place);
  }
  [[gnu::always_inline]] static const Floats& At(const float* place) {
    return *reinterpret_cast<const Floats*>(place);
  }

  [[gnu::always_inline]] static void Input(const float* const (&pixels)[kTerms], int64_t channels,
                                           float* terms, int64_t stride) {
    for (int64_t c = 0; c < channels; c += kLanes) {
      Floats rows[4][4];
#pragma GCC unroll 4
      for (int x = 0; x < 4; ++x) {
        const Floats d0 = At(pixels[x] + c), d1 = At(pixels[4 + x] + c);
        const Floats d2 = At(pixels[8 + x] + c), d3 = At(pixels[12 + x] + c);
        rows[0][x] = d0 - d2, rows[1][x] = d1 + d2, rows[2][x] = d2 - d1, rows[3][x] = d1 - d3;
      }
      float* to = terms + c;
#pragma GCC unroll 4
      for (const Floats* d : rows) {
        At(to) = d[0] - d[2];
        At(to + stride) = d[1] + d[2];
        At(to + (2 * stride)) = d[2] - d[1];
        At(to + (3 * stride)) = d[1] - d[3];
        to += 4 * stride;
      }
    }
  }

  [[gnu::always_inline]] static void Weight(const float* taps, int64_t channels, float* terms,
                                            int64_t stride, float* squares) {
    for (int64_t c = 0; c < channels; c += kLanes) {
      Floats rows[4][3];
#pragma GCC unroll 3
      for (int x = 0; x < 3; ++x) {
        const float* from = taps + (x * channels) + c;
        const Floats g0 = At(from), g1 = At(from + (3 * channels)), g2 = At(from + (6 * channels));
        At(squares + c) += (g0 * g0) + (g1 * g1) + (g2 * g2);
        rows[0][x] = g0, rows[3][x] = g2;
        rows[1][x] = (g0 + g2 + g1) * 0.5F, rows[2][x] = (g0 + g2 - g1) * 0.5F;
      }
      float* to = terms + c;
#pragma GCC unroll 4
      for (const Floats* g : rows) {
        At(to) = g[0];
        At(to + stride) = (g[0] + g[2] + g[1]) * 0.5F;
        At(to + (2 * stride)) = (g[0] + g[2] - g[1]) * 0.5F;
        At(to + (3 * stride)) = g[2];
        to += 4 * stride;
      }
    }
  }

  [[gnu::always_inline]] static bool Output(const float* terms, int64_t stride, int64_t channels,
                                            const float* norms, float typical,
                                            float* const (&pixels)[4]) {
    // Signs stand in for comparisons, which GCC would take lane by lane here.
    constexpr int32_t kMagnitude = INT32_MAX, kLargestFinite = 0x7f7fffff, kSign = 31;
    Words any_lost = {};
    for (int64_t c = 0; c < channels; c += kLanes) {
      Floats rows[2][4], totals[4] = {};
#pragma GCC unroll 4
      for (int x = 0; x < 4; ++x) {
        Floats m[4];
#pragma GCC unroll 4
        for (int y = 0; y < 4; ++y) {
          m[y] = At(terms + (((4 * y) + x) * stride) + c);
          totals[x] += __builtin_bit_cast(Floats, __builtin_bit_cast(Words, m[y]) & kMagnitude);
        }
        rows[0][x] = m[0] + m[1] + m[2], rows[1][x] = m[1] - m[2] - m[3];
      }
      const Floats total = (totals[0] + totals[1]) + (totals[2] + totals[3]);
      const Words overflow = kLargestFinite - (__builtin_bit_cast(Words, total) & kMagnitude);
      const Floats least = (total * (1 / kMostTotal)) - (At(norms + c) * typical);
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) {
        const Floats* m = rows[i / 2];
        const Floats sum = i % 2 == 0 ? m[0] + m[1] + m[2] : m[1] - m[2] - m[3];
        const Floats size = __builtin_bit_cast(Floats, __builtin_bit_cast(Words, sum) & kMagnitude);
        const Words lost = (__builtin_bit_cast(Words, size - least) | overflow) >> kSign;
        any_lost |= lost;
        At(pixels[i] + c) = __builtin_bit_cast(Floats, __builtin_bit_cast(Words, sum) | lost);
      }
    }
    uint64_t pairs[kLanes / 2], any = 0;
    std::memcpy(pairs, &any_lost, sizeof(pairs));
    for (const uint64_t pair : pairs) any |= pair;
    return any != 0;
  }
};

#define TENUTO_TRANSFORMS(Name, lanes, isa)                                                        \
  struct Name {                                                                                    \
    [[gnu::target(isa)]] static void Input(const float* const (&pixels)[kTerms], int64_t channels, \
                                           float* terms, int64_t stride) {                         \
      Transforms<lanes>::Input(pixels, channels, terms, stride);                                   \
    }                                                                                              \
    [[gnu::target(isa)]] static void Weight(const float* taps, int64_t channels, float* terms,     \
                                            int64_t stride, float* squares) {                      \
      Transforms<lanes>::Weight(taps, channels, terms, stride, squares);                           \
    }                                                                                              \
    [[gnu::target(isa)]] static bool Output(const float* terms, int64_t stride, int64_t channels,  \
                                            const float* norms, float typical,                     \
                                            float* const (&pixels)[4]) {                           \
      return Transforms<lanes>::Output(terms, stride, channels, norms, typical, pixels);           \
    }                                                                                              \
    static constexpr WinogradTransforms kAll = {Input, Weight, Output};                            \
  };
TENUTO_TRANSFORMS(Sse2, 4, "sse2")
TENUTO_TRANSFORMS(Avx2, 8, "avx2")
TENUTO_TRANSFORMS(Avx512, 16, "avx512f,avx512dq")
#undef TENUTO_TRANSFORMS

}  // namespace

const WinogradTransforms& WinogradTransformsFor(int64_t vector_bytes) {
  if (vector_bytes >= 64) return Avx512::kAll;
  return vector_bytes >= 32 ? Avx2::kAll : Sse2::kAll;
}

}  // namespace tenuto::runtime
