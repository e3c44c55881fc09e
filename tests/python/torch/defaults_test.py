"""PyTorch leaves out an argument that is at its default. It must keep the schema's meaning."""

import inspect

import tenuto.torch  # noqa: F401
import torch
from tenuto._torch.device import composites
from tenuto._torch.ops import DECOMPOSITIONS, table
from torch.utils._python_dispatch import TorchDispatchMode

# A kernel's default and the schema's, where they mean the same.
SPELLINGS = [
    ((), []),
    ((0, 1), [0, 1]),
    ("alpha", None, 1.0),
    ("device", "cpu", None),
    ("layout", torch.strided, None),
    ("p", "fro", 2),
    ("pin_memory", False, None),
    ("reduction", "mean", 1),
]


def schema_default(formal):
    if "ScalarType" in str(formal.real_type) and formal.default_value is not None:
        return dtype_numbered(formal.default_value)
    return formal.default_value


def dtype_numbered(number):
    """As PyTorch's own parser of arguments reads it."""
    return torch.ops.aten.empty([0], dtype=number).dtype


def received(op, spelt_out):
    """What the op's entry is given, when each argument with no default is its own position."""
    args, kwargs = [], {}
    for i, formal in enumerate(op._schema.arguments):
        if spelt_out or not formal.has_default_value():
            value = schema_default(formal) if formal.has_default_value() else 100 + i
            kwargs.update({formal.name: value}) if formal.kwarg_only else args.append(value)
    return table.find(op).arguments(args, kwargs, torch.float32)


def test_every_entry_gets_the_defaults_of_its_schema():
    assert [op for op in table.all_ops() if received(op, False) != received(op, True)] == []


def test_every_python_kernel_has_the_defaults_of_its_schema():
    kernels = DECOMPOSITIONS | composites.KERNELS
    wrong, checked = [], 0
    for op, kernel in kernels.items():
        parameters = inspect.signature(kernel).parameters
        by_position = [p for p in parameters.values() if p.kind == p.POSITIONAL_OR_KEYWORD]
        for i, formal in enumerate(op._schema.arguments):
            own = (
                parameters.get(formal.name)
                if formal.kwarg_only
                else dict(enumerate(by_position)).get(i)
            )
            if own is None or not formal.has_default_value():
                continue
            checked += 1
            pair = (own.default, schema_default(formal))
            if (
                pair[0] != pair[1]
                and pair not in SPELLINGS
                and (formal.name, *pair) not in SPELLINGS
            ):
                wrong.append((str(op), formal.name, *pair))
    assert checked > 100
    assert wrong == []


def test_a_default_that_only_the_in_place_form_has():
    class Watcher(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            self.count = len(args)
            return op(*args, **kwargs or {})

    x = torch.ones(4000, device="tenuto")
    with Watcher() as watcher:
        x.bernoulli_(0.5)
    assert watcher.count == 1
    assert 0.45 < x.mean().item() < 0.55
