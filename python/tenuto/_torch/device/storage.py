"""A device tensor is a shell of sizes and strides. Its storage holds the lazy contents."""

import math
from collections.abc import Sequence
from typing import Any

import torch

import tenuto as tn
from tenuto import _C
from tenuto._torch.device import private_api
from tenuto._torch.device.strides import dense_strides, steps_to
from tenuto._torch.fallback import Unsupported
from tenuto._torch.ops.values import DTYPES, TORCH_DTYPES
from tenuto._torch.replay import as_in_eager

restride = private_api.on_metadata(torch.ops.aten.as_strided.default, checks_bounds=False)


def peek(value: tn.Tensor) -> torch.Tensor:
    """Computes the value, and shows it on the CPU with no copy. The result must not be written."""
    try:
        return torch._C._from_dlpack(_C.peek(value))
    except ZeroDivisionError as error:
        raise as_in_eager(error) from None


def copy_of(tensor: torch.Tensor) -> tn.Tensor:
    """Of a CPU tensor. A dtype that Tenuto lacks arrives as bytes."""
    tensor = tensor.detach().resolve_conj().resolve_neg().contiguous()
    if tensor.dtype not in DTYPES:
        tensor = tensor.reshape(-1).view(torch.uint8)
    if tensor.numel() == 0:
        return tn.zeros(tensor.shape, dtype=DTYPES[tensor.dtype])
    return tn.from_dlpack(torch._C._to_dlpack(tensor)).clone()


class Storage(torch.UntypedStorage):  # type: ignore[misc]
    """The class that a shell's storage is given. Its methods are those that saving and copying a
    tensor call, and that would look for memory."""

    base: tn.Tensor  # contiguous, and no view
    shape: tuple[int, ...]
    held: torch.dtype

    def hold(self, base: tn.Tensor) -> None:
        self.base, self.held = base, TORCH_DTYPES[base.dtype]
        self.shape = tuple(map(int, base.shape))  # runs what a data-dependent size needs

    def retype(self, dtype: torch.dtype) -> None:
        raw = self.cpu()
        padded = torch.zeros(-(-raw.nbytes() // dtype.itemsize), dtype=dtype, device="cpu")
        padded.untyped_storage()[: raw.nbytes()].copy_(raw)
        self.hold(copy_of(padded))

    def nbytes(self) -> int:
        return int(math.prod(self.shape) * self.held.itemsize)

    size = __len__ = nbytes

    def data_ptr(self) -> int:
        """No address, but libraries compare it to tell which tensors are tied."""
        return id(self)

    def cpu(self) -> torch.UntypedStorage:
        return peek(self.base).clone().untyped_storage()

    def clone(self) -> "Storage":
        return storage_of(wrap(self.base))

    def __deepcopy__(self, memo: dict[Any, Any]) -> torch.UntypedStorage:
        """PyTorch insists on its own class here, and only hands the result on to `set_`."""
        token = private_api.new_shell((0,), torch.uint8).untyped_storage()
        token.stands_for = self.clone()
        return token

    def load(self, raw: torch.UntypedStorage) -> None:
        self.hold(copy_of(torch.empty(0, dtype=torch.uint8, device="cpu").set_(raw)))

    def _write_file(self, *args: Any) -> None:
        self.cpu()._write_file(*args)

    def _set_from_file(self, *args: Any) -> "Storage":
        self.load(self.cpu()._set_from_file(*args))
        return self


def storage_of(tensor: torch.Tensor) -> Storage:
    storage: Storage = tensor.untyped_storage()
    storage.__class__ = Storage
    return storage


def wrap(value: tn.Tensor, order: Sequence[int] | None = None) -> torch.Tensor:
    """A new device tensor. It is contiguous once its dimensions are put in that order."""
    dtype, sizes = TORCH_DTYPES[value.dtype], tuple(map(int, value.shape))
    tensor = private_api.new_shell(sizes, dtype)
    storage = storage_of(tensor)
    if order is None:
        storage.base, storage.shape, storage.held = value.clone(), sizes, dtype
        return tensor
    storage.hold(value.permute(order).clone())
    return restride(tensor, sizes, dense_strides(sizes, order), 0)


def laid_out(base: tn.Tensor, like: torch.Tensor) -> torch.Tensor:
    """A new device tensor over that storage, with the dtype, sizes and strides of `like`."""
    tensor = private_api.new_shell((0,), like.dtype)
    storage_of(tensor).hold(base)
    return restride(tensor, like.shape, like.stride(), 0)


def read(tensor: torch.Tensor) -> tn.Tensor:
    """The device tensor as a view of its storage. Writing to the one writes to the other."""
    storage: Any = tensor.untyped_storage()
    if tensor.dtype is not storage.held:
        if tensor.dtype not in DTYPES:
            raise Unsupported(f"Tenuto has no {tensor.dtype}")
        storage.retype(tensor.dtype)
    value: tn.Tensor = storage.base
    sizes, offset = tensor.shape, tensor.storage_offset()
    if sizes == storage.shape and offset == 0 and tensor.is_contiguous():
        return value
    for view, arguments in steps_to(storage.shape, sizes, tensor.stride(), offset):
        value = view(value, *arguments)
    return value


def over(storage: torch.UntypedStorage, tensor: torch.Tensor) -> torch.Tensor:
    """The tensor's layout over a CPU storage."""
    twin = torch.empty(0, dtype=tensor.dtype, device="cpu")
    twin.set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())
    torch._C._set_conj(twin, tensor.is_conj())
    torch._C._set_neg(twin, tensor.is_neg())
    return twin
