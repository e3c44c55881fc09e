"""SymInt against Python's integers."""

import operator

import pytest
import tenuto

ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod]
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


def unknown(count):
    """A size of that value, which only running reveals."""
    return tenuto.nonzero(tenuto.arange(20) < count).size(0)


@pytest.mark.parametrize("op", ARITHMETIC)
@pytest.mark.parametrize("other", [3, -3])
def test_arithmetic_is_pythons_and_runs_nothing(op, other):
    n = unknown(7)
    tenuto.reset_metrics()
    results = [op(n, other), op(other, n), op(-n, other), op(n, n + other)]
    assert all(isinstance(result, tenuto.SymInt) for result in results)
    assert tenuto.metrics().executions == 0
    assert list(map(int, results)) == [op(7, other), op(other, 7), op(-7, other), op(7, 7 + other)]


@pytest.mark.parametrize("op", [*COMPARISONS, *ARITHMETIC, operator.truediv])
@pytest.mark.parametrize("other", [6, 7, 7.0, 7.5])
def test_other_operators_give_pythons_answer(op, other):
    assert op(unknown(7), other) == op(7, other)
    assert op(other, unknown(7)) == op(other, 7)


def test_it_stands_in_for_an_integer():
    n = unknown(2)
    assert (int(n), float(n), "abc"[n], n**3, n**-1.0, abs(-n), {2: "two"}[n]) == (
        (2, 2.0, "c", 8, 0.5, 2, "two")
    )
    assert n
    assert not n - 2
    assert n != "2"
    assert (n.min(1), n.max(5), min(n, 9), tenuto.sym_max(n, 0)) == (1, 5, 2, 2)


def test_division_by_zero():
    with pytest.raises(ZeroDivisionError):
        int(5 // unknown(0))


def test_what_the_simplifier_knows_runs_nothing():
    n = unknown(4)
    tenuto.reset_metrics()
    assert int((n + 3) - n) == 3
    assert n + 1 > n >= 0
    assert n.is_symbolic()
    assert repr(n + 3).endswith(" + 3")
    assert tenuto.metrics().executions == 0


def test_passing_it_to_an_op_runs_nothing():
    n = unknown(4)
    tenuto.reset_metrics()
    x = (tenuto.ones(n, 2) * n).view(2, n) + tenuto.arange(n)
    x = (n - x.narrow(1, 1, n - 1)).clamp(min=-n)
    rows, columns = x.shape
    assert type(rows) is int
    assert columns.is_symbolic()
    assert tenuto.metrics().executions == 0
    assert x.tolist() == [[-1, -2, -3]] * 2
    assert x.shape == (2, 3)
