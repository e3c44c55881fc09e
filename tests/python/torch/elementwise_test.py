"""Every elementwise op against eager, over all pairs of dtypes: result dtypes, values and errors.

Tracing would take most of the time, so the graphs are written out directly.
"""

import itertools
import math
import re

import pytest
import tenuto
import torch
from checks import assert_same, runs_natively
from tenuto._torch.ops import table
from tenuto._torch.ops.values import DTYPES
from tenuto._torch.partition import compile_functional
from torch.fx import Graph, GraphModule

aten = torch.ops.aten

FLOATS = [0.0, -0.0, 1.0, -2.5, 0.3, 7.0, 3e4, 1e-6, math.inf, -math.inf, math.nan]
SCALARS = [True, 3, -1, 300, 0.3, -2.5]
TOLERANCES = {torch.float16: 2e-3, torch.bfloat16: 2e-2, torch.float32: 2e-6, torch.float64: 1e-13}

# Only the correctly rounded ops must agree bit for bit. See "Differences from eager" in ops.md.
ROUNDED_LOOSELY = """
    sqrt rsqrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh
    acosh atanh erf erfc lgamma sigmoid pow atan2 hypot gelu silu mish elu softplus hardsigmoid
    hardswish lerp addcmul addcdiv digamma erfinv i0 logaddexp xlogy
"""
APPROXIMATE = set(ROUNDED_LOOSELY.split())
SIGN_OF_ZERO_VARIES = {"minimum", "maximum", "fmin", "fmax", "clamp", "clamp_min", "clamp_max"}
SIGN_OF_ZERO_VARIES |= {"softshrink"}
DIVIDES = {"div", "floor_divide", "remainder", "fmod"}


def name_of(op):
    return op.overloadpacket.__name__


def is_elementwise(op):
    untagged = ("floor_divide", "hardswish", "masked_fill", "nan_to_num", "threshold")
    # algebra_test.py has the special functions, and op_cases_test.py the others.
    is_apart = re.fullmatch(r"special_.*|frexp|(gelu|silu|sigmoid|tanh)_backward", name_of(op))
    return (torch.Tag.pointwise in op.tags and not is_apart) or name_of(op) in untagged


def signature(op):
    """The kinds of its required operands, such as "TS" for a tensor and a scalar."""
    required = [a for a in op._schema.arguments if not a.has_default_value() and not a.kwarg_only]
    kinds = {"Tensor": "T", "number": "S"}
    return "".join(kinds.get(str(argument.type), "?") for argument in required)


def variants(kinds):
    """The table's ops with that signature, each with keyword arguments."""
    for op in table.all_ops():
        if not is_elementwise(op) or signature(op) != kinds or op is aten.clone.default:
            continue
        keywords = {argument.name for argument in op._schema.arguments}
        if "rounding_mode" in keywords:
            yield op, {"rounding_mode": "trunc"}
        elif op is aten.round.decimals:
            yield op, {"decimals": 1}
        else:
            yield op, {}


def edge_values(dtype):
    if dtype.is_floating_point:
        return torch.tensor(FLOATS, dtype=dtype)
    if dtype == torch.bool:
        return torch.tensor([False, True])
    limits = torch.iinfo(dtype)
    # The lowest integer divided by -1 traps in eager, so its neighbour stands in for it.
    values = [0, 1, 2, 7, 100, limits.max, limits.max - 1, limits.min + 1, -1, -8]
    return torch.tensor([v for v in values if v >= limits.min], dtype=dtype)


def cycled(values, length, repeats=1):
    return values.repeat_interleave(repeats).repeat(length)[:length].clone()


LENGTH = len(FLOATS) ** 2  # holds every pair of values, and ends in a partial vector


def left(dtype):
    return cycled(edge_values(dtype), LENGTH, len(FLOATS))


def right(dtype):
    return cycled(edge_values(dtype), LENGTH)


def without_integer_zeros(x):
    return x if x.is_floating_point() else x.masked_fill(x == 0, 1)


def assert_tenuto_refuses(op, args, kwargs):
    ours = [tenuto.from_dlpack(a) if isinstance(a, torch.Tensor) else a for a in args]
    with pytest.raises((RuntimeError, TypeError, ZeroDivisionError)):
        torch.from_dlpack(table.find(op)(ours, kwargs, None))
        pytest.fail(f"only eager raises for {describe(op, args, kwargs)}")


def describe(op, args, kwargs):
    shown = [f"{a.dtype}{list(a.shape)}" if isinstance(a, torch.Tensor) else a for a in args]
    return f"{op}{shown}{kwargs}"


