// Special functions, and other elementwise ops beyond arithmetic.

#include "aten/table/rows.h"

namespace tenuto::aten_ops {

void AddSpecial(Rows& rows) {
#define TENUTO_ROW(name) rows.Add(#name, name);
#define TENUTO_ROWS(name) rows.Add(#name " " #name ".x_scalar " #name ".n_scalar", name);
  // clang-format off
  TENUTO_ROW(gcd) TENUTO_ROW(lcm) TENUTO_ROW(logaddexp) TENUTO_ROW(digamma) TENUTO_ROW(polygamma)
  TENUTO_ROW(erfinv) TENUTO_ROW(special_erfcx) TENUTO_ROW(special_log_ndtr)
  TENUTO_ROW(special_ndtri) TENUTO_ROW(special_i0e) TENUTO_ROW(special_i1e)
  TENUTO_ROW(special_modified_bessel_k0) TENUTO_ROW(special_scaled_modified_bessel_k0)
  TENUTO_ROW(special_modified_bessel_k1) TENUTO_ROW(special_scaled_modified_bessel_k1)
  TENUTO_ROW(special_spherical_bessel_j0) TENUTO_ROW(nextafter)
  TENUTO_ROWS(special_chebyshev_polynomial_t) TENUTO_ROWS(special_shifted_chebyshev_polynomial_t)
  TENUTO_ROWS(special_chebyshev_polynomial_u) TENUTO_ROWS(special_shifted_chebyshev_polynomial_u)
  TENUTO_ROWS(special_chebyshev_polynomial_v) TENUTO_ROWS(special_shifted_chebyshev_polynomial_v)
  TENUTO_ROWS(special_chebyshev_polynomial_w) TENUTO_ROWS(special_shifted_chebyshev_polynomial_w)
  rows.Add("frexp.Tensor", frexp);
  // clang-format on
#undef TENUTO_ROWS
#undef TENUTO_ROW
  rows.Add("i0 special_modified_bessel_i0", i0);
  rows.Add("special_i1 special_modified_bessel_i1", special_i1);
  rows.Add("xlogy.Tensor xlogy.Scalar_Self xlogy.Scalar_Other", xlogy);
  rows.Add("special_zeta special_zeta.self_scalar special_zeta.other_scalar", special_zeta);
}

}  // namespace tenuto::aten_ops
