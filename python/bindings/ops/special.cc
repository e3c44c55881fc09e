// Special functions. tenuto/special.py gives those that PyTorch has in torch.special their names.

#include "python/bindings/binder.h"

namespace tenuto::python {

void BindSpecial(Binder& bind) {
  bind.Op("gcd", gcd, kInput, kOther);
  bind.Op("lcm", lcm, kInput, kOther);
  bind.Op("frexp", frexp, kInput);
  bind.Op("nextafter", nextafter, kInput, kOther);
  bind.Op("logaddexp", logaddexp, kInput, kOther);
  bind.Op("xlogy", xlogy, kInput, kOther);
  bind.Op("digamma", digamma, kInput);
  bind.Op("erfinv", erfinv, kInput);
  bind.Op("i0", i0, kInput);
  bind.Function("polygamma", polygamma, "n"_a, kInput);
  bind.InModule("special_zeta", special_zeta, kInput, kOther);
#define TENUTO_ROW(name) bind.InModule("special_" #name, special_##name, kInput);
#define TENUTO_ROWS(kind)                                                                          \
  bind.InModule("special_chebyshev_polynomial_" #kind, special_chebyshev_polynomial_##kind, "x"_a, \
                "n"_a);                                                                            \
  bind.InModule("special_shifted_chebyshev_polynomial_" #kind,                                     \
                special_shifted_chebyshev_polynomial_##kind, "x"_a, "n"_a);
  // clang-format off
  TENUTO_ROW(erfcx) TENUTO_ROW(log_ndtr) TENUTO_ROW(ndtri) TENUTO_ROW(i0e) TENUTO_ROW(i1)
  TENUTO_ROW(i1e) TENUTO_ROW(modified_bessel_k0) TENUTO_ROW(modified_bessel_k1)
  TENUTO_ROW(scaled_modified_bessel_k0) TENUTO_ROW(scaled_modified_bessel_k1)
  TENUTO_ROW(spherical_bessel_j0) TENUTO_ROWS(t) TENUTO_ROWS(u) TENUTO_ROWS(v) TENUTO_ROWS(w)
  // clang-format on
#undef TENUTO_ROWS
#undef TENUTO_ROW
}

}  // namespace tenuto::python
