"""Complex numbers, Fourier transforms, factorisations and special functions, beside eager."""

import math

import mpmath
import pytest
import tenuto
import tenuto.torch
import torch
from checks import assert_same, check, compiled, runs_natively


def ours(function, *args, **kwargs):
    """Calls Tenuto's own API on PyTorch's tensors."""
    args = [tenuto.tensor(a) if isinstance(a, torch.Tensor) else a for a in args]
    results = function(*args, **kwargs)
    if isinstance(results, tuple):
        return tuple(torch.from_dlpack(result.cpu()) for result in results)
    return torch.from_dlpack(results.cpu())


COMPLEX = [
    "z * w + 2j - z / w, z.abs(), z.angle(), z.conj() * w, z.exp(), z == w",
    "z.real * z.imag, torch.polar(x.abs(), x), torch.complex(x, -x).t(), x.to(z.dtype) * 1j",
    "z.norm(), torch.linalg.vector_norm(w, 1, 0), z.isnan(), w.detach() ** 2",
    "z @ w.mH, z.sum(0), z[1:, ::2] + 1, torch.cat([z, w]), torch.where(x > 0, z, 3)",
    "torch.view_as_real(torch.view_as_complex(x.view(-1, 3, 2)) * z[:, :3]).flatten(1)",
    "torch.fft.fft(z), torch.fft.irfft(torch.fft.rfft(x, dim=0) * 2, len(x), dim=0)",
    "torch.fft.ifft2(z, norm='ortho'), torch.fft.rfft2(x).abs(), torch.fft.hfft(z)",
    "torch.linalg.solve(z[:3, :3] + 4 * torch.eye(3, device=z.device), w[:3])",
]


def complex_operands(n):
    torch.manual_seed(n)
    return torch.randn(n, 6), *torch.randn(2, n, 6, dtype=torch.complex64)


def with_gradients(function, operands):
    leaves = [each.clone().requires_grad_() for each in operands]
    results = function(*leaves)
    losses = [r.abs().square().sum() for r in results if r.requires_grad]
    gradients = torch.autograd.grad(sum(losses), leaves, allow_unused=True)
    return [r.detach().cpu() for r in (*results, *gradients) if r is not None]


@pytest.mark.parametrize("case", COMPLEX)
def test_complex_numbers_by_both_routes(case):
    function = eval(f"lambda x, z, w: ({case},)")
    fast = compiled(function)
    for n in (4, 7):
        operands = complex_operands(n)
        want = with_gradients(function, operands)
        with runs_natively():
            assert_same(with_gradients(fast, operands), want, 1e-3)
        with runs_natively():
            assert_same(with_gradients(function, [x.to("tenuto") for x in operands]), want, 1e-3)


def test_complex_inputs_of_any_layout_are_read_and_written():
    def change(z, w):
        z.mul_(w)
        return z.t() + 1, w.conj(), torch.view_as_real(z * 2)

    def operands():
        return torch.randn(3, 4, dtype=torch.cdouble).t(), torch.randn(4, 6, dtype=torch.cdouble)[
            :, ::2
        ]

    check(change, operands, tolerance=1e-12)


def test_complex_noise_has_the_variance_1():
    with runs_natively():
        z = torch.randn(50_000, dtype=torch.complex64, device="tenuto").cpu()
    assert_same(torch.view_as_real(z).T.cov(), torch.eye(2) / 2, 0.01)


@pytest.mark.parametrize("length", [1, 2, 12, 97, 400, 1031])
@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
def test_transforms_of_any_length(length, norm):
    x = torch.randn(3, length, 2, dtype=torch.float64)
    z, real = torch.view_as_complex(x), x[..., 0]
    for name, given, theirs in [("fft", x, z), ("ifft", x, z), ("rfft", real, real)]:
        want = getattr(torch.fft, name)(theirs, norm=norm)
        assert_same(
            ours(getattr(tenuto.fft, name), given, norm=norm), torch.view_as_real(want), 1e-9
        )
    want = torch.fft.irfft(z, length + 3, norm=norm)
    assert_same(ours(tenuto.fft.irfft, x, length + 3, norm=norm), want, 1e-9)


@pytest.mark.parametrize("length", [2, 9, 22, 49, 360, 1009, 4096, 40000])
def test_a_signal_has_the_same_spectrum_in_any_batch(length):
    x = torch.randn(19, length)
    x[3, 0] = torch.nan
    spectra = ours(tenuto.fft.rfft, x)
    assert torch.equal(ours(tenuto.fft.rfft, x[4]), spectra[4])
    want = torch.view_as_real(torch.fft.rfft(x[4:].double()))
    assert (spectra[4:] - want).abs().max() < 1e-6 * want.abs().max()
    assert_same(ours(tenuto.fft.irfft, spectra[4:], length), x[4:], 1e-5)


def test_one_compilation_serves_every_length_and_order():
    def run(n):
        a = torch.randn(2, n, n) + n * torch.eye(n)
        b = tenuto.tensor(a)
        spectrum = tenuto.fft.rfft(tenuto.linalg.inv(b))
        assert_same(
            torch.from_dlpack(spectrum.cpu()), torch.view_as_real(torch.fft.rfft(a.inverse())), 1e-4
        )

    run(5)
    tenuto.reset_metrics()
    for n in (1, 3, 40):
        run(n)
    assert tenuto.metrics().compiles == 0


