"""Special functions, as in torch.special."""

from tenuto import _C

chebyshev_polynomial_t = _C.special_chebyshev_polynomial_t
chebyshev_polynomial_u = _C.special_chebyshev_polynomial_u
chebyshev_polynomial_v = _C.special_chebyshev_polynomial_v
chebyshev_polynomial_w = _C.special_chebyshev_polynomial_w
shifted_chebyshev_polynomial_t = _C.special_shifted_chebyshev_polynomial_t
shifted_chebyshev_polynomial_u = _C.special_shifted_chebyshev_polynomial_u
shifted_chebyshev_polynomial_v = _C.special_shifted_chebyshev_polynomial_v
shifted_chebyshev_polynomial_w = _C.special_shifted_chebyshev_polynomial_w
erfcx = _C.special_erfcx
i0e = _C.special_i0e
i1 = _C.special_i1
i1e = _C.special_i1e
log_ndtr = _C.special_log_ndtr
modified_bessel_k0 = _C.special_modified_bessel_k0
modified_bessel_k1 = _C.special_modified_bessel_k1
ndtri = _C.special_ndtri
scaled_modified_bessel_k0 = _C.special_scaled_modified_bessel_k0
scaled_modified_bessel_k1 = _C.special_scaled_modified_bessel_k1
spherical_bessel_j0 = _C.special_spherical_bessel_j0
zeta = _C.special_zeta
digamma = _C.digamma
erfinv = _C.erfinv
erf = _C.erf
erfc = _C.erfc
expit = _C.sigmoid
gammaln = _C.lgamma
i0 = _C.i0
polygamma = _C.polygamma
xlogy = _C.xlogy
