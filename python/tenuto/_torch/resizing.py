"""Keeps the gradient of `interpolate` as one op while a graph is traced.

PyTorch takes a resizing apart before autograd sees it. Its gradient is then a scatter of single
numbers for each neighbour, where the table's op works on whole rows, one dimension at a time.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._C import DispatchKey

aten = torch.ops.aten

# The nearest neighbour needs only one scatter, and gains nothing.
_NAMES = ["upsample_linear1d", "upsample_bilinear2d", "upsample_bicubic2d", "upsample_trilinear3d"]


def _with_whole_gradient(forward: Callable[..., Any], backward: Any) -> Callable[..., Any]:
    def resize(x: torch.Tensor, output_size: Any, aligns_corners: bool, factors: Any) -> Any:
        options = output_size, aligns_corners, factors
        scales = factors or [None] * (x.dim() - 2)

        class Resize(torch.autograd.Function):  # type: ignore[misc]
            @staticmethod
            def forward(image: torch.Tensor) -> Any:
                return forward(image, *options)

            @staticmethod
            def setup_context(*_: object) -> None:
                """The gradient needs only the sizes."""

            @staticmethod
            def backward(_: object, gradient: torch.Tensor) -> Any:
                return backward(gradient, gradient.shape[2:], x.shape, aligns_corners, *scales)

        is_plain = x.requires_grad and not torch._C._are_functorch_transforms_active()
        return Resize.apply(x) if is_plain else forward(x, *options)

    return resize


def _fake_gradient(gradient: torch.Tensor, _: object, sizes: Any, *__: Any, **___: Any) -> Any:
    """Most of these ops have only a kernel for constant sizes."""
    layout = torch._prims_common.suggest_memory_format(gradient)
    return torch.empty(sizes, dtype=gradient.dtype, device=gradient.device, memory_format=layout)


@contextlib.contextmanager
def _replaced(op: Any, key: DispatchKey, kernel: Callable[..., Any]) -> Iterator[None]:
    usual = op.py_kernels
    op.py_kernels = {**usual, key: kernel}
    op._dispatch_cache.clear()
    try:
        yield
    finally:
        op.py_kernels = usual
        op._dispatch_cache.clear()


@contextlib.contextmanager
def whole_gradients() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for name in _NAMES:
            op, backward = getattr(aten, name).vec, getattr(aten, f"{name}_backward").default
            resize = _with_whole_gradient(op.py_kernels[DispatchKey.Autograd], backward)
            for key in (DispatchKey.AutogradCPU, DispatchKey.AutogradCUDA):
                stack.enter_context(_replaced(op, key, resize))
            stack.enter_context(_replaced(backward, DispatchKey.Meta, _fake_gradient))
        yield