@pytest.mark.parametrize("shape", [(1, 1), (5, 3), (3, 5), (2, 70, 70), (0, 3, 3)])
def test_factors_multiply_back(shape):
    a = torch.randn(shape, dtype=torch.float64)
    identity = torch.eye(min(shape[-2:]), dtype=a.dtype).expand(*shape[:-2], -1, -1)
    q, r = ours(tenuto.linalg.qr, a)
    assert_same((q @ r, q.mT @ q, r.tril(-1)), (a, identity, torch.zeros_like(r)), 1e-10)
    u, s, vh = ours(tenuto.linalg.svd, a, full_matrices=False)
    assert_same((u * s[..., None, :] @ vh, u.mT @ u, vh @ vh.mT), (a, identity, identity), 1e-10)
    assert_same(s, torch.linalg.svdvals(a), 1e-10)
    gram = a.mT @ a
    values, vectors = ours(tenuto.linalg.eigh, gram)
    assert_same(vectors * values[..., None, :] @ vectors.mT, gram, 1e-9)
    assert_same(values, torch.linalg.eigvalsh(gram), 1e-9)


def test_singular_vectors_are_accurate_to_a_few_roundings():
    a = torch.randn(5, 5, dtype=torch.float64)
    with mpmath.workdps(40):
        u, _, vh = mpmath.svd_r(mpmath.matrix(a.tolist()))
        exact = torch.tensor([[*map(float, row)] for row in (u * vh).tolist()], dtype=a.dtype)
    u, _, vh = ours(tenuto.linalg.svd, a)
    assert_same(u @ vh, exact, 10 * torch.finfo(a.dtype).eps)


def test_q_is_orthogonal_even_for_subnormal_numbers():
    a = torch.randn(5, 3, dtype=torch.float64) * 1e-318
    q, r = ours(tenuto.linalg.qr, a)
    assert_same(q.T @ q, torch.eye(3, dtype=a.dtype), 1e-14)
    assert (q @ r - a).abs().max() < 1e-321


def test_a_matrix_that_has_no_answer_is_refused():
    singular = torch.ones(3, 3)
    with pytest.raises(RuntimeError, match=r"linalg_inv: .*singular"):
        ours(tenuto.linalg.inv, singular)
    with pytest.raises(RuntimeError, match=r"linalg_cholesky: .*positive"):
        ours(tenuto.linalg.cholesky, -singular)
    for function in (torch.linalg.inv, torch.linalg.cholesky):
        with pytest.raises(torch.linalg.LinAlgError):
            function(singular.to("tenuto")).cpu()
        with pytest.raises(torch.linalg.LinAlgError):
            compiled(function)(singular)


SPECIAL = """digamma erfcx erfinv i0 i0e i1 i1e log_ndtr modified_bessel_k0 modified_bessel_k1 ndtri
    scaled_modified_bessel_k0 scaled_modified_bessel_k1 spherical_bessel_j0"""


@pytest.mark.parametrize("name", SPECIAL.split())
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 2e-5), (torch.float64, 1e-11)])
def test_special_functions_over_their_whole_range(name, dtype, tolerance):
    magnitudes = torch.logspace(-9, 2.8, 400, dtype=torch.float64)
    corners = torch.tensor([0, 1, math.inf, math.nan, 1 - 2**-20])
    x = torch.cat([magnitudes, corners, -magnitudes, -corners]).to(dtype)
    want = getattr(torch.special, name)(x.double()).to(dtype)
    got = ours(getattr(tenuto.special, name), x)
    # Eager overflows early in some, so it is asked in float64. Near a zero, errors are absolute.
    floor = tolerance if name in ("digamma", "spherical_bessel_j0") else torch.finfo(dtype).tiny
    torch.testing.assert_close(got, want, rtol=tolerance, atol=floor, equal_nan=True)


@pytest.mark.parametrize("kind", "tuvw")
@pytest.mark.parametrize("prefix", ["", "shifted_"])
def test_chebyshev_polynomials(prefix, kind):
    name = f"{prefix}chebyshev_polynomial_{kind}"
    x, n = torch.linspace(-2, 2, 41, dtype=torch.float64), torch.arange(-1.0, 12)[:, None]
    assert_same(
        ours(getattr(tenuto.special, name), x, n), getattr(torch.special, name)(x, n), 1e-10
    )


@pytest.mark.parametrize("ends", [[3, 3, 9], [0, 0, 0], [1, 2, 7]])
def test_each_group_of_rows_meets_its_own_expert(ends):
    x, experts = torch.randn(9, 8), torch.randn(3, 8, 4)
    offsets = tenuto.tensor(ends, dtype=tenuto.int32)
    want = torch.zeros(9, 4)
    for expert, start, end in zip(experts, [0, *ends], ends, strict=False):
        want[start:end] = x[start:end] @ expert
    assert_same(ours(tenuto.grouped_mm, x, experts, offs=offsets), want, 1e-5)


def test_unpooling_a_volume():
    pooled, indices = torch.nn.functional.max_pool3d(
        torch.randn(2, 3, 4, 4, 6), 2, return_indices=True
    )
    want = torch.nn.functional.max_unpool3d(pooled, indices, 2)
    assert_same(ours(tenuto.max_unpool3d, pooled, indices, output_size=[4, 4, 6]), want)


@pytest.mark.parametrize("replacement", [False, True])
def test_multinomial_draws_by_the_weights(replacement):
    weights = torch.tensor([0.0, 1, 3, 0, 6])
    tenuto.manual_seed(0)
    draws = ours(tenuto.multinomial, weights.repeat(20_000, 1), 3, replacement)
    assert_same(draws[:, 0].bincount(minlength=5) / 20_000, weights / 10, 0.01)
    assert replacement or (draws.sort().values == torch.tensor([1, 2, 4])).all()
    for bad in ([0.0, 0.0], [1.0, -1.0], [1.0, math.nan]):
        with pytest.raises(RuntimeError, match="multinomial: "):
            ours(tenuto.multinomial, torch.tensor(bad), 1, replacement)
