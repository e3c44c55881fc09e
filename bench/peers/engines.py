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


def export_onnx(module: torch.nn.Module, stream: Stream) -> list[str]:
    """Writes model.onnx, and returns its inputs' names. A user would do this ahead of time."""
    names = [f"input{i}" for i in range(len(stream[0]))]
    axes = dict(zip(names, changing_dims(stream), strict=True))
    torch.onnx.export(
        module, stream[0], "model.onnx", input_names=names, dynamic_axes=axes, dynamo=False
    )
    return names


def ort(module: torch.nn.Module, stream: Stream) -> Engine:
    import onnxruntime

    names = export_onnx(module, stream)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    sessions: list[Any] = []

    def call(*args: Any) -> Any:
        if not sessions:
            sessions.append(onnxruntime.InferenceSession("model.onnx", options))
        return sessions[0].run(None, dict(zip(names, args, strict=True)))

    return Engine(call, lambda t: t.numpy())


def openvino(module: torch.nn.Module, stream: Stream) -> Engine:
    from openvino import Core

    export_onnx(module, stream)
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",  # or it would compute float32 in bfloat16
        "INFERENCE_NUM_THREADS": THREADS,
        "ENABLE_HYPER_THREADING": True,
    }
    models: list[Any] = []

    def call(*args: Any) -> Any:
        if not models:
            models.append(Core().compile_model("model.onnx", "CPU", settings))
        return models[0](list(args)).to_tuple()

    return Engine(call, lambda t: t.numpy())
