// The functions of NVIDIA's libdevice that kernels call, as tenuto_NAME_32 and tenuto_NAME_64.

// NOLINTBEGIN: the names are libdevice's and the ops'
#define TENUTO_FUNCTION extern "C" __attribute__((device))

#define TENUTO_WIDE(name)                     \
  TENUTO_FUNCTION double __nv_##name(double); \
  TENUTO_FUNCTION double tenuto_##name##_64(double x) { return __nv_##name(x); }
#define TENUTO_UNARY(name)                     \
  TENUTO_WIDE(name)                            \
  TENUTO_FUNCTION float __nv_##name##f(float); \
  TENUTO_FUNCTION float tenuto_##name##_32(float x) { return __nv_##name##f(x); }
#define TENUTO_BINARY(name)                                                                   \
  TENUTO_FUNCTION double __nv_##name(double, double);                                         \
  TENUTO_FUNCTION float __nv_##name##f(float, float);                                         \
  TENUTO_FUNCTION double tenuto_##name##_64(double a, double b) { return __nv_##name(a, b); } \
  TENUTO_FUNCTION float tenuto_##name##_32(float a, float b) { return __nv_##name##f(a, b); }

// In float32 these are Tenuto's own polynomials.
TENUTO_WIDE(erf)
TENUTO_WIDE(exp)
TENUTO_WIDE(log)
TENUTO_WIDE(tanh)

TENUTO_UNARY(acos)
TENUTO_UNARY(acosh)
TENUTO_UNARY(asin)
TENUTO_UNARY(asinh)
TENUTO_UNARY(atan)
TENUTO_UNARY(atanh)
TENUTO_UNARY(cos)
TENUTO_UNARY(cosh)
TENUTO_UNARY(erfc)
TENUTO_UNARY(exp2)
TENUTO_UNARY(expm1)
TENUTO_UNARY(log10)
TENUTO_UNARY(log1p)
TENUTO_UNARY(log2)
TENUTO_UNARY(sin)
TENUTO_UNARY(sinh)
TENUTO_UNARY(tan)

TENUTO_BINARY(atan2)
TENUTO_BINARY(fmod)
TENUTO_BINARY(hypot)
TENUTO_BINARY(pow)

// Near its zeros below -2, lgamma loses more digits than a float32 can spare.
TENUTO_WIDE(lgamma)
TENUTO_FUNCTION float tenuto_lgamma_32(float x) { return static_cast<float>(__nv_lgamma(x)); }
// NOLINTEND
