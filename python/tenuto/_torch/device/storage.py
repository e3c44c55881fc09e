"""A device tensor is a shell of sizes and strides. Its storage holds the lazy contents."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

import tenuto as tn
from tenuto import _C
from tenuto._torch.device import private_api
from tenuto._torch.device.strides import dense_strides, steps_to
from tenuto._torch.ops.values import DTYPES, TORCH_DTYPES, dtype_of
from tenuto._torch.replay import as_in_eager

restride = private_api.on_metadata(torch.ops.aten.as_strided.default, checks_bounds=False)
# Kernels decode these as they load them, which would change the bytes that another dtype has left.
_CARRIERS = {torch.bool: torch.uint8, torch.float16: torch.int16}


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
    padding = 0  # bytes at the end of `base` that are not the storage's

    def hold(self, base: tn.Tensor) -> None:
        self.base, self.held, self.padding = base, TORCH_DTYPES[base.dtype], 0
        self.shape = tuple(map(int, base.shape))  # runs what a data-dependent size needs

    def retype(self, dtype: torch.dtype) -> None:
        """Holds the same bytes as another dtype, with a last element that is padded if need be."""
        size = self.nbytes()
        raw = _C.reinterpreted(self.base, tn.uint8).narrow(0, 0, size)
        padding = -size % dtype.itemsize
        if padding:
            raw = tn.constant_pad_nd(raw, [0, padding])
        self.hold(_C.reinterpreted(raw if padding or self.padding else self.base, DTYPES[dtype]))
        self.padding = padding

    def nbytes(self) -> int:
        return int(math.prod(self.shape) * self.held.itemsize) - self.padding

    size = __len__ = nbytes

    def data_ptr(self) -> int:
        """No address, but libraries compare it to tell which tensors are tied."""
        return id(self)

    def cpu(self) -> torch.UntypedStorage:
        raw = peek(_C.reinterpreted(self.base, tn.uint8))
        return raw[: self.nbytes()].clone().untyped_storage()

    def clone(self) -> "Storage":
        copy = storage_of(wrap(self.base))
        copy.padding = self.padding
        return copy

    def __deepcopy__(self, memo: dict[Any, Any]) -> torch.UntypedStorage:
        """PyTorch insists on its own class here, and only hands the result on to `set_`."""
        token = private_api.new_shell((0,), torch.uint8).untyped_storage()
        token.stands_for = self.clone()
        return token

    def load(self, raw: torch.UntypedStorage) -> None:
        self.hold(copy_of(torch.empty(0, dtype=torch.uint8, device="cpu").set_(raw)))

    def __getitem__(self, position: Any) -> Any:
        return self.cpu()[position]

    def __iter__(self) -> Iterator[int]:
        return iter(self.cpu())

    def __setitem__(self, position: Any, byte: int) -> None:
        self._edit(lambda raw: raw.__setitem__(position, byte))

    def fill_(self, byte: int) -> "Storage":
        return self._edit(lambda raw: raw.fill_(byte))

    def copy_(self, source: torch.UntypedStorage, non_blocking: bool = False) -> "Storage":
        return self._edit(lambda raw: raw.copy_(source.cpu()))

    def _byteswap(self, width: int) -> None:
        self._edit(lambda raw: raw._byteswap(width))

    def _edit(self, change: Callable[[torch.UntypedStorage], object]) -> "Storage":
        raw = self.cpu()
        change(raw)
        self.load(raw)
        return self

    def _write_file(self, *args: Any) -> None:
        self.cpu()._write_file(*args)

    def _set_from_file(self, *args: Any) -> "Storage":
        return self._edit(lambda raw: raw._set_from_file(*args))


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


def _view(tensor: torch.Tensor, base: tn.Tensor, shape: tuple[int, ...]) -> tn.Tensor:
    sizes, offset = tensor.shape, tensor.storage_offset()
    if sizes == shape and offset == 0 and tensor.is_contiguous():
        return base
    for view, arguments in steps_to(shape, sizes, tensor.stride(), offset):
        base = view(base, *arguments)
    return base


def read(tensor: torch.Tensor) -> tn.Tensor:
    """The device tensor's values. Use them before any write to its storage, or clone them."""
    storage: Any = tensor.untyped_storage()
    base, shape = storage.base, storage.shape
    if tensor.dtype is not storage.held:
        base = _C.reinterpreted(base, dtype_of(tensor.dtype))
        shape = tuple(map(int, base.shape))
    value = _view(tensor, base, shape)
    return -value if tensor.is_neg() else value


def write(tensor: torch.Tensor, value: tn.Tensor) -> None:
    """Gives the device tensor these values, which broadcast to it."""
    storage: Any = tensor.untyped_storage()
    if tensor.is_neg():
        value = -value.to(dtype_of(tensor.dtype))
    if tensor.dtype is not storage.held:
        dtype, carrier = dtype_of(tensor.dtype), _CARRIERS.get(tensor.dtype, tensor.dtype)
        value = _C.reinterpreted(value.to(dtype).clone(), DTYPES[carrier]).reshape(value.shape)
        if carrier is not storage.held:
            storage.retype(carrier)
    _view(tensor, storage.base, storage.shape).copy_(value)


def over(storage: torch.UntypedStorage, tensor: torch.Tensor) -> torch.Tensor:
    """The tensor's layout over a CPU storage."""
    twin = torch.empty(0, dtype=tensor.dtype, device="cpu")
    twin.set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())
    torch._C._set_conj(twin, tensor.is_conj())
    torch._C._set_neg(twin, tensor.is_neg())
    return twin
