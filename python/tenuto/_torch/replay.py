"""The functions that a compiled graph calls each time it runs."""

import functools
from collections.abc import Callable, Sequence

import torch

from tenuto import _C
from tenuto._torch import native_library

Tensors = list[torch.Tensor]


class OutOfMemoryError(torch.OutOfMemoryError, MemoryError):  # type: ignore[misc]
    """What both PyTorch's users and Tenuto's catch."""


def as_in_eager(error: ZeroDivisionError | MemoryError) -> Exception:
    if isinstance(error, MemoryError):
        return OutOfMemoryError(*error.args)
    return RuntimeError(f"ZeroDivisionError: {error}")


@functools.cache
def _importer() -> Callable[[object], torch.Tensor]:
    """Only the native library can make a result resizable, and not every PyTorch has one."""
    from_dlpack: Callable[[object], torch.Tensor] = torch._C._from_dlpack
    try:
        let_storage_grow = native_library.load().tenuto_let_storage_grow
    except ImportError:
        return from_dlpack

    def resizable(capsule: object) -> torch.Tensor:
        tensor = from_dlpack(capsule)
        let_storage_grow(tensor._cdata)
        return tensor

    return resizable


def launcher(function: _C.Function) -> Callable[[list[int], Tensors], Tensors]:
    from_dlpack = _importer()

    def launch(parameters: list[int], inputs: Tensors) -> Tensors:
        try:
            return list(map(from_dlpack, function(parameters, inputs)))
        except (ZeroDivisionError, MemoryError) as error:
            raise as_in_eager(error) from None

    return launch


def draw_key() -> torch.Tensor:
    """From PyTorch's CPU generator, the one that checkpointing saves and restores. For the same
    seed it is the key that Tenuto's own would give: see runtime/host/generator.cc."""
    key = torch.empty((), dtype=torch.int64, device="cpu").random_(-(2**63), None)
    high_half = torch.initial_seed() >> 32
    return key ^ (torch.tensor(high_half, device="cpu") << 32) if high_half else key


def reach(sizes: Sequence[int], strides: Sequence[int], offset: int) -> int:
    """How many elements a storage needs for this layout."""
    steps = zip(sizes, strides, strict=True)
    return 0 if 0 in sizes else offset + 1 + sum((size - 1) * stride for size, stride in steps)


def span(tensor: torch.Tensor) -> int:
    """How many elements of its storage the tensor reaches over."""
    return reach(tensor.shape, tensor.stride(), 0)


def as_traced(
    tensor: torch.Tensor,
    dtype: torch.dtype,
    device: torch.device,
    sizes: Sequence[int],
    order: Sequence[int],
) -> torch.Tensor:
    """A tensor that no guard vouches for, checked, and made contiguous in that order."""
    if tensor.dtype != dtype or list(tensor.shape) != sizes or tensor.device != device:
        raise RuntimeError(
            f"tenuto: an op gave {tensor.dtype} {list(tensor.shape)} on {tensor.device}, but was "
            f"traced as giving {dtype} {sizes} on {device}; its fake implementation is wrong"
        )
    if tensor._is_zerotensor():
        tensor = torch.zeros(sizes, dtype=dtype, device=device)
    return tensor.permute(order).resolve_neg().resolve_conj().contiguous()


def as_complex(pairs: torch.Tensor) -> torch.Tensor:
    """Autograd would take the result of `view_as_complex` for a view, and limit writes to it."""
    strides = [stride // 2 for stride in pairs.stride()[:-1]]
    result = pairs.new_empty(0, dtype=pairs.dtype.to_complex())
    return result.set_(pairs.untyped_storage(), 0, pairs.shape[:-1], strides)


def with_gaps(tensor: torch.Tensor, strides: Sequence[int], offset: int) -> torch.Tensor:
    """A copy whose layout is not dense."""
    elements = offset + reach(tensor.shape, strides, 0)
    result = tensor.new_empty(elements).as_strided(tensor.shape, strides, offset)
    target = result
    for dim, stride in enumerate(strides):
        if stride == 0 and tensor.size(dim) > 1:
            target, tensor = target.narrow(dim, 0, 1), tensor.narrow(dim, 0, 1)
    target.copy_(tensor)
    return result


def with_strides(tensor: torch.Tensor, strides: Sequence[int]) -> torch.Tensor:
    """The same tensor, with other strides for its sizes of 1."""
    return tensor.as_strided_(tensor.shape, strides)


def apart_from(tensor: torch.Tensor, overwritten: Tensors) -> torch.Tensor:
    """The tensor, or a copy if it was computed in the memory of one of those inputs."""
    address = tensor.data_ptr()
    return tensor.clone() if any(address == other.data_ptr() for other in overwritten) else tensor


def write_back(
    target: torch.Tensor, value: torch.Tensor, _non_blocking: bool = False
) -> torch.Tensor:
    """Finishes a mutation of an input, unless it has happened in place."""
    is_done = value.device == target.device and value.data_ptr() == target.data_ptr() != 0
    is_done = is_done and value.shape == target.shape and value.stride() == target.stride()
    return target if is_done else target.copy_(value)
