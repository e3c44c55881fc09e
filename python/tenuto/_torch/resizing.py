"""Keeps `interpolate` as one op while a graph is traced.

PyTorch would take it apart before autograd sees it. Those parts differ from eager where a scale
leaves a size as it was. Their gradient is also a scatter of single numbers for each neighbour,
where the table's op works on whole rows.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._C import DispatchKey
from torch._decomp.decompositions import upsample_compute_output_size

aten = torch.ops.aten

_NAMES = """
    upsample_linear1d upsample_bilinear2d upsample_bicubic2d upsample_trilinear3d
    _upsample_bilinear2d_aa _upsample_bicubic2d_aa upsample_nearest1d upsample_nearest2d
    upsample_nearest3d _upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d
"""

# A kernel for either of these takes its op apart.
_EARLY_KEYS = [DispatchKey.Autograd, DispatchKey.CompositeImplicitAutograd]

Kernels = dict[DispatchKey, Callable[..., Any]]


def _whole(packet: Any) -> Kernels:
    in_parts = packet.vec.py_kernels[DispatchKey.Autograd]

    def resize(x: torch.Tensor, output_size: Any, *options: Any) -> Any:
        if not x.is_floating_point() and "nearest" not in packet.__name__:
            return in_parts(x, output_size, *options)  # the table does not blend integers
        *corners, factors = options
        sizes = upsample_compute_output_size(x.shape, output_size, factors)
        return packet.default(x, sizes, *corners, *(factors or []))

    return dict.fromkeys(_EARLY_KEYS, resize)


def _fake_gradient(gradient: torch.Tensor, _: object, sizes: Any, *__: Any, **___: Any) -> Any:
    """Most of these ops have only a kernel for constant sizes."""
    layout = torch._prims_common.suggest_memory_format(gradient)
    return torch.empty(sizes, dtype=gradient.dtype, device=gradient.device, memory_format=layout)


@contextlib.contextmanager
def _replaced(op: Any, kernels: Kernels) -> Iterator[None]:
    usual = op.py_kernels
    op.py_kernels = {key: usual[key] for key in usual if key not in _EARLY_KEYS} | kernels
    op._dispatch_cache.clear()
    try:
        yield
    finally:
        op.py_kernels = usual
        op._dispatch_cache.clear()


@contextlib.contextmanager
def kept_whole() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for name in _NAMES.split():
            packet, backward = getattr(aten, name), getattr(aten, f"{name}_backward").default
            stack.enter_context(_replaced(packet.vec, _whole(packet)))
            stack.enter_context(_replaced(packet.default, {}))
            stack.enter_context(_replaced(backward, {DispatchKey.Meta: _fake_gradient}))
        yield
