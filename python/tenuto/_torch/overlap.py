"""Inputs that share memory, where the graph writes to one of them.

Tracing orders reads and writes for the inputs that it was given. Nothing in PyTorch stops a later
call from passing, say, two views of one tensor where there were two tensors.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from torch._functorch._aot_autograd.descriptors import PlainAOTInput
from torch._guards import TracingContext
from torch.fx import GraphModule

from tenuto import _C
from tenuto._torch.fallback import report_fallback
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


def _overlaps(inputs: Sequence[Any], written: Collection[int]) -> list[Overlap]:
    extents = []
    for i, x in enumerate(inputs):
        if type(x) in _ORDINARY and x.is_cpu and x.layout is torch.strided:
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
    strict: bool,
) -> Callable[..., Any]:
    """Runs `compiled` where the inputs overlap as the examples did, and otherwise `module`."""
    # Tracing only knows of the memory that tensors share through one storage.
    traced = [
        (i, j, distance)
        for i, j, distance in _overlaps(example_inputs, written)
        if torch._C._is_alias_of(example_inputs[i], example_inputs[j])
    ]

    def run(*inputs: Any) -> Any:
        if _overlaps(inputs, written) == traced:
            return compiled(*inputs)
        cause = (
            "it writes to an input, and the inputs overlap otherwise than when it was traced"
        )
        report_fallback("a graph", cause, strict=strict)
        _C.count_fallback()
        return module(*inputs)

    return run
