"""Everything that the device needs from PyTorch's private interface for backends in Python."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._C import DispatchKey, DispatchKeySet
from torch._ops import OpOverload
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

NAME = "tenuto"
Kernel = Callable[..., Any]

_CPU, _META = DispatchKeySet(DispatchKey.CPU), DispatchKeySet(DispatchKey.Meta)
_EXPLICIT = DispatchKey.CompositeExplicitAutograd
_IMPLICIT = DispatchKey.CompositeImplicitAutograd
_aten, _every_op = torch.library.Library("aten", "IMPL"), torch.library.Library("_", "IMPL")

# A contiguous tensor whose storage has no memory.
new_shell: Callable[[Sequence[int], torch.dtype], torch.Tensor] = torch._C._acc.create_empty_tensor


def add_device(module: object) -> None:
    taken = torch._C._get_privateuse1_backend_name()
    if taken != "privateuseone":
        raise ImportError(f"tenuto.torch: PyTorch has room for one added device, and has {taken!r}")
    _setup_privateuseone_for_python_backend(NAME, module)
    # PyTorch now asks this device for pinned memory, and any memory will do.
    _aten.impl("_pin_memory", lambda tensor, _device=None: tensor.clone(), "CPU")


def implement(op: OpOverload, kernel: Kernel, *, above_autograd: bool = False) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that it replaces a kernel which serves all devices
        _aten.impl(op, kernel, "AutogradPrivateUse1" if above_autograd else "PrivateUse1")


def implement_the_rest(kernel: Kernel) -> None:
    """The kernel takes the op before its arguments."""
    _every_op.fallback(kernel, "PrivateUse1")


def _has_kernel(op: OpOverload, key: DispatchKey) -> bool:
    return bool(torch._C._dispatch_has_kernel_for_dispatch_key(op.name(), key))


def is_differentiated_by_parts(op: OpOverload) -> bool:
    """PyTorch defines it through other ops, and has no derivative for the op as a whole."""
    return _has_kernel(op, _IMPLICIT)


def is_defined_by_parts(op: OpOverload) -> bool:
    return _has_kernel(op, _IMPLICIT) or _has_kernel(op, _EXPLICIT)


def by_parts(op: OpOverload, *args: Any, **kwargs: Any) -> Any:
    """Runs PyTorch's own definition of the op through others."""
    key = _IMPLICIT if is_differentiated_by_parts(op) else _EXPLICIT
    return op._op_dk(key, *args, **kwargs)


def with_own_derivative(op: OpOverload, *args: Any) -> Any:
    """From a kernel above autograd: records PyTorch's derivative, and calls the device's kernel."""
    return op._op_dk(DispatchKey.Autograd, *args)


def on_metadata(op: OpOverload, *, checks_bounds: bool) -> Kernel:
    """ATen's own kernel for an op that only does arithmetic on sizes and strides."""
    redispatch, keys = op._handle.redispatch_boxed, _CPU if checks_bounds else _META
    return lambda *args, **kwargs: redispatch(keys, *args, **kwargs)


def is_transformed() -> bool:
    """Whether forward-mode gradients or a dispatch mode must see each op."""
    return bool(
        torch.autograd.forward_ad._current_level >= 0 or torch._C._len_torch_dispatch_stack()
    )
