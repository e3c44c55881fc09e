"""Each line of op_cases.py gives eager's values and gradients by every route, at every size."""

import sys

import pytest
import tenuto
import tenuto.torch
import torch
from checks import assert_same, compiled, runs_natively

sys.path.append("tests/python")
from op_cases import CASES


class Torch:
    """PyTorch's functions in one namespace, as Tenuto has them."""


for home in (torch, torch.nn.functional):
    for name in set(tenuto.__all__) & set(dir(home)) - set(vars(Torch)):
        setattr(Torch, name, getattr(home, name))

Torch.max_unpool2d = torch.ops.aten.max_unpool2d


def function_of(case, module):
    return eval(f"lambda x, y, p, w, k: ({case},)", {"m": module})


def operands(n):
    torch.manual_seed(n)
    floats = torch.randn(n, 4), torch.randn(n, 4), torch.rand(n, 4), torch.randn(4, 4)
    return [*floats, torch.randint(4, (n,))]


def outcome(function, inputs, to_torch=lambda x: x.detach().cpu()):
    """The results, and the gradients of the sum of their squares."""
    leaves = [x.requires_grad_() for x in inputs if x.is_floating_point()]
    results = [x for r in function(*inputs) for x in (r if isinstance(r, tuple) else [r])]
    if losses := [(x * x).sum() for x in results if x.requires_grad]:
        sum(losses[1:], losses[0]).backward()
    tenuto.sync()
    gradients = [x.detach() * 0 if x.grad is None else x.grad for x in leaves]
    return [to_torch(x) for x in results + gradients]


def expected(case, n):
    return outcome(function_of(case, Torch), operands(n))


@pytest.mark.parametrize("case", CASES)
def test_in_tenuto_on_one_compilation(case):
    def run(n):
        inputs = [tenuto.tensor(x) for x in operands(n)]
        return outcome(function_of(case, tenuto), inputs, lambda x: torch.from_dlpack(x.detach()))

    assert_same(run(3), expected(case, 3), 1e-4)
    tenuto.reset_metrics()
    for n in (1, 4, 37):
        assert_same(run(n), expected(case, n), 1e-4)
    assert tenuto.metrics().compiles == 0


@pytest.mark.parametrize("case", CASES)
def test_under_torch_compile(case):
    ours = compiled(function_of(case, Torch))
    for n in (3, 37):
        with runs_natively():
            assert_same(outcome(ours, operands(n)), expected(case, n), 1e-4)


@pytest.mark.parametrize("case", CASES)
def test_on_the_device(case):
    with runs_natively():
        got = outcome(function_of(case, Torch), [x.to("tenuto") for x in operands(5)])
    assert_same(got, expected(case, 5), 1e-4)
