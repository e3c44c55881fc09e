"""Runs one piece of Python on PyTorch and on Tenuto, and compares what comes out."""

import numpy as np
import tenuto
import torch


class Torch:
    """PyTorch's functions in one namespace, as Tenuto has them."""

    # Tenuto's give the indices too, as these do.
    adaptive_max_pool2d = torch.ops.aten.adaptive_max_pool2d
    adaptive_max_pool3d = torch.ops.aten.adaptive_max_pool3d

    def __getattr__(self, name):
        for home in (torch, torch.nn.functional, torch.ops.aten):
            if callable(getattr(home, name, None)) or isinstance(vars(home).get(name), torch.dtype):
                return getattr(home, name)
        return getattr(torch.ops.aten, "_" + name)


def arrays():
    rng = np.random.default_rng(0)

    def normal(*shape):
        return rng.standard_normal(shape, dtype=np.float32)

    return {
        "x": normal(3, 4),
        "y": normal(3, 4),
        "v": normal(4),
        "p": rng.uniform(0.1, 0.9, (3, 4)).astype(np.float32),
        "i": rng.integers(0, 3, (3, 4)),
        "j": rng.integers(1, 4, (3, 4)),
        "k": np.array([2, 0]),
        "mask": normal(3, 4) > 0,
        "b": normal(2, 3, 4),
        "c": normal(2, 3, 4, 5),
        **{f"x{n}": normal(2, 4, *[7, 6, 5][:n]) for n in (1, 2, 3)},
        **{f"w{n}": normal(4, 4, *[3, 2, 2][:n]) for n in (1, 2, 3)},
    }


def run(source, module):
    """The value of the last of the statements in `source`, which semicolons separate."""
    names = {name: module.tensor(array) for name, array in arrays().items()}
    names |= {"m": module, "np": np}
    *statements, result = source.split("; ")
    for statement in statements:
        exec(statement, names)
    return eval(result, names)


def assert_same(actual, expected):
    if isinstance(expected, torch.Tensor):
        assert isinstance(actual, tenuto.Tensor)
        torch.testing.assert_close(torch.from_dlpack(actual), expected, equal_nan=True)
    elif isinstance(expected, list | tuple):
        for ours, theirs in zip(actual, expected, strict=True):
            assert_same(ours, theirs)
    else:
        assert actual == expected
        assert type(actual) in (type(expected), tenuto.SymInt)


def check(source):
    assert_same(run(source, tenuto), run(source, Torch()))
