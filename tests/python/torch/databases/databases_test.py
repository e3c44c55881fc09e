"""A slice of PyTorch's databases against verdicts.txt, and that the harness sees planted faults."""

import os
import subprocess
import sys

import cases
import pytest
import run
import torch
from judge import Verdict, judge


def test_a_slice_is_no_worse_than_its_recorded_verdicts():
    # A process of its own, as eager's kernels are chosen before it is imported.
    subprocess.run([sys.executable, run.__file__, "--shard", "3/16"], check=True)


def test_every_entry_is_recorded_and_none_as_wrong():
    recorded = run.read_verdicts(run.VERDICTS)
    assert list(recorded) == list(cases.entries())
    assert {len(letters) for letters in recorded.values()} == {len(run.COLUMNS)}
    assert [name for name, letters in recorded.items() if set(letters) & set("WC")] == []


def verdict_on(eager, ours, x):
    case = cases.op_case("planted", lambda x: eager(x) if x.is_cpu else ours(x), (x, (), {}))
    return judge(case)[0]


def refuse(_):
    raise RuntimeError("refused")


def narrow_sum(x):
    return sum(x.unbind())


def wide(dtype):
    return torch.linspace(0.1, 30, 600, dtype=dtype)


@pytest.mark.parametrize(
    ("eager", "ours", "x"),
    [
        (torch.clone, lambda x: x + (x == 7), torch.arange(9)),
        (torch.clone, torch.Tensor.int, torch.arange(9)),
        (torch.sum, narrow_sum, torch.ones(600, dtype=torch.bfloat16)),
        (torch.exp, lambda x: x.exp() * (1 + 3e-6), wide(torch.float32)),
        (torch.sqrt, lambda x: x.float().sqrt().double(), wide(torch.float64)),
        (torch.log, lambda x: x.log().nan_to_num(), torch.tensor([1.5, -1.5])),
        (torch.clone, lambda x: x * 2 - x.detach(), wide(torch.float32).requires_grad_()),
        (torch.neg, torch.neg_, wide(torch.float32)),
        (refuse, torch.clone, wide(torch.float32)),
    ],
    ids=[
        "integer",
        "dtype",
        "accumulator",
        "digits",
        "float64",
        "nan",
        "gradient",
        "input",
        "refusal",
    ],
)
def test_a_planted_fault_is_wrong(eager, ours, x):
    assert verdict_on(eager, ours, x) == Verdict.WRONG


def test_the_other_verdicts():
    x = wide(torch.float32)
    assert verdict_on(torch.sum, lambda x: x.flip(0).sum(), x) == Verdict.AGREES
    assert verdict_on(torch.sum, refuse, x) == Verdict.RAISES
    assert verdict_on(refuse, refuse, x) == Verdict.REFUSED
    assert verdict_on(torch.rand_like, torch.rand_like, x) == Verdict.RANDOM
    with pytest.warns(UserWarning, match="runs in PyTorch"):
        missing = torch.special.bessel_j0
        assert verdict_on(missing, missing, x) == Verdict.FALLS_BACK


def test_a_step_back_is_named_and_a_step_forward_is_not():
    same = "." * (len(run.COLUMNS) - 3)
    assert run.steps_back("f-." + same, "..f" + same) == [
        "bool was . and is f",
        "uint8 was . and is -",
    ]


def test_a_crash_costs_one_verdict():
    results = run.in_workers(lambda n: n or os._exit(1), [(1,), (0,), (2,), (0,)])
    assert list(results) == [1, Verdict.CRASHES, 2, Verdict.CRASHES]


def test_samples_are_spread_over_the_list():
    picks = {n for dtype in cases.DTYPES for n, _ in cases.spread(range(100), 2, dtype)}
    assert len(picks) == 20
    assert min(picks) < 5
    assert max(picks) > 95
