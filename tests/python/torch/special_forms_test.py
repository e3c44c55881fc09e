"""Programs that take a faster form than the general one, with their gradients, by both routes."""

import pytest
import tenuto.torch
import torch
import torch.nn.functional as F
from checks import assert_same, check, compiled, runs_natively


def outcome(function, operands):
    leaves = [x.detach().requires_grad_(x.is_floating_point()) for x in operands]
    result = function(*leaves)
    weights = torch.arange(result.numel()).cos().view(result.shape).to(result)
    wanted = [x for x in leaves if x.requires_grad]
    return [x.detach().cpu() for x in (result, *torch.autograd.grad(result, wanted, weights))]


def check_both_routes(function, make, sizes=(5, 37), tolerance=1e-4):
    fast = compiled(function)
    for n in sizes:
        operands = make(n)
        want = outcome(function, operands)
        with runs_natively():
            assert_same(outcome(fast, operands), want, tolerance)
        with runs_natively():
            assert_same(outcome(function, [x.to("tenuto") for x in operands]), want, tolerance)


def integers(*sizes):
    return torch.randint(-3, 4, sizes).bfloat16()


PRODUCTS = {
    "a @ b": lambda m, k, n: (integers(m, k), integers(k, n)),
    "a.T @ b": lambda m, k, n: (integers(k, m), integers(k, n)),
    "a[:, 1:] @ b[1:, :-1]": lambda m, k, n: (integers(m, k + 1), integers(k + 1, n + 1)),
    "(a @ b).relu() + 1": lambda m, k, n: (integers(3, m, k), integers(3, k, n)),
    "a.expand(2, -1, -1) @ b": lambda m, k, n: (integers(m, k), integers(2, k, n)),
    "a.mT @ (b * 2)": lambda m, k, n: (integers(2, k, m), integers(k, n)),
}


@pytest.mark.parametrize("case", PRODUCTS)
def test_products_of_bfloat16_at_even_and_odd_depths(case):
    function = eval(f"lambda a, b: {case}")
    fast = compiled(function)
    for shape in [(9, 7, 70), (50, 1025, 131), (1, 64, 33), (20, 1, 5), (4, 0, 3)]:
        a, b = PRODUCTS[case](*shape)
        want = function(a, b)  # sums of small integers are exact in any order
        with runs_natively():
            assert torch.equal(function(a.to("tenuto"), b.to("tenuto")).cpu(), want)
        assert torch.equal(fast(a, b), want)


def test_an_odd_depth_takes_nothing_from_the_next_row():
    a, b = integers(20, 5), integers(6, 40)
    a[1:, 0] = b[5] = torch.inf
    with runs_natively():
        got = (a.to("tenuto") @ b.to("tenuto")[:5]).cpu()
    assert torch.equal(got[0].float(), a[0].float() @ b[:5].float())


@pytest.mark.parametrize("mode", ["bilinear", "nearest", "bicubic"])
@pytest.mark.parametrize("padding", ["zeros", "reflection"])
def test_sampling_an_image(mode, padding):
    check_both_routes(
        lambda x, grid: F.grid_sample(x, grid, mode, padding, align_corners=False),
        lambda n: (torch.randn(2, n, 6, 7), torch.randn(2, 9, 4, 2)),
    )


def test_reflecting_in_a_side_of_one_has_a_finite_gradient():
    check_both_routes(
        lambda x, grid: F.grid_sample(x, grid, padding_mode="reflection", align_corners=True),
        lambda n: (torch.randn(1, 2, 1, n), torch.randn(1, 3, 4, 2)),
        [4],
    )


def test_sampling_a_volume_through_an_affine_grid():
    def warp(x, theta):
        return F.grid_sample(x, F.affine_grid(theta, [2, 3, 4, 5, 18], False), align_corners=False)

    check_both_routes(warp, lambda n: (torch.randn(2, 3, 4, n, 6), torch.randn(2, 3, 4) / 2), [5])


def test_gathers_from_one_tensor_share_its_gradient():
    check_both_routes(
        lambda x, i: x[i] * x[i.flip(0)] + x.gather(0, i[:, None].expand(-1, 3)) + x.sum(0),
        lambda n: (torch.randn(n, 3), torch.randint(n, (40,))),
    )


@pytest.mark.parametrize("window", [(1, 4, 1), (1, 2, 3), (0, 2, 2), (-1, 5, 5)])
def test_windows(window):
    check_both_routes(lambda x: x.unfold(*window).sin(), lambda n: [torch.randn(3, n)])


def test_a_signal_comes_back_from_its_spectrogram():
    def there_and_back(x):
        window = torch.hann_window(16, device=x.device)
        return x.stft(16, 4, window=window, return_complex=True).istft(16, 4, window=window)

    check_both_routes(there_and_back, lambda n: [torch.randn(2, n)], [200])


RESIZINGS = [
    (1, "scale_factor=2.5, mode='linear'"),
    (2, "scale_factor=0.6, mode='bilinear'"),
    (2, "scale_factor=0.6, mode='bicubic', antialias=True"),
    (2, "(9, 4), mode='bilinear', align_corners=True"),
    (2, "scale_factor=2, mode='bicubic'"),
    (2, "scale_factor=(2, 1.7)"),
    (2, "11, mode='nearest-exact'"),
    (3, "scale_factor=2, mode='trilinear'"),
]


