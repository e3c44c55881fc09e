"""The entry point that torch.compile calls with each graph that Dynamo captures."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import torch
from torch._dynamo.source import is_from_unspecialized_param_buffer_source
from torch._functorch._aot_autograd.descriptors import PlainAOTInput
from torch._functorch.aot_autograd import aot_module_simplified
from torch.fx import GraphModule, Node
from torch.optim.optimizer import register_optimizer_step_post_hook

from tenuto._C import forget_frozen, is_strict_by_default
from tenuto._torch import convolution_guards, direct, gpu, openmp, overlap, resizing, saved_images
from tenuto._torch.ops import DECOMPOSITIONS, MIXED_NORMS
from tenuto._torch.partition import compile_functional

openmp.shorten_spinning()
convolution_guards.drop()

Compiled = Callable[..., Any]

# Inductor's modes trade compile time for speed. Tenuto has no such choice to make.
_MODES = ["default", "reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs"]


@dataclasses.dataclass(frozen=True)
class Options:
    """What `torch.compile(..., options={...})` may hold."""

    freeze: bool = False  # parameters and buffers seldom change, so packed copies may be kept
    strict: bool = False  # an op that Tenuto lacks is an error

    @staticmethod
    def parse(given: Mapping[str, object]) -> "Options":
        known = [field.name for field in dataclasses.fields(Options)]
        values = {"strict": is_strict_by_default()}
        for name, value in given.items():
            if name not in known:
                raise ValueError(f"tenuto: there is no option {name!r}; the options are {known}")
            if not isinstance(value, bool):
                raise TypeError(f"tenuto: the option {name!r} must be a bool, not {value!r}")
            values[name] = value
        return Options(**values)


def _is_weight(placeholder: Node, example: object) -> bool:
    source = getattr(placeholder, "_dynamo_source", None)
    return isinstance(example, torch.nn.Parameter) or (
        source is not None and is_from_unspecialized_param_buffer_source(source)
    )


@functools.cache
def _watch_optimizers() -> None:
    """A fused optimiser writes to the weights without PyTorch counting it."""

    def forget(optimizer: torch.optim.Optimizer, *_: object) -> None:
        for group in optimizer.param_groups:
            for weight in group["params"]:
                forget_frozen(weight)

    register_optimizer_step_post_hook(forget)


def compile_graph(
    module: GraphModule,
    example_inputs: Sequence[object],
    *,
    options: Mapping[str, object] | None = None,
    mode: str | None = None,
) -> Compiled:
    """The torch.compile backend named "tenuto"."""
    if mode is not None and mode not in _MODES:
        raise ValueError(f"tenuto: there is no mode {mode!r}; the modes are {_MODES}")
    settings = Options.parse(options or {})
    if any(isinstance(x, torch.Tensor) and x.device.type == "tenuto" for x in example_inputs):
        return cast(Compiled, module.forward)  # the device records and compiles it
    if settings.freeze:
        _watch_optimizers()
    inputs = zip(module.graph.find_nodes(op="placeholder"), example_inputs, strict=True)
    weights = [i for i, pair in enumerate(inputs) if settings.freeze and _is_weight(*pair)]
    with gpu.tracing(module), resizing.kept_whole():
        functional = direct.lower(module)
        if functional is None:
            return _through_aot_autograd(module, example_inputs, weights, strict=settings.strict)
    placeholders = functional.graph.find_nodes(op="placeholder")
    frozen = {placeholders[i] for i in weights}
    run = compile_functional(functional, strict=settings.strict, frozen=frozen)
    return lambda *arguments: run(list(arguments))


def _through_aot_autograd(
    module: GraphModule, example_inputs: Sequence[object], weights: list[int], *, strict: bool
) -> Compiled:
    """`weights` has the positions of the inputs that may be frozen."""
    written: set[int] = set()
    has_positions = False
    channels_last: set[str] = set()

    def note_writes(functional: GraphModule) -> None:
        nonlocal has_positions
        written.update(overlap.written_inputs(functional, len(example_inputs)))
        has_positions = overlap.has_storage_positions(functional)

    def inference(functional: GraphModule, _: object) -> Compiled:
        note_writes(functional)
        placeholders = functional.graph.find_nodes(op="placeholder")
        names = set(map(PlainAOTInput, weights))
        frozen = {node for node in placeholders if node.meta.get("desc") in names}
        return compile_functional(functional, strict=strict, frozen=frozen)

    def forward(functional: GraphModule, _: object) -> Compiled:
        note_writes(functional)
        # Tenuto overwrites no saved tensor, so PyTorch need not refuse `retain_graph`.
        metadata = torch._guards.TracingContext.get().fw_metadata
        metadata.bw_donated_idxs = []
        channels_last.update(saved_images.export(functional, first_saved=metadata.num_forward))
        return compile_functional(functional, strict=strict)

    def backward(functional: GraphModule, _: object) -> Compiled:
        # Dynamo may be tracing the code that asks for gradients, and must not trace this.
        untraced = torch._dynamo.disable
        untraced(saved_images.expect)(functional, channels_last)
        run = untraced(compile_functional)(functional, strict=strict, inputs_are_guarded=False)
        return cast(Compiled, untraced(run))

    compiled: Compiled = aot_module_simplified(
        module,
        example_inputs,
        inference_compiler=inference,
        fw_compiler=forward,
        bw_compiler=backward,
        decompositions=DECOMPOSITIONS | MIXED_NORMS,
        keep_inference_input_mutations=True,
    )
    if not written:
        return compiled
    return overlap.guarded(
        compiled,
        module,
        example_inputs,
        written,
        has_positions=has_positions,
        strict=strict,
    )
