// The ops of tenuto/ops_linalg.h, for tenuto/linalg.py and tenuto/fft.py.

#include "python/bindings/binder.h"

namespace tenuto::python {

void BindAlgebra(Binder& bind) {
  const nb::arg a("A"), b("B");
  const nb::arg_v left = "left"_a = true, triangle = "UPLO"_a = "L";
  bind.InModule("linalg_solve", linalg_solve, a, b, kKeywordsOnly, left);
  bind.InModule("linalg_solve_triangular", linalg_solve_triangular, a, b, kKeywordsOnly, "upper"_a,
                left, "unitriangular"_a = false);
  bind.InModule("linalg_inv", linalg_inv, a);
  bind.InModule("linalg_det", linalg_det, a);
  bind.InModule("linalg_slogdet", linalg_slogdet, a);
  bind.InModule("linalg_matrix_exp", linalg_matrix_exp, a);
  bind.InModule("linalg_cholesky", linalg_cholesky, a, kKeywordsOnly, "upper"_a = false);
  bind.InModule("linalg_qr", linalg_qr, a, "mode"_a = "reduced");
  bind.InModule("linalg_eigh", linalg_eigh, a, triangle);
  bind.InModule("linalg_eigvalsh", linalg_eigvalsh, a, triangle);
  bind.InModule("linalg_svd", linalg_svd, a, "full_matrices"_a = true);
  bind.InModule("linalg_svdvals", linalg_svdvals, a);
  bind.InModule("linalg_vector_norm", linalg_vector_norm, "x"_a, "ord"_a = 2, Optional("dim"),
                "keepdim"_a = false, kKeywordsOnly, Optional("dtype"));
  const auto transform = [&](const char* name, auto* function) {
    bind.InModule(name, function, kInput, Optional("n"), "dim"_a = -1, "norm"_a = "backward");
  };
  transform("fft_fft", fft_fft);
  transform("fft_ifft", fft_ifft);
  transform("fft_rfft", fft_rfft);
  transform("fft_irfft", fft_irfft);
}

}  // namespace tenuto::python
