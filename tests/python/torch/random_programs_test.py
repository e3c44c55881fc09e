"""A slice of `./run fuzz`, and proof that its judge can see a wrong answer."""

import pytest
import tenuto as tn
import torch
from fuzzing.judge import fault_of
from fuzzing.program import Call, Kind, Program, Statement
from random_programs import find_fault

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("seed", range(40))
def test_a_random_program_matches_eager(seed):
    assert find_fault(seed) is None


def running_sum(x):
    total = tn.zeros([], dtype=x.dtype)
    for element in x.unbind(0):
        total = total + element
    return total


@pytest.mark.parametrize(
    ("kind", "code", "name", "faulty", "message"),
    [
        (Kind.EXACT, "m.floor(v0)", "floor", tn.trunc, "v2 has"),
        (Kind.POINTWISE, "m.tanh(v0.float())", "tanh", lambda x: x.tanh() * 1.0001, "float64 has"),
        (Kind.INEXACT, "m.sum(v0.abs())", "sum", running_sum, "float64 has"),
        (Kind.RANDOM, "m.rand_like(v0)", "rand_like", tn.ones_like, "breaks v < 1"),
        (Kind.RANDOM, "m.rand_like(v0)", "rand_like", tn.zeros_like, "has the mean"),
        (Kind.ATTEMPT, "refusal(lambda: m.t(v0[None, None]))", "t", tn.clone, "does not raise"),
    ],
)
def test_the_judge_sees_a_planted_fault(monkeypatch, kind, code, name, faulty, message):
    inputs = [Statement(Kind.EXACT, f"v{i}", "make([0], 'bf16', 1)") for i in (0, 1)]
    statements = (*inputs, Statement(kind, "v2", code, holds="v < 1"))
    program = Program("api", torch.float32, statements, (Call((1000, 1, 1)),))
    assert fault_of(program) is None
    monkeypatch.setattr(tn, name, faulty)
    assert message in fault_of(program).message
