#pragma once

// Products of tiles in shared memory, for attention. A warp takes 16 rows. Half types go through
// the tensor cores, and wider ones through plain multiplications with the same layout of results.
// TENUTO_ELEMENT and TENUTO_WIDTH choose the variant.

#include "runtime/cuda/kernels/arguments.h"
#include "runtime/cuda/kernels/threads.h"

extern "C" __attribute__((device)) double __nv_exp(double);  // NOLINT: libdevice's name

namespace tenuto::runtime::cuda {

// A half type's `Multiply` adds the product of a 16 x 16 and a 16 x 8 matrix, each spread over the
// warp. Its `Pair` rounds two numbers into one register.
#define TENUTO_HALF_TYPE(Name, ptx_name, widened)                                          \
  struct Name {                                                                            \
    using Stored = uint16_t;                                                               \
    using Real = float;                                                                    \
    static TENUTO_DEVICE float Widen(uint16_t bits) { return widened; }                    \
    static TENUTO_DEVICE unsigned Pair(float low, float high) {                            \
      unsigned pair = 0;                                                                   \
      asm("cvt.rn." ptx_name "x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));     \
      return pair;                                                                         \
    }                                                                                      \
    static TENUTO_DEVICE void Multiply(float (&c)[4], const unsigned (&a)[4], unsigned b0, \
                                       unsigned b1) {                                      \
      asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." ptx_name "." ptx_name          \
                   ".f32 "                                                                 \
                   "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"       \
                   : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                        \
                   : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));        \
    }                                                                                      \
  }
TENUTO_HALF_TYPE(F16, "f16", __builtin_bit_cast(_Float16, bits));
TENUTO_HALF_TYPE(Bf16, "bf16", __builtin_bit_cast(float, unsigned{bits} << 16));
#undef TENUTO_HALF_TYPE

template <typename T>
struct Wide {
  using Stored = T;
  using Real = T;
  static TENUTO_DEVICE T Widen(T value) { return value; }
};
using F32 = Wide<float>;
using F64 = Wide<double>;

using Element = TENUTO_ELEMENT;
using Stored = Element::Stored;
using Real = Element::Real;

inline constexpr int kWidth = TENUTO_WIDTH;
inline constexpr int kPerVector = kVectorBytes / sizeof(Stored);
inline constexpr int kWarpRows = 16;
inline constexpr Real kHidden = -__builtin_huge_valf();
inline constexpr auto kLowest = static_cast<Real>(sizeof(Real) == 4 ? -__FLT_MAX__ : -__DBL_MAX__);

using TileRow = Stored[kWidth + (kAttentionRowPadding / sizeof(Stored))];

TENUTO_DEVICE TileRow* SharedTiles() {
  extern __attribute__((shared, aligned(kVectorBytes))) char tiles[];
  return reinterpret_cast<TileRow*>(tiles);
}

TENUTO_DEVICE float Exp(float x) { return __nvvm_ex2_approx_f(x * 1.44269504088896341F); }
TENUTO_DEVICE double Exp(double x) { return __nv_exp(x); }

// A warp's 16 rows of kColumns numbers. Four neighbouring lanes share two rows, 8 apart.
template <int kColumns>
struct Fragment {
  static TENUTO_DEVICE int Row(int half) {
    return (Warp() * kWarpRows) + (Lane() / 4) + (8 * half);
  }

  // Calls visit(number, half, column), where Row(half) is its row in the block.
  TENUTO_DEVICE void ForEach(auto visit) {
#pragma unroll
    for (int i = 0; i < kColumns / 2; ++i) {
      visit(numbers[i / 4][i % 4], i % 4 / 2, (i / 4 * 8) + (Lane() % 4 * 2) + (i % 2));
    }
  }

  Real numbers[kColumns / 8][4] = {};
};

TENUTO_DEVICE int64_t HeadAddress(const HeadMatrices& x, int64_t query_head) {
  int64_t address = x.first, head = query_head / x.group;
#pragma nounroll
  for (int64_t d = x.digit_count - 1; d >= 0; --d) {
    address += head % x.digits[d].size * x.digits[d].stride;
    head /= x.digits[d].size;
  }
  return address;
}

TENUTO_DEVICE unsigned SharedAddress(const void* pointer) {
  using InSharedSpace = const __attribute__((address_space(3))) void*;
  return static_cast<unsigned>(reinterpret_cast<uintptr_t>((InSharedSpace)pointer));  // NOLINT
}

// Starts to fill a tile with the columns from chunk * kWidth on, and with zeros past the ends.
// `address_of(row)` is asked for rows below `rows`.
template <int kRows>
TENUTO_DEVICE void StartLoad(TileRow* tile, const HeadMatrices& x, int64_t rows, int64_t chunk,
                             auto address_of) {
  const int64_t first = chunk * kWidth, columns = x.columns - first, step = x.column_stride;
  if (x.is_aligned == 0) {
#pragma nounroll
    for (int i = Thread(); i < kRows * kWidth; i += kAttentionThreads) {
      const int row = i / kWidth, column = i % kWidth;
      tile[row][column] = row < rows && column < columns
                              ? *Global<Stored>(address_of(row) + ((first + column) * step))
                              : Stored{0};
    }
  } else {
    constexpr int kPerRow = kWidth / kPerVector;
    const int column = Thread() % kPerRow * kPerVector;
#pragma unroll
    for (int i = 0; i < kRows; i += kAttentionThreads / kPerRow) {
      const int row = i + (Thread() / kPerRow);
      const bool exists = row < rows && column < columns;
      asm volatile(
          "cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(SharedAddress(&tile[row][column])),
          "l"(exists ? address_of(row) + ((first + column) * step) : x.first),
          "r"(exists ? kVectorBytes : 0)
          : "memory");
    }
  }
  asm volatile("cp.async.commit_group;" ::: "memory");
}