@pytest.mark.parametrize(("rank", "options"), RESIZINGS)
def test_resizing_is_traced_once_for_every_size(rank, options):
    def make(n):
        return [torch.randn(2, 3, *range(n, n + rank))]

    with torch._dynamo.config.patch(error_on_recompile=True):
        check_both_routes(eval(f"lambda x: F.interpolate(x, {options})"), make, (7, 12))


def test_a_scale_that_leaves_a_size_as_it_was_copies():
    def resize(x):
        return F.interpolate(x, scale_factor=1.1, mode="bilinear")

    check_both_routes(resize, lambda n: [torch.randn(2, 3, 13, n)], [5])
    check(resize, (torch.randn(2, 3, 13, 5),), tolerance=1e-5)


@pytest.mark.parametrize("dtype", [torch.float32, torch.uint8])
@pytest.mark.parametrize("scale", [1.1, 2.1])
def test_nearest_neighbours_ignore_a_scale_that_keeps_or_doubles_a_size(scale, dtype):
    x = torch.arange(70).view(1, 2, 5, 7).to(dtype)
    check(eval(f"lambda x: F.interpolate(x, scale_factor={scale})"), (x,))


def ops_run_by(call):
    tenuto.start_profile()
    call()
    return tenuto.stop_profile().table()


@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
def test_the_gradient_of_resizing_stays_one_op(mode):
    fast, x = compiled(lambda x: F.interpolate(x, 9, mode=mode)), torch.randn(2, 3, 4, 5)
    assert f"upsample_{mode}2d_backward" in ops_run_by(lambda: outcome(fast, [x]))


def test_tracing_leaves_resizing_as_it_was():
    op = torch.ops.aten.upsample_bilinear2d.vec
    before = dict(op.py_kernels)
    outcome(compiled(lambda x: F.interpolate(x, 5, mode="bilinear")), [torch.randn(2, 2, 3, 3)])
    assert op.py_kernels == before


def test_values_without_vectors():
    def spectra(x):
        return torch.cat([torch.linalg.svdvals(x), torch.linalg.eigvalsh(x.T @ x)])

    check(spectra, (torch.randn(9, 4),), (torch.randn(5, 7),), tolerance=1e-4)
    check_both_routes(spectra, lambda n: [torch.randn(n, 4)], tolerance=1e-3)


@pytest.mark.parametrize("options", ["", "rtol=0.3", "atol=2.0", "hermitian=True"])
def test_the_pseudoinverse_of_a_singular_matrix(options):
    a = torch.randn(2, 6, 4, dtype=torch.float64)
    check_both_routes(
        eval(f"lambda a: torch.linalg.pinv(a @ a.mT, {options})"), lambda _: [a], [6], 1e-8
    )


def test_ops_on_lists():
    def update(a, b, c):
        torch._foreach_mul_([a, b], 0.5)
        torch._foreach_lerp_([a], [c], 0.25)
        torch._foreach_addcdiv_([a, b], [c, b], [c + 9, b + 9], [2.0, -1.0])
        total = torch.stack(torch._foreach_norm([a, b])).sum()
        return (
            torch._foreach_add([a, b], [c, b], alpha=3),
            torch._foreach_mul([a, b], total),
            torch._foreach_maximum([a], [c]),
            torch._foreach_pow(2.0, [a, b]),
        )

    check(update, (torch.randn(4, 3), torch.randn(7), torch.randn(4, 3)), tolerance=1e-5)


def test_a_copy_keeps_the_stride_of_a_size_of_one():
    x = torch.randn(2, 3, 1, 1).as_strided((2, 3, 1, 1), (3, 1, 3, 3))
    moved = torch.randn(6, device="tenuto").as_strided(x.shape, x.stride())
    for copy in (torch.clone, torch.Tensor.double, torch.zeros_like):
        assert copy(moved).stride() == copy(x).stride()


NARROW = {
    "an index for each of a few columns": lambda x, i: x.gather(1, i % 3) * 2,
    "pairs from rows far apart": lambda x, i: x[:, :2].reshape(-1, 5, 2).transpose(0, 1).clone(),
    "a short sum in each lane": lambda x, i: (x[:, :, None] * x[:3, :2]).sum(1),
    "a short maximum in each lane": lambda x, i: (x[:, :, None] + x[:3, :2]).amax(1),
}


@pytest.mark.parametrize("case", NARROW)
def test_a_few_columns(case):
    fast = compiled(NARROW[case], dynamic=False)
    x, index = torch.randn(85, 3), torch.randint(9, (85, 2))
    with runs_natively():
        assert_same(outcome(fast, [x, index]), outcome(NARROW[case], [x, index]), 1e-4)


SHORT_ROWS = {
    "matrices by columns": lambda n: ((n, 3, 3), (n, 3, 1)),
    "rows by matrices": lambda n: ((n, 1, 3), (n, 3, 2)),
    "dot products": lambda n: ((n, 1, 64), (n, 64, 1)),
    "points by a matrix": lambda n: ((n, 3), (3, 3)),
    "points by a column": lambda n: ((2, n, 5), (2, 5, 1)),
}


@pytest.mark.parametrize("case", SHORT_ROWS)
@pytest.mark.parametrize(
    "after",
    [
        "y.relu()",
        "y + torch.arange(y.numel(), device=y.device).view_as(y)",
        "y + torch.arange(y.shape[-2], device=y.device)[:, None]",
        "y.tril()",
    ],
)
def test_products_with_short_rows(case, after):
    finish = eval(f"lambda y: {after}")
    check_both_routes(
        lambda a, b: finish(a @ b),
        lambda n: [torch.randn(shape) for shape in SHORT_ROWS[case](n)],
        sizes=(5, 3001),
    )
