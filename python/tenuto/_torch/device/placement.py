"""The ops that allocate, alias, and move data to and from the device."""

import math
from collections.abc import Sequence
from typing import Any

import torch

import tenuto as tn
from tenuto._torch.device import overlap, private_api, storage
from tenuto._torch.device.private_api import NAME
from tenuto._torch.device.storage import Storage, copy_of, peek, read, storage_of, wrap, write
from tenuto._torch.device.strides import memory_order
from tenuto._torch.layout import inverse
from tenuto._torch.ops.values import DTYPES
from tenuto._torch.replay import reach, span

aten = torch.ops.aten
_require_apart = overlap.check_for(aten.copy.default)
_point_at = private_api.on_metadata(aten.set_.source_Storage_storage_offset, checks_bounds=False)


def _uninitialised(count: int, dtype: torch.dtype) -> tn.Tensor:
    if dtype in DTYPES:
        return tn.empty([count], dtype=DTYPES[dtype])
    return tn.empty([count * dtype.itemsize], dtype=tn.uint8)


def _empty_like(meta: torch.Tensor) -> torch.Tensor:
    order = memory_order(meta.stride())
    stored = meta.permute(order)
    if meta.dtype in DTYPES and stored.is_contiguous():
        return storage.laid_out(tn.empty(stored.shape, dtype=DTYPES[meta.dtype]), meta)
    return storage.laid_out(_uninitialised(span(meta), meta.dtype), meta)


def _empty(sizes: Sequence[int], **options: Any) -> torch.Tensor:
    dtype = options.get("dtype") or torch.get_default_dtype()
    is_plain = options.get("memory_format") in (None, torch.contiguous_format)
    if is_plain and dtype in DTYPES:
        return wrap(tn.empty(sizes, dtype=DTYPES[dtype]))
    return _empty_like(torch.empty(sizes, **options | {"device": "meta"}))


def _empty_strided(sizes: Sequence[int], strides: Sequence[int], **options: Any) -> torch.Tensor:
    return _empty_like(torch.empty_strided(sizes, strides, **options | {"device": "meta"}))