// For rows `first_row` on of one matrix, which has `rows` in all.
template <int kRows>
TENUTO_DEVICE void StartLoad(TileRow* tile, const HeadMatrices& x, int64_t matrix,
                             int64_t first_row, int64_t rows, int64_t chunk) {
  const int64_t stride = x.row_stride, first = matrix + (first_row * stride);
  StartLoad<kRows>(tile, x, rows - first_row, chunk,
                   [&](int row) { return first + (row * stride); });
}

// Until the whole block has all but the last kLeft of the loads that it has started.
template <int kLeft = 0>
TENUTO_DEVICE void FinishLoads() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kLeft) : "memory");
  SyncBlock();
}

// Four 8 x 8 matrices. Each run of eight lanes gives the rows of one.
template <bool kTransposes>
TENUTO_DEVICE void LoadMatrices(unsigned (&to)[4], const Stored* row) {
#define TENUTO_LOAD(modifier)                                                                 \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" modifier ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])                           \
               : "r"(SharedAddress(row))                                                      \
               : "memory")
  if constexpr (kTransposes) {
    TENUTO_LOAD(".trans");
  } else {
    TENUTO_LOAD("");
  }
#undef TENUTO_LOAD
}

TENUTO_DEVICE Real Fma(Real a, Real b, Real c) { return __builtin_elementwise_fma(a, b, c); }

// sums += own other', where the warp takes its rows of `own`.
template <int kRows, typename E = Element>
TENUTO_DEVICE void AddDotProducts(Fragment<kRows>& sums, const TileRow* own, const TileRow* other) {
  if constexpr (sizeof(typename E::Stored) == 2) {
#pragma unroll
    for (int k = 0; k < kWidth; k += 16) {
      unsigned a[4], b[4];
      LoadMatrices<false>(a, &own[(Warp() * kWarpRows) + (Lane() % 16)][k + (Lane() / 16 * 8)]);
#pragma unroll
      for (int n = 0; n < kRows; n += 16) {
        LoadMatrices<false>(b, &other[n + (Lane() / 16 * 8) + (Lane() % 8)][k + (Lane() & 8)]);
        E::Multiply(sums.numbers[n / 8], a, b[0], b[1]);
        E::Multiply(sums.numbers[(n / 8) + 1], a, b[2], b[3]);
      }
    }
  } else {
    using Vector = Stored __attribute__((ext_vector_type(kPerVector)));
#pragma nounroll
    for (int k = 0; k < kWidth; k += kPerVector) {
      sums.ForEach([&](Real& sum, int half, int column) {
        const Vector a = *reinterpret_cast<const Vector*>(&own[sums.Row(half)][k]);
        const Vector b = *reinterpret_cast<const Vector*>(&other[column][k]);
        for (int i = 0; i < kPerVector; ++i) sum = Fma(a[i], b[i], sum);
      });
    }
  }
}

// sums += weights tile. For a half type the weights are rounded to it, as in PyTorch.
template <int kRows, typename E = Element>
TENUTO_DEVICE void AddWeighted(Fragment<kWidth>& sums, const Fragment<kRows>& weights,
                               const TileRow* tile) {
  if constexpr (sizeof(typename E::Stored) == 2) {
#pragma unroll
    for (int k = 0; k < kRows; k += 16) {
      const Real(&low)[4] = weights.numbers[k / 8], (&high)[4] = weights.numbers[(k / 8) + 1];
      const unsigned a[4] = {E::Pair(low[0], low[1]), E::Pair(low[2], low[3]),
                             E::Pair(high[0], high[1]), E::Pair(high[2], high[3])};
#pragma unroll
      for (int n = 0; n < kWidth; n += 16) {
        unsigned b[4];
        LoadMatrices<true>(b, &tile[k + (Lane() % 16)][n + (Lane() / 16 * 8)]);
        E::Multiply(sums.numbers[n / 8], a, b[0], b[1]);
        E::Multiply(sums.numbers[(n / 8) + 1], a, b[2], b[3]);
      }
    }
  } else {
#pragma nounroll
    for (int holder = 0; holder < 4; ++holder) {
#pragma unroll
      for (int i = 0; i < kRows / 4; ++i) {
        const int lane = (Lane() & ~3) + holder, row = (i / 2 * 8) + (2 * holder) + (i % 2);
        const Real weight[2] = {FromLane(weights.numbers[i / 2][i % 2], lane),
                                FromLane(weights.numbers[i / 2][2 + (i % 2)], lane)};
        sums.ForEach([&](Real& sum, int half, int column) {
          sum = Fma(weight[half], tile[row][column], sum);
        });
      }
    }
  }
}

// A scaled score with its mask applied. `mask_row` is the address of its query's row of the mask.
TENUTO_DEVICE Real Masked(Real score, const AttentionProblem& problem, int64_t mask_row,
                          int64_t key) {
  const int64_t address = mask_row + (key * problem.mask.column_stride);
  if (problem.mask_bytes == 1) return *Global<char>(address) != 0 ? score : kHidden;
  return score + (problem.mask_bytes == sizeof(Stored) ? Element::Widen(*Global<Stored>(address))
                                                       : *Global<float>(address));
}

}  // namespace tenuto::runtime::cuda