def compare(got, want, op, name):
    if name_of(op) in APPROXIMATE and want.is_floating_point():
        if op is aten.gelu.default:  # eager gives NaN for infinity, in some lanes
            want = want.where(got != math.inf, got)
        assert_same(got, want, TOLERANCES[want.dtype], name)
    elif name_of(op) in SIGN_OF_ZERO_VARIES and want.is_floating_point():
        assert_same(got + 0.0, want + 0.0, name=name)
    else:
        assert_same(got, want, name=name)


def check_in_one_graph(calls):
    graph, inputs, expected = Graph(), {}, []

    def operand(argument):
        if not isinstance(argument, torch.Tensor):
            return argument
        if argument not in inputs:
            with graph.inserting_before():
                inputs[argument] = graph.placeholder(f"input{len(inputs)}")
            inputs[argument].meta["val"] = argument
        return inputs[argument]

    for op, args, kwargs in calls:
        try:
            want = op(*args, **kwargs)
        except RuntimeError:
            assert_tenuto_refuses(op, args, kwargs)
            continue
        node = graph.call_function(op, tuple(map(operand, args)), kwargs)
        node.meta["val"] = want
        expected.append((node, op, describe(op, args, kwargs)))
    graph.output([node for node, _, _ in expected])
    run = compile_functional(GraphModule({}, graph), strict=True)
    with runs_natively():
        results = run([node.meta["val"] for node in graph.find_nodes(op="placeholder")])
    failures = []
    for got, (node, op, name) in zip(results, expected, strict=True):
        try:
            compare(got, node.meta["val"], op, name)
        except AssertionError as error:
            failures.append(" ".join(str(error).split()))
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_unary_ops_and_casts(dtype):
    x = right(dtype)
    calls = [(op, (x,), kwargs) for op, kwargs in variants("T") if name_of(op) != "clamp"]
    # Eager's cast of a float that an integer cannot hold varies with the processor.
    in_range = x.nan_to_num().clamp(0, 100) if dtype.is_floating_point else x
    for target in DTYPES:
        source = x if target.is_floating_point or target == torch.bool else in_range
        calls.append((aten._to_copy.default, (source,), {"dtype": target}))
    check_in_one_graph(calls)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_binary_ops_with_every_other_dtype(dtype):
    a, calls = left(dtype), []
    for other in DTYPES:
        b = right(other)
        divisor = without_integer_zeros(b)
        for op, kwargs in variants("TT"):
            calls.append((op, (a, divisor if name_of(op) in DIVIDES else b), kwargs))
    check_in_one_graph(calls)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_binary_ops_with_zero_dimensional_tensors(dtype):
    a = without_integer_zeros(right(dtype))
    others = [torch.tensor(-2.3 if t.is_floating_point else -3).to(t) for t in DTYPES]
    pairs = [(a, other) for other in others] + [(other, a) for other in others]
    check_in_one_graph(
        (op, pair, kwargs) for pair, (op, kwargs) in itertools.product(pairs, variants("TT"))
    )


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_binary_ops_with_scalars(dtype):
    a, calls = right(dtype), []
    divisor = without_integer_zeros(a)
    for scalar in SCALARS:
        calls += [(op, (a, scalar), kwargs) for op, kwargs in variants("TS")]
        calls += [(op, (scalar, divisor), kwargs) for op, kwargs in variants("ST")]
    check_in_one_graph(calls)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_ops_of_three_operands(dtype):
    a, mask, calls = left(dtype), right(torch.bool), []
    for other in DTYPES:
        b = right(other)
        calls.append((aten.where.self, (mask, a, b), {}))
        calls.append((aten.clamp.Tensor, (a, b, b.flip(0)), {}))
        calls.append((aten.masked_fill.Tensor, (a, mask, torch.tensor(1, dtype=other)), {}))
    for scalar in SCALARS:
        calls.append((aten.masked_fill.Scalar, (a, mask, scalar), {}))
        calls.append((aten.clamp.default, (a, scalar, 100), {}))
        calls.append((aten.threshold.default, (a, 1, scalar), {}))
    finite = a.nan_to_num().clamp(-9, 9) if dtype.is_floating_point else a
    operands = finite, finite.flip(0), finite.roll(13)
    calls += [
        (op, operands, {}) for op in (aten.lerp.Tensor, aten.addcmul.default, aten.addcdiv.default)
    ]
    check_in_one_graph(calls)


@pytest.mark.parametrize("op", [aten.floor_divide, aten.remainder, aten.fmod], ids=str)
def test_integer_division_by_zero_raises(op):
    x = torch.tensor([4, 0, 2])
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        op(x, x)
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        torch.compile(lambda x: op(x, x), backend="tenuto")(x)