def _set(
    tensor: torch.Tensor,
    source: Storage,
    offset: int,
    sizes: Sequence[int],
    strides: Sequence[int] = (),
) -> torch.Tensor:
    if source.device.type != NAME:
        raise RuntimeError(f"set_: the tensor is on {NAME}, and the storage on {source.device}")
    source = vars(source).get("stands_for", source)
    strides = strides or torch.empty(sizes, device="meta").stride()
    missing = reach(sizes, strides, offset) * tensor.element_size() - source.nbytes()
    if missing > 0:
        more = _uninitialised(-(-missing // source.held.itemsize), source.held)
        source.hold(tn.cat([source.base.reshape([math.prod(source.shape)]), more]))
    _point_at(tensor, source, offset, sizes, strides)
    return tensor


def _set_whole(tensor: torch.Tensor, source: Storage) -> torch.Tensor:
    return _set(tensor, source, 0, [source.nbytes() // tensor.element_size()])


def resize(tensor: torch.Tensor, sizes: Sequence[int], **options: Any) -> torch.Tensor:
    if list(tensor.shape) == list(sizes) and not options.get("memory_format"):
        return tensor
    meta = torch.empty(sizes, dtype=tensor.dtype, device="meta", **options)
    source = storage_of(tensor)
    if source.nbytes() == 0 and meta.is_contiguous() and tensor.dtype in DTYPES:
        source.hold(tn.empty(sizes, dtype=DTYPES[tensor.dtype]))
    return _set(tensor, source, tensor.storage_offset(), sizes, meta.stride())


def shown_on_cpu(tensor: torch.Tensor) -> torch.Tensor:
    """The device tensor's values, which must not be written."""
    if tensor.dtype in DTYPES:
        return peek(read(tensor))
    return storage.over(storage_of(tensor).cpu(), tensor)


def _copy(target: torch.Tensor, source: torch.Tensor, _non_blocking: bool = False) -> torch.Tensor:
    if target.device.type != NAME:
        return target.copy_(shown_on_cpu(source))
    if source.device.type == NAME and source.dtype in DTYPES and target.dtype in DTYPES:
        _require_apart(target, [source])
        write(target, read(source))
        return target
    source = shown_on_cpu(source) if source.device.type == NAME else source.cpu()
    if target.dtype not in DTYPES or source.dim() > target.dim():
        raw = storage_of(target).cpu()
        storage.over(raw, target).copy_(source)
        storage_of(target).load(raw)
        return target
    order = memory_order(target.stride())
    value = copy_of(source.to(target.dtype).expand(target.shape).permute(order))
    held = storage_of(target)
    fits = held.shape == value.shape and held.held == target.dtype and not target.is_neg()
    if fits and target.permute(order).is_contiguous():
        held.hold(value)  # so that moving a model records nothing
    else:
        write(target, value.permute(inverse(order)))
    return target


def _item(tensor: torch.Tensor) -> Any:
    return shown_on_cpu(tensor).item()


def _restride_in_place(
    tensor: torch.Tensor, sizes: Sequence[int], strides: Sequence[int], offset: int | None = None
) -> torch.Tensor:
    start = tensor.storage_offset() if offset is None else offset
    _point_at(tensor, tensor.untyped_storage(), start, sizes, strides)
    return tensor


def _as_strided_scatter(tensor: torch.Tensor, source: torch.Tensor, *layout: Any) -> torch.Tensor:
    copy = storage_of(tensor).clone()
    result = _set(tensor.new_empty(0), copy, tensor.storage_offset(), tensor.shape, tensor.stride())
    result.as_strided(*layout).copy_(source)
    return result


def _is_set_to(a: torch.Tensor, b: torch.Tensor) -> bool:
    def place(t: torch.Tensor) -> tuple[Any, ...]:
        return t.storage_offset(), t.shape, t.stride()

    return a.untyped_storage() is b.untyped_storage() and place(a) == place(b)


def _restore(saved: torch.UntypedStorage, location: str) -> torch.UntypedStorage | None:
    if location.partition(":")[0] != NAME:
        return None
    restored = storage_of(_empty([0]))
    restored.load(saved)
    return restored


KERNELS: dict[Any, private_api.Kernel] = {
    aten.empty.memory_format: _empty,
    aten.empty_strided.default: _empty_strided,
    aten.resize_.default: resize,
    aten.set_.source_Storage_storage_offset: _set,
    aten.set_.source_Storage: _set_whole,
    aten.set_.source_Tensor: lambda x, y: _set(
        x, y.untyped_storage(), y.storage_offset(), y.shape, y.stride()
    ),
    aten.set_.default: lambda x: _set_whole(x, storage_of(x.new_empty(0))),
    aten.is_set_to.default: _is_set_to,
    aten.copy_.default: _copy,
    aten._local_scalar_dense.default: _item,
    aten.as_strided.default: storage.restride,
    aten.as_strided_.default: _restride_in_place,
    aten.as_strided_scatter.default: _as_strided_scatter,
    aten.view.default: private_api.on_metadata(aten.view.default, checks_bounds=True),
    # Lets `module.to` swap a parameter's data, and so keep tied weights tied.
    aten._has_compatible_shallow_copy_type.default: lambda a, b: a.layout == b.layout,
}
for _op in (aten._reshape_alias, aten.view_as_real, aten.view_as_complex):
    KERNELS[_op.default] = private_api.on_metadata(_op.default, checks_bounds=False)
KERNELS[aten.unfold.default] = private_api.on_metadata(aten.unfold.default, checks_bounds=True)


def register() -> None:
    for op, kernel in KERNELS.items():
        private_api.implement(op, kernel)
    torch.serialization.register_package(5, lambda _: None, _restore)
