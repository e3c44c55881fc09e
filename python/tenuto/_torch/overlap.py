"""Where the inputs lie in memory, for a graph that writes to one of them.

Tracing orders reads and writes for the inputs that it was given, and may take their positions in a
storage for constants. Nothing in PyTorch stops a later call from passing, say, two views of one
tensor where there were two tensors, or the next two columns of a matrix.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from torch._functorch._aot_autograd.descriptors import PlainAOTInput
from torch._guards import TracingContext
from torch.fx import GraphModule

from tenuto import _C
from tenuto._torch.fallback import report_fallback
from tenuto._torch.nodes import aten
from tenuto._torch.replay import span

_ORDINARY = (torch.Tensor, torch.nn.Parameter)

# The positions of two inputs, and the bytes from the start of the one to that of the other.
Overlap = tuple[int, int, int]


def written_inputs(functional: GraphModule, input_count: int) -> set[int]:
    """The positions of the inputs that the graph being compiled writes to."""
    facts = TracingContext.get().fw_metadata.input_info
    written = set()
    for node, fact in zip(functional.graph.find_nodes(op="placeholder"), facts, strict=False):
        origin = node.meta.get("desc")
        if not isinstance(origin, PlainAOTInput):  # tracing has joined inputs, or taken them apart
            return set(range(input_count)) if any(f.mutates_data for f in facts) else set()
        if fact.mutates_data:
            written.add(origin.idx)
    return written


def has_storage_positions(functional: GraphModule) -> bool:
    """Whether the graph writes to a position that counts from the start of a storage."""
    writes = functional.graph.find_nodes(op="call_function", target=aten.as_strided_scatter.default)
    return any(
        (*node.args[4:], node.kwargs.get("storage_offset"))[0] is not None for node in writes
    )


def _place(x: torch.Tensor, *, with_base: bool) -> tuple[Any, ...]:
    if not with_base:
        return (x.storage_offset(),)
    base = x if x._base is None else x._base
    whole = base.shape, base.stride(), base.storage_offset(), x.untyped_storage().nbytes()
    return x.storage_offset(), *whole


def _overlaps(inputs: Sequence[Any], written: Collection[int]) -> list[Overlap]:
    extents = []
    for i, x in enumerate(inputs):
        if type(x) in _ORDINARY and (x.is_cpu or x.is_cuda) and x.layout is torch.strided:
            start = x.data_ptr()
            size = x.nbytes if x.is_contiguous() else span(x) * x.element_size()
            if size:
                extents.append((start, start + size, i))
    extents.sort()
    found = []
    for place, (start, end, i) in enumerate(extents, 1):
        while place < len(extents) and extents[place][0] < end:
            later, _, j = extents[place]
            if i in written or j in written:
                found.append((i, j, later - start))
            place += 1
    return sorted(found)


def guarded(
    compiled: Callable[..., Any],
    module: GraphModule,
    example_inputs: Sequence[Any],
    written: Collection[int],
    *,
    has_positions: bool,
    strict: bool,
) -> Callable[..., Any]:
    """Runs `compiled` where the inputs lie as the examples did, and otherwise `module`."""
    # Tracing only knows of the memory that tensors share through one storage.
    traced = [
        (i, j, distance)
        for i, j, distance in _overlaps(example_inputs, written)
        if torch._C._is_alias_of(example_inputs[i], example_inputs[j])
    ]
    # Tracing makes overlapping inputs anew, as views of their base.
    joined = {i for overlap in traced for i in overlap[:2]}
    placed = {i for i in written if has_positions and torch.is_tensor(example_inputs[i])} | joined

    def places(inputs: Sequence[Any]) -> list[tuple[Any, ...]]:
        return [_place(inputs[i], with_base=i in joined) for i in placed]

    traced_places = places(example_inputs)

    def run(*inputs: Any) -> Any:
        if _overlaps(inputs, written) == traced and places(inputs) == traced_places:
            return compiled(*inputs)
        cause = (
            "it writes to an input, and the inputs overlap or lie otherwise than when it was traced"
        )
        report_fallback("a graph", cause, strict=strict)
        _C.count_fallback()
        return module(*inputs)

    return run
