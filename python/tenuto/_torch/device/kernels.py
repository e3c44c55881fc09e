"""The device's kernels for the op table, and for the overloads that write into a tensor."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._ops import OpOverload

import tenuto as tn
from tenuto import _C
from tenuto._torch.device import overlap, placement, private_api
from tenuto._torch.device.fused import FUSED
from tenuto._torch.device.on_cpu import run_on_cpu
from tenuto._torch.device.private_api import NAME, Kernel
from tenuto._torch.device.result_layout import FORMATS, rule_for
from tenuto._torch.device.storage import copy_of, read, storage_of, wrap, write
from tenuto._torch.device.variants import variants_of
from tenuto._torch.fallback import REFUSALS, Unsupported
from tenuto._torch.ops import DECOMPOSITIONS, TABLE
from tenuto._torch.ops.table import Entry, aten
from tenuto._torch.ops.values import DTYPES, TORCH_DTYPES, dtype_of

_PLAIN = {int, float, bool, str, type(None)}


class _MixedDevices(RuntimeError):
    def __str__(self) -> str:
        return f"Expected all tensors to be on the same device, but found {NAME} and cpu"


def operand(value: Any, *, may_be_on_cpu: bool = False) -> Any:
    kind = type(value)
    if kind in _PLAIN:
        return value
    if kind is list:
        return [operand(element, may_be_on_cpu=may_be_on_cpu) for element in value]
    if not isinstance(value, torch.Tensor):
        return value
    if not value.is_cpu:
        return read(value)
    if value.dim() == 0:
        return _C.scalar_tensor(value.item(), dtype_of(value.dtype))
    if may_be_on_cpu and not value.is_floating_point():
        return copy_of(value)
    raise _MixedDevices


def _recorder(entry: Entry) -> Callable[..., Any]:
    takes_indices = any(formal.name == "indices" for formal in entry.op._schema.arguments)
    convert = functools.partial(operand, may_be_on_cpu=True) if takes_indices else operand

    def record(args: Sequence[Any], kwargs: dict[str, Any], dtype: torch.dtype | None) -> Any:
        keywords = {name: convert(value) for name, value in kwargs.items()}
        result = entry([*map(convert, args)], keywords, dtype)
        if isinstance(result, tn.Tensor):
            return result
        return [part() if callable(part) else part for part in result]

    return record


def _or_on_cpu(op: OpOverload, kernel: Kernel) -> Kernel:
    def guarded(*args: Any, **kwargs: Any) -> Any:
        try:
            return kernel(*args, **kwargs)
        except (_MixedDevices, overlap.OverlapError) as error:
            raise RuntimeError(f"{op}: {error}") from None
        except REFUSALS as refusal:
            cause = str(refusal)
        return run_on_cpu(op, args, kwargs, cause)

    return guarded


def _functional(entry: Entry) -> Kernel:
    record = _recorder(entry)
    order_of = rule_for(entry.op)
    gives_list = isinstance(entry.op._schema.returns[0].type, torch.ListType)

    def place(value: tn.Tensor | None, args: Sequence[Any], wanted: object) -> torch.Tensor | None:
        if value is None:
            return None
        if wanted not in (None, torch.preserve_format):
            return wrap(value, FORMATS.get(wanted))
        return wrap(value, order_of(args, value.shape))

    def kernel(*args: Any, **kwargs: Any) -> Any:
        dtype = kwargs.get("dtype") or args[0].dtype if entry.is_factory else None
        result, wanted = record(args, kwargs, dtype), kwargs.get("memory_format")
        if isinstance(result, tn.Tensor):
            return place(result, args, wanted)
        results = [place(part, args, wanted) for part in result]
        return results if gives_list else tuple(results)

    return kernel


def _require_fits(value: tn.Tensor, target: torch.Tensor, *, may_cast: bool) -> None:
    if target.is_cpu:
        raise _MixedDevices
    if value.dtype == DTYPES.get(target.dtype):
        return
    given = TORCH_DTYPES[value.dtype]
    if not may_cast or not torch.can_cast(given, target.dtype):
        raise Unsupported(f"the result is {given}, and the tensor it is written to {target.dtype}")


def _in_place(entry: Entry) -> Kernel:
    record, require_apart = _recorder(entry), overlap.check_for(entry.op)

    def kernel(*args: Any, **kwargs: Any) -> Any:
        require_apart(args[0], args)
        value = record(args, kwargs, args[0].dtype)
        _require_fits(value, args[0], may_cast=entry.is_pointwise)
        if value.shape != args[0].shape:
            raise Unsupported("the result has another shape than the tensor that it is written to")
        write(args[0], value)
        return args[0]

    return kernel


def _into_out(op: OpOverload, entry: Entry) -> Kernel:
    record, require_apart = _recorder(entry), overlap.check_for(entry.op)
    names = [formal.name for formal in op._schema.arguments if formal.is_out]

    def kernel(*args: Any, **kwargs: Any) -> Any:
        outs = [kwargs.pop(name) for name in names]
        for out in outs:
            overlap.require_distinct_elements(out)
        result = record(args, kwargs, outs[0].dtype)
        pairs = list(zip(outs, [result] if len(outs) == 1 else result, strict=True))
        for out, value in pairs:
            _require_fits(value, out, may_cast=entry.is_pointwise)
        # A result may be a view of an operand that is also written to.
        for out, value in [(out, value.clone()) for out, value in pairs]:
            placement.resize(out, [*map(int, value.shape)])
            require_apart(out, args)
            write(out, value)
        return outs[0] if len(outs) == 1 else tuple(outs)

    return kernel


def _to_copy(cast: Kernel) -> Kernel:
    def kernel(tensor: torch.Tensor, **options: Any) -> Any:
        options.pop("non_blocking", None)  # PyTorch would pin the result, and so leave it here
        stays = tensor.device.type == NAME == (options.get("device") or tensor.device).type
        dtypes = {tensor.dtype, options.get("dtype") or tensor.dtype}
        if stays and dtypes <= DTYPES.keys():
            return cast(tensor, **options)
        return private_api.by_parts(aten._to_copy.default, tensor, **options)

    return kernel


def _keeping_gaps(scatter: Kernel) -> Kernel:
    """Eager copies the whole storage of a view, so that the result has the view's layout."""

    def kernel(tensor: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
        result = scatter(tensor, *args, **kwargs)
        fills_storage = tensor.nbytes == storage_of(tensor).nbytes()
        if fills_storage or overlap.repeats_elements(tensor):
            return result
        return torch.as_strided_scatter(tensor, result, tensor.shape, tensor.stride())

    return kernel


def _decomposed(decomposition: Kernel) -> Kernel:
    def kernel(*args: Any, **kwargs: Any) -> Any:
        result = decomposition(*args, **kwargs)
        if result is NotImplemented:
            raise Unsupported("PyTorch's decomposition does not take these arguments")
        return result

    return kernel


def _is_for_the_device(op: OpOverload) -> bool:
    is_alias = op.is_view or op in (aten._unsafe_view.default, aten.lift_fresh_copy.default)
    is_taken = op in placement.KERNELS or private_api.is_differentiated_by_parts(op)
    return op.namespace == "aten" and not is_alias and not is_taken


def register() -> None:
    kernels: dict[OpOverload, Kernel] = {}
    for op, decomposition in DECOMPOSITIONS.items():
        if not private_api.is_defined_by_parts(op) or "backward" in op.name():
            kernels[op] = _decomposed(decomposition)
    for op, functional in variants_of([op for op in TABLE if not op.is_view]).items():
        is_out = any(formal.is_out for formal in op._schema.arguments)
        entry = Entry(functional, TABLE[functional].function, called_as=op)
        kernels[op] = _into_out(op, entry) if is_out else _in_place(entry)
    # PyTorch's own factories choose the dtype and the strides, and then write into the tensor.
    kernels |= {op: _functional(entry) for op, entry in TABLE.items() if not entry.is_factory}
    kernels |= {op: _functional(Entry(op, function)) for op, function in FUSED.items()}
    kernels[aten._to_copy.default] = _to_copy(_functional(TABLE[aten._to_copy.default]))
    for scatter in (aten.slice_scatter, aten.select_scatter, aten.diagonal_scatter):
        kernels[scatter.default] = _keeping_gaps(kernels[scatter.default])
    for op, kernel in kernels.items():
        if _is_for_the_device(op):
            private_api.implement(op, _or_on_cpu(op, kernel))
    private_api.implement_the_rest(
        lambda op, *args, **kwargs: run_on_cpu(op, args, kwargs, "Tenuto has no such op")
    )
