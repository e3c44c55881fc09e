#pragma once

// Dense linear algebra and Fourier transforms, in float32 and float64. Matrices are the last two
// dimensions, and any before them are a batch.

#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>

#include "tenuto/sym_int.h"

#pragma GCC visibility push(default)
namespace tenuto {

class Tensor;

// The X for which A X = B, or with `left` false X A = B. B may also be a vector, or one for each A.
// Reading the result fails if A is singular.
Tensor linalg_solve(const Tensor& A, const Tensor& B, bool left = true);
Tensor linalg_inv(const Tensor& A);
// It reads only that triangle of A.
Tensor linalg_solve_triangular(const Tensor& A, const Tensor& B, bool upper, bool left = true,
                               bool unitriangular = false);
Tensor linalg_det(const Tensor& A);
// The determinant's sign, and the logarithm of its magnitude.
std::tuple<Tensor, Tensor> linalg_slogdet(const Tensor& A);
Tensor linalg_matrix_exp(const Tensor& A);

// The triangular L for which A = L L^T, or its transpose. A must be positive definite.
Tensor linalg_cholesky(const Tensor& A, bool upper = false);
// Q and R, which have no gradient. `mode` is "reduced" or "complete".
std::tuple<Tensor, Tensor> linalg_qr(const Tensor& A, std::string_view mode = "reduced");
// Of the symmetric matrix with the lower ("L") or upper ("U") triangle of A: the eigenvalues in
// ascending order, and the vectors as columns. The sign of a vector is unspecified.
std::tuple<Tensor, Tensor> linalg_eigh(const Tensor& A, std::string_view UPLO = "L");
Tensor linalg_eigvalsh(const Tensor& A, std::string_view UPLO = "L");
// U, the singular values in descending order, and V^T. Only the values have a gradient.
std::tuple<Tensor, Tensor, Tensor> linalg_svd(const Tensor& A, bool full_matrices = true);
Tensor linalg_svdvals(const Tensor& A);

// Complex numbers are a last dimension of 2, as PyTorch's view_as_real gives, and `dim` does not
// count it. The signal is first cut or padded with zeros to the length `n`. `norm` says which
// direction divides by that: "backward", "forward", or "ortho" for both by its root.
Tensor fft_fft(const Tensor& pairs, const std::optional<SymInt>& n = {}, int64_t dim = -1,
               std::string_view norm = "backward");
Tensor fft_ifft(const Tensor& pairs, const std::optional<SymInt>& n = {}, int64_t dim = -1,
                std::string_view norm = "backward");
// The first n / 2 + 1 frequencies of a real signal, and the reverse.
Tensor fft_rfft(const Tensor& signal, const std::optional<SymInt>& n = {}, int64_t dim = -1,
                std::string_view norm = "backward");
Tensor fft_irfft(const Tensor& pairs, const std::optional<SymInt>& n = {}, int64_t dim = -1,
                 std::string_view norm = "backward");

}  // namespace tenuto
#pragma GCC visibility pop
