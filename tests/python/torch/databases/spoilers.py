"""Changes to a sample that PyTorch's lists leave out: extreme values, bad indices and misfits.

Each takes the sample's tensors, and gives replacements for some by their positions.
"""

import torch


def floats(tensors):
    return {i: x for i, x in enumerate(tensors) if x.is_floating_point() and x.numel()}


def with_elements(x, where, value):
    return x.clone().masked_fill_(where(torch.arange(x.numel()).reshape(x.shape)), value)


def with_middle(x, value):
    return with_elements(x, lambda positions: positions == x.numel() // 2, value)


def in_first_float(tensors, value):
    return {i: with_middle(x, value) for i, x in list(floats(tensors).items())[:1]}


def in_indices(tensors, value):
    return {i: with_middle(x, value) for i, x in enumerate(tensors) if x.dtype == torch.int64}


def last_of_several(tensors):
    return list(tensors.items())[1:][-1:]


SPOILERS = {
    "infinity": lambda tensors: in_first_float(tensors, torch.inf),
    "minus infinity": lambda tensors: in_first_float(tensors, -torch.inf),
    "nan": lambda tensors: in_first_float(tensors, torch.nan),
    "zeros": lambda tensors: {
        i: with_elements(x, lambda positions: positions % 3 == 0, 0)
        for i, x in floats(tensors).items()
    },
    "magnified": lambda tensors: {i: x * 32 for i, x in floats(tensors).items()},
    "negative index": lambda tensors: in_indices(tensors, -1),
    "large index": lambda tensors: in_indices(tensors, 1000),
    "mixed dtypes": lambda tensors: {i: x.double() for i, x in last_of_several(floats(tensors))},
    "wrong size": lambda tensors: {
        i: torch.cat([x, x[..., :1]], -1)
        for i, x in last_of_several(dict(enumerate(tensors)))
        if x.dim()
    },
}
