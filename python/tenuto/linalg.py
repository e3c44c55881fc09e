"""Dense linear algebra, as in torch.linalg."""

from tenuto import _C

cholesky = _C.linalg_cholesky
det = _C.linalg_det
eigh = _C.linalg_eigh
eigvalsh = _C.linalg_eigvalsh
inv = _C.linalg_inv
matrix_exp = _C.linalg_matrix_exp
qr = _C.linalg_qr
slogdet = _C.linalg_slogdet
solve = _C.linalg_solve
solve_triangular = _C.linalg_solve_triangular
svd = _C.linalg_svd
svdvals = _C.linalg_svdvals
vector_norm = _C.linalg_vector_norm
