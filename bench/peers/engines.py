"""The engines. Each turns a module into a function, given the inputs that it will see."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

THREADS = len(os.sched_getaffinity(0))

Stream = Sequence[tuple[torch.Tensor, ...]]


@dataclass(frozen=True)
class Engine:
    call: Callable[..., Any]
    place: Callable[[torch.Tensor], Any] = lambda tensor: tensor  # converts an input, untimed


def changing_dims(stream: Stream) -> list[list[int]]:
    """For each input, the dimensions whose size differs between calls."""
    return [
        [d for d in range(t.dim()) if len({args[i].shape[d] for args in stream}) > 1]
        for i, t in enumerate(stream[0])
    ]


def compiled(backend: str, module: torch.nn.Module, stream: Stream) -> Engine:
    from torch._inductor import config

    # Inductor's fastest settings for inference on a CPU.
    config.freezing = config.cpp_wrapper = backend == "inductor"
    for args in stream:
        for tensor, dims in zip(args, changing_dims(stream), strict=True):
            torch._dynamo.maybe_mark_dynamic(tensor, dims)
    options = {"freeze": True} if backend == "tenuto" else None
    return Engine(torch.compile(module, backend=backend, fullgraph=True, options=options))


def on_device(fn: Callable[..., Any], weights: Sequence[torch.Tensor]) -> Engine:
    import tenuto.torch

    def place(tensor: torch.Tensor) -> torch.Tensor:
        moved = tensor.to("tenuto")
        tenuto.torch.sync()
        return moved

    def call(*args: torch.Tensor) -> Any:
        result = fn(held, *args)
        tenuto.torch.sync()
        return result

    held = [place(weight) for weight in weights]
    return Engine(call, place)


def xla(name: str, weights: Sequence[torch.Tensor]) -> Engine:
    import jax
    import workloads_jax

    fn = jax.jit(getattr(workloads_jax, name))
    held = [jax.numpy.asarray(w.t().contiguous().numpy()) for w in weights]
    return Engine(
        lambda *args: jax.block_until_ready(fn(held, *args)), lambda t: jax.numpy.asarray(t.numpy())
    )


def ort(module: torch.nn.Module, stream: Stream) -> Engine:
    """The export is not timed: a user would do it ahead of time."""
    import onnxruntime

    names = [f"input{i}" for i in range(len(stream[0]))]
    axes = dict(zip(names, changing_dims(stream), strict=True))
    torch.onnx.export(
        module, stream[0], "model.onnx", input_names=names, dynamic_axes=axes, dynamo=False
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    sessions: list[Any] = []

    def call(*args: Any) -> Any:
        if not sessions:
            sessions.append(onnxruntime.InferenceSession("model.onnx", options))
        return sessions[0].run(None, dict(zip(names, args, strict=True)))

    return Engine(call, lambda t: t.numpy())
