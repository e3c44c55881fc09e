"""Registers the native device, and adds Python kernels to it."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch._ops import OpOverload

from tenuto import _C
from tenuto._torch import native_library

NAME = "tenuto"
Kernel = Callable[..., Any]


def add_device(module: object) -> None:
    taken = torch._C._get_privateuse1_backend_name()
    if taken != "privateuseone":
        raise ImportError(f"tenuto.torch: PyTorch has room for one added device, and has {taken!r}")
    if error := native_library.load().tenuto_register_device():
        raise ImportError(f"tenuto.torch: {error.decode()}")
    torch.library.define("tenuto::raise_interrupt", "() -> ()")
    torch.library.impl("tenuto::raise_interrupt", "default", lambda: _C.raise_interrupt())
    torch.utils.rename_privateuse1_backend(NAME)
    torch._register_device_module(NAME, module)
    torch.utils.generate_methods_for_privateuse1_backend(for_storage=True)
    # Autograd would hand the device's work to a thread, which only records, and which does not
    # exist if a backward pass came before this import. The CPU's work is on the caller's already.
    torch.autograd.set_multithreading_enabled(False)


def last_refusal() -> str:
    """Why this thread's latest op was handed to the CPU."""
    return str(native_library.load().tenuto_last_refusal().decode())


@functools.cache
def kernels_of(namespace: str) -> torch.library.Library:
    """They stay registered for as long as this lives."""
    return torch.library.Library(namespace, "IMPL")


def implement(op: OpOverload, kernel: Kernel, *, above_autograd: bool = False) -> None:
    key = "AutogradPrivateUse1" if above_autograd else "PrivateUse1"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that it replaces a kernel of PyTorch's for any device
        kernels_of(op.namespace).impl(op, kernel, key)


def has_kernel(op: OpOverload, key: str) -> bool:
    return bool(torch._C._dispatch_has_kernel_for_dispatch_key(op.name(), key))
