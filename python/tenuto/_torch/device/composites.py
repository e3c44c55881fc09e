"""The ops that the device takes apart in Python."""

from typing import Any

import torch
from torch._C import DispatchKey
from torch._ops import OpOverload

from tenuto._torch.device import native, padded_batch
from tenuto._torch.device.native import Kernel
from tenuto._torch.device.on_cpu import run_on_cpu
from tenuto._torch.fallback import REFUSALS
from tenuto._torch.ops import DECOMPOSITIONS
from tenuto._torch.ops.rare_layers import WRITING_LAYERS

aten = torch.ops.aten


def _or_on_cpu(op: OpOverload, decomposition: Kernel) -> Kernel:
    def kernel(*args: Any, **kwargs: Any) -> Any:
        cause = "PyTorch's decomposition does not take these arguments"
        try:
            if (result := decomposition(*args, **kwargs)) is not NotImplemented:
                return result
        except REFUSALS as refusal:
            cause = str(refusal)
        return run_on_cpu(op, args, kwargs, cause)

    return kernel


def _needs_decomposition(op: OpOverload) -> bool:
    if op.is_view or native.has_kernel(op, "CompositeImplicitAutograd"):
        return False
    return "backward" in op.name() or not native.has_kernel(op, "CompositeExplicitAutograd")


def _lstm_cell(*args: Any) -> tuple[torch.Tensor, ...]:
    """The fused op's derivative holds on to the new cell, which on the CPU may be changed."""
    hidden, cell, workspace = aten._thnn_fused_lstm_cell.default._op_dk(DispatchKey.Autograd, *args)
    return hidden, cell.clone() if cell.requires_grad else cell, workspace


def _add_outer_in_place(
    x: torch.Tensor, rows: torch.Tensor, columns: torch.Tensor, **factors: Any
) -> torch.Tensor:
    """PyTorch's definition for other devices would resize `x`."""
    if x.shape != (rows.numel(), columns.numel()):
        raise RuntimeError(f"addr_: the product does not have the shape {list(x.shape)}")
    return torch.addr(x, rows, columns, **factors, out=x)


def _logit_in_place(x: torch.Tensor, eps: float | None = None) -> torch.Tensor:
    return torch.logit(x, eps, out=x)


KERNELS: dict[OpOverload, Kernel] = {
    aten._nested_tensor_from_mask_left_aligned.default: padded_batch.is_left_aligned,
    aten._nested_tensor_from_mask.default: padded_batch.from_mask,
    aten.addr_.default: _add_outer_in_place,
    aten.logit_.default: _logit_in_place,
    aten.equal.default: lambda a, b: a.shape == b.shape and bool((a == b).all()),
    # Lets `module.to` swap a parameter's data, and so keep tied weights tied.
    aten._has_compatible_shallow_copy_type.default: lambda a, b: a.layout == b.layout,
}


def _byteswap(storage: torch.UntypedStorage, width: int) -> None:
    """PyTorch's own would take the device's storage for the host's memory."""
    on_cpu = storage.cpu() if storage.device.type == native.NAME else storage
    torch._C.StorageBase._byteswap(on_cpu, width)
    if on_cpu is not storage:
        storage.copy_(on_cpu)


def register() -> None:
    torch.UntypedStorage._byteswap = _byteswap
    for op, decomposition in (DECOMPOSITIONS | WRITING_LAYERS).items():
        if _needs_decomposition(op) and not native.has_kernel(op, "PrivateUse1"):
            native.implement(op, _or_on_cpu(op, decomposition))
    for op, kernel in KERNELS.items():
        native.implement(op, kernel)
    native.implement(aten._thnn_fused_lstm_cell.default, _lstm_cell, above_autograd=True)
