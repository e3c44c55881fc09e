#include "runtime/cpu/external_functions.h"

#include <math.h>  // NOLINT(modernize-deprecated-headers): roundeven is not in <cmath>

#include <cstring>
#include <span>

// sleef.h hides the functions of instruction sets that this file is not compiled for. Only their
// addresses are needed.
#define SLEEF(name, bound)                    \
  VARIANT(Sleef_##name##f4_##bound##sse2)     \
  VARIANT(Sleef_##name##d2_##bound##sse2)     \
  VARIANT(Sleef_##name##f8_##bound##avx2)     \
  VARIANT(Sleef_##name##d4_##bound##avx2)     \
  VARIANT(Sleef_##name##f16_##bound##avx512f) \
  VARIANT(Sleef_##name##d8_##bound##avx512f)

#define VARIANT(symbol) extern "C" void symbol();
#include "runtime/cpu/math_library.def"
#undef VARIANT

namespace tenuto::runtime {
namespace {

template <typename Function>
ExternalFunction Entry(const char* name, Function* function) {
  return {name, reinterpret_cast<void (*)()>(function)};
}

}  // namespace

std::span<const ExternalFunction> ExternalFunctions() {
#define VARIANT(symbol) {#symbol, symbol},
#define LIBM(name, ...) Entry<double(__VA_ARGS__)>(#name, ::name), Entry(#name "f", ::name##f)
  static const ExternalFunction kFunctions[] = {
#include "runtime/cpu/math_library.def"
      // For arguments beyond SLEEF's range.
      LIBM(sinh, double),
      LIBM(cosh, double),
      LIBM(asinh, double),
      LIBM(acosh, double),
      // What LLVM calls for instructions that the target lacks.
      LIBM(fma, double, double, double),
      LIBM(fmod, double, double),
      LIBM(fmin, double, double),
      LIBM(fmax, double, double),
      LIBM(floor, double),
      LIBM(ceil, double),
      LIBM(trunc, double),
      LIBM(round, double),
      LIBM(roundeven, double),
      LIBM(rint, double),
      LIBM(nearbyint, double),
      Entry("memcpy", std::memcpy),
      Entry("memmove", std::memmove),
      Entry("memset", std::memset),
  };
  return kFunctions;
}

}  // namespace tenuto::runtime
