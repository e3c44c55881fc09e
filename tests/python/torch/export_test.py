"""Programs from torch.export, and the lines that errors name inside PyTorch."""

import io
import itertools

import pytest
import tenuto
import tenuto.torch
import torch
from checks import assert_same, compiled
from torch.export import Dim, export


class Function(torch.nn.Module):
    def __init__(self, forward):
        super().__init__()
        self.forward = forward


def stored_and_loaded(program):
    file = io.BytesIO()
    torch.export.save(program, file)
    return torch.export.load(io.BytesIO(file.getvalue()))


def saved(path, module, examples, shapes, route=lambda program: program):
    tenuto.torch.save_exported(path / "f", route(export(module, examples, dynamic_shapes=shapes)))
    function = tenuto.ExportedFunction(path / "f")
    return lambda *args: [torch.from_dlpack(r) for r in function(*map(tenuto.from_dlpack, args))]


def test_a_transformer_layer_at_any_size(tmp_path):
    layer = torch.nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).eval()
    ours = saved(tmp_path, layer, (torch.randn(2, 5, 16),), ({0: Dim("b"), 1: Dim("n", max=64)},))
    for shape in [(1, 1, 16), (3, 64, 16), (2, 7, 16)]:
        x = torch.randn(shape)
        assert_same(ours(x)[0], layer(x).detach(), 1e-5)
    with pytest.raises(RuntimeError, match="to 64"):
        ours(torch.randn(1, 65, 16))


def test_related_and_data_dependent_sizes(tmp_path):
    def pick(x, y):
        kept = (x.view(-1, 2).sum(1) + y)[y > 0]
        torch._check(kept.size(0) <= 3)
        return kept, kept.sum()

    n = Dim("n")
    ours = saved(tmp_path, Function(pick), (torch.ones(6), torch.ones(3)), ({0: 2 * n}, {0: n}))
    x, y = torch.arange(8.0), torch.tensor([1.0, -1, 2, 0])
    assert_same(ours(x, y), list(pick(x, y)))
    with pytest.raises(RuntimeError, match="assert"):
        ours(x, torch.ones(4))
    with pytest.raises(RuntimeError):
        ours(torch.ones(2), y)


@pytest.mark.parametrize("route", [lambda program: program, stored_and_loaded])
@pytest.mark.parametrize(
    "condition",
    [
        lambda n, m: n % 2 == 0,
        lambda n, m: n != 3,
        lambda n, m: n > m,
        lambda n, m: n * m < 20,
        lambda n, m: (n != 3) & (m != 5),
        lambda n, m: torch.sym_max(n, m) / 3 > 1.2,
        lambda n, m: n // m == 2,
    ],
)
def test_sizes_that_would_take_another_branch_are_refused(condition, route, tmp_path):
    def branch(x, y):
        return (x * 2 if condition(x.size(0), y.size(0)) else x - 1), y.sum()

    shapes = ({0: Dim.AUTO}, {0: Dim.AUTO})
    ours = saved(tmp_path, Function(branch), (torch.ones(4), torch.ones(2)), shapes, route)
    for n, m in itertools.product(range(2, 8), repeat=2):
        x, y = torch.randn(n), torch.ones(m)
        if condition(n, m):
            assert_same(ours(x, y), list(branch(x, y)))
        else:
            with pytest.raises(RuntimeError, match=r"traced for sizes where .*size|must be"):
                ours(x, y)


def test_a_size_that_eager_would_squeeze_is_refused(tmp_path):
    ours = saved(tmp_path, Function(lambda x: x.squeeze(0)), (torch.ones(4, 2),), ({0: Dim("n")},))
    assert ours(torch.ones(3, 2))[0].shape == (3, 2)
    with pytest.raises(RuntimeError, match="squeeze"):
        ours(torch.ones(1, 2))


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: torch.special.bessel_j0(x), "special_bessel_j0"),
        (lambda x: x.add_(1), "changes"),
    ],
)
def test_what_cannot_be_exported_is_named(function, cause, tmp_path):
    with pytest.raises(RuntimeError, match=cause):
        saved(tmp_path, Function(function), (torch.ones(2),), None)


def lookup(table, i):
    return table[i] + 1


@pytest.mark.parametrize("device", ["cpu", "tenuto"], ids=["compiled", "on the device"])
def test_an_error_names_the_users_line(device):
    function = compiled(lookup) if device == "cpu" else lookup
    line = lookup.__code__.co_firstlineno + 1
    with pytest.raises(IndexError, match=rf"export_test.py:{line}\)"):
        function(torch.ones(3, device=device), torch.tensor([0, 5], device=device)).cpu()


def test_a_spectrum_and_an_inverse(tmp_path):
    def whiten(x, a):
        return torch.fft.rfft(x @ torch.linalg.inv(a), dim=0).abs()

    examples = torch.ones(6, 3), torch.eye(3)
    ours = saved(tmp_path, Function(whiten), examples, ({0: Dim.DYNAMIC}, None))
    x, a = torch.randn(9, 3), torch.rand(3, 3) + 2 * torch.eye(3)
    assert_same(ours(x, a)[0], whiten(x, a), 1e-5)
    with pytest.raises(RuntimeError, match=r"linalg\.inv has no answer"):
        ours(x, torch.ones(3, 3))


def test_a_cache_may_start_empty(tmp_path):
    grow = Function(lambda past, x: torch.cat([past, x]))
    ours = saved(tmp_path, grow, (torch.ones(5, 4), torch.ones(1, 4)), ({0: Dim.DYNAMIC}, None))
    x = torch.randn(1, 4)
    assert_same(ours(torch.ones(0, 4), x)[0], x)
