"""Factorisations at sizes that take their blocked forms, and of matrices that are hard for them."""

import pytest
import tenuto.torch
import torch
from checks import assert_same, runs_natively
from torch import linalg

DTYPES = [torch.float64, torch.complex128]


def on_device(function, *operands, **options):
    with runs_natively():
        results = function(*(x.to("tenuto") for x in operands), **options)
        return results.cpu() if isinstance(results, torch.Tensor) else [x.cpu() for x in results]


def assert_near(got, want):
    assert got.shape == want.shape
    assert (got - want).abs().max() <= 1e-11 * want.abs().max()


def assert_orthonormal(q):
    assert_near(q.mH @ q, torch.eye(q.size(1), dtype=q.dtype))


def check_svd(a, is_full=False):
    u, s, vh = on_device(linalg.svd, a, full_matrices=is_full)
    assert_near(u[:, : len(s)] * s @ vh[: len(s)], a)
    assert_orthonormal(u)
    assert_orthonormal(vh.mH)
    assert_near(s, linalg.svdvals(a))
    assert_near(on_device(linalg.svdvals, a), s)


def check_eigh(a):
    values, vectors = on_device(linalg.eigh, a)
    assert_near(vectors * values @ vectors.mH, a)
    assert_orthonormal(vectors)
    assert_near(values, linalg.eigvalsh(a))
    assert_near(on_device(linalg.eigvalsh, a), values)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("n", [2, 17, 33, 100, 259])
def test_square_matrices(n, dtype):
    a, b = torch.randn(n, n, dtype=dtype), torch.randn(n, 101, dtype=dtype)
    positive = a @ a.mH + n * torch.eye(n)
    factor = linalg.cholesky(positive)
    assert_near(on_device(linalg.cholesky, positive), factor)
    assert_near(on_device(torch.cholesky_solve, b, factor), torch.cholesky_solve(b, factor))
    for sides in (b, b[:, :1]):
        assert_near(on_device(linalg.solve, positive + a, sides), linalg.solve(positive + a, sides))
        for triangle, is_upper in [(factor, False), (factor.mH, True)]:
            want = linalg.solve_triangular(triangle, sides, upper=is_upper)
            assert_near(on_device(linalg.solve_triangular, triangle, sides, upper=is_upper), want)
    assert_near(on_device(linalg.matrix_exp, a / n**0.5), linalg.matrix_exp(a / n**0.5))
    check_eigh(a + a.mH)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(150, 150), (200, 131), (131, 200), (700, 40), (3, 300)])
def test_any_shape(shape, dtype):
    a = torch.randn(shape, dtype=dtype)
    (packed, pivots), want = on_device(linalg.lu_factor, a), linalg.lu_factor(a)
    assert_same(pivots, want.pivots)
    assert_near(packed, want.LU)
    for mode in ("reduced", "complete"):
        q, r = on_device(linalg.qr, a, mode=mode)
        assert_near(q @ r, a)
        assert_orthonormal(q)
        assert_near(r.abs(), linalg.qr(a, mode).R.abs())
    check_svd(a)
    check_svd(a, is_full=True)


def hard_matrices(n=70):
    q = linalg.qr(torch.randn(n, n, dtype=torch.float64)).Q
    steps, ones = torch.arange(n, dtype=q.dtype), torch.ones(n - 1, dtype=q.dtype)
    beside = ones.diag(1) + ones.diag(-1)
    graded = 10 ** (-steps * 2)
    return {
        "zeros": q * 0,
        "identity": torch.eye(n, dtype=q.dtype),
        "ones": torch.ones_like(q),
        "two clusters": q * (steps % 2) @ q.T,
        "close pairs": (steps - n // 2).abs().diag() + beside,
        "no diagonal": beside,
        "falling": graded[:, None] * (q + q.T) * graded,
        "rising": (graded[:, None] * (q + q.T) * graded).flip(0, 1),
        "huge": (q + q.T) * 1e300,
        "tiny": (q + q.T) * 1e-290,
    }


@pytest.mark.parametrize("name", hard_matrices())
def test_hard_matrices(name):
    a = hard_matrices()[name]
    check_eigh(a)
    check_svd(a)
    check_svd(a.triu(1))


def test_the_first_minor_that_is_not_positive_is_named():
    a = torch.eye(90)
    a[71, 71] = -1
    assert on_device(linalg.cholesky_ex, a)[1] == linalg.cholesky_ex(a).info == 72


def test_the_number_of_threads_changes_no_bit():
    def factors():
        return [x for f in (linalg.lu_factor, linalg.qr, linalg.svd) for x in on_device(f, a)]

    a, threads = torch.randn(300, 300, dtype=torch.float64), tenuto.get_num_threads()
    want = factors()
    tenuto.set_num_threads(1)
    try:
        assert_same(factors(), want)
    finally:
        tenuto.set_num_threads(threads)
