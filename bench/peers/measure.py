"""One measurement, in a fresh process with empty caches. Results are compared with PyTorch eager,
cold and again once warm, and Tenuto must run every call itself."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import engines
import numpy as np
import torch
import workloads
import workloads_wide
from engines import THREADS, Engine, Stream
from models import MODELS

Figures = dict[str, Any]
WORKLOADS = workloads.WORKLOADS | workloads_wide.WORKLOADS


def as_tuple(result: Any) -> tuple[Any, ...]:
    return tuple(result) if isinstance(result, tuple | list) else (result,)


def as_module(name: str, weights: Sequence[torch.Tensor]) -> torch.nn.Module:
    class Module(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.weights = torch.nn.ParameterList(weights)

        def forward(self, *args: torch.Tensor) -> Any:
            return WORKLOADS[name].fn(list(self.weights), *args)

    return Module().eval()


def timed(call: Callable[..., Any], args: Sequence[Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call(*args)
    return time.perf_counter() - start, result


def check(results: Any, expected: Any) -> None:
    for got, want in zip(as_tuple(results), as_tuple(expected), strict=True):
        got = got.cpu() if isinstance(got, torch.Tensor) else torch.from_numpy(np.array(got))
        if want.dtype == torch.bfloat16:  # each order of summing rounds its own way
            assert (got.shape, got.dtype) == (want.shape, want.dtype), "another shape or dtype"
            assert (got.float() - want.float()).norm() < 3e-2 * want.float().norm(), "too far off"
            continue
        tolerance = {"rtol": 1e-4, "atol": 1e-4} if want.is_floating_point() else {}
        torch.testing.assert_close(got, want, **tolerance)


def run(name: str, engine: Engine, reference: Callable[..., Any], stream: Stream) -> Figures:
    placed = [tuple(map(engine.place, args)) for args in stream]
    cold, results = zip(*(timed(engine.call, args) for args in placed), strict=True)
    for result, args in zip(results, stream, strict=True):
        check(result, reference(*args))
    del results
    passes: list[list[float]] = []
    deadline = time.perf_counter() + 2
    while len(passes) < 5 or time.perf_counter() < deadline:
        passes.append([timed(engine.call, args)[0] for args in placed])
    for ours, args in zip(placed, stream, strict=True):
        check(engine.call(*ours), reference(*args))
    if name.startswith("tenuto"):
        import tenuto

        metrics = tenuto.metrics()
        assert metrics.fallbacks == 0, "an op fell back to PyTorch"
        assert metrics.executions >= len(stream) * len(passes), "some calls did not run in Tenuto"
    steady = 1e6 * float(np.min(passes, axis=0).mean())
    return {"first": cold[0], "stream": sum(cold), "steady": steady}


def for_module(name: str, module: torch.nn.Module, stream: Stream) -> Engine:
    through_onnx = {"ort": engines.ort, "openvino": engines.openvino}
    if name in through_onnx:
        return through_onnx[name](module, stream)
    return engines.compiled(name, module, stream)


def workload(engine: str, name: str, count: int) -> Figures:
    spec = WORKLOADS[name]
    weights, stream = spec.weights(), spec.stream(count)

    def eager(*args: torch.Tensor) -> Any:
        return spec.fn(weights, *args)

    if engine == "eager":
        return run(engine, Engine(eager), eager, stream)
    if engine == "tenuto-device":
        return run(engine, engines.on_device(spec.fn, weights), eager, stream)
    if engine == "xla":
        return run(engine, engines.xla(name, weights), eager, stream)
    return run(engine, for_module(engine, as_module(name, weights), stream), eager, stream)


def model(engine: str, name: str) -> Figures:
    module, stream = MODELS[name]()
    ours = Engine(module) if engine == "eager" else for_module(engine, module, stream)
    return run(engine, ours, module, stream)


def training(engine: str, task: str) -> Figures:
    from fine_tuning import fine_tune

    with torch.enable_grad():
        return fine_tune(engine, task)


def everyday(name: str, *args: object) -> Figures:
    import everyday

    with torch.set_grad_enabled(name == "lora"):
        figures: Figures = getattr(everyday, name)(*args)
    return figures


def llama_cpp_speeds(path: str) -> Figures:
    import llama_peer

    return llama_peer.speeds(path)


def deployment(program: str) -> Figures:
    from deployment import compare

    return compare(program)


def first_call(name: str) -> Figures:
    """Tenuto's own part of a first call: from being handed the graph to the first result."""
    from tenuto._torch import backend

    compile_functional = backend.compile_functional  # type: ignore[attr-defined]
    seconds: list[float] = []

    def watched(function: Callable[..., Any]) -> Any:
        def call(*args: Any, **kwargs: Any) -> Any:
            start = time.perf_counter()
            result = function(*args, **kwargs)
            seconds.append(time.perf_counter() - start)
            return result

        call.__dict__.update(function.__dict__)
        return call

    backend.compile_functional = lambda *a, **k: watched(watched(compile_functional)(*a, **k))  # type: ignore[attr-defined]
    weights, stream = WORKLOADS[name].weights(), WORKLOADS[name].stream(24)
    engine = engines.compiled("tenuto", as_module(name, weights), stream)
    total, _ = timed(engine.call, stream[0])
    return {"own": sum(seconds), "tracing": total - sum(seconds)}


def fastest(call: Callable[[], object]) -> float:
    times: list[float] = []
    deadline = time.perf_counter() + 0.15
    while len(times) < 8 or time.perf_counter() < deadline:
        times.append(timed(call, ())[0])
    return min(times)


def linear(engine: str, rows: int, depth: int, columns: int) -> float:
    x, weight = torch.randn(rows, depth), torch.randn(columns, depth) / depth**0.5
    expected = torch.nn.functional.linear(x, weight)
    calls: list[Callable[[], Any]]
    if engine == "mkl":
        packed = torch.ops.mkl._mkl_reorder_linear_weight(weight, rows)
        calls = [
            lambda: torch.nn.functional.linear(x, weight),
            lambda: torch.ops.mkl._mkl_linear(x, packed, weight, None, rows),
        ]
    else:
        import tenuto as tn

        ours, our_weight = tn.from_dlpack(x).clone(), tn.from_dlpack(weight) * 1
        tn.sync()

        def call() -> Any:
            result = tn.linear(ours, our_weight)
            tn.sync()
            return result

        calls = [call]
        time.sleep(0.3)  # for PyTorch's threads to stop spinning
    seconds = min(map(fastest, calls))
    for function in calls:
        check(torch.from_dlpack(function()), expected)
    return seconds


def matmul(engine: str, shapes: Sequence[tuple[int, int, int]]) -> Figures:
    return {"seconds": [linear(engine, *shape) for shape in shapes]}


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def eager_encoder_memory() -> Figures:
    spec = WORKLOADS["encoder"]
    weights, stream = spec.weights(), spec.stream(24)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    status = Path("/proc/self/status")
    before = int(status.read_text().split("VmHWM:")[1].split()[0])
    for args in stream:
        spec.fn(weights, *args)
    after = int(status.read_text().split("VmHWM:")[1].split()[0])
    return {"peak": after / 1024, "growth": (after - before) / 1024}


def eager_gpt2_memory(name: str, prompt: str, tokens: int) -> Figures:
    import transformers

    inputs = transformers.AutoTokenizer.from_pretrained(name)(prompt, return_tensors="pt")
    gpt2 = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    gpt2.generate(**inputs, max_new_tokens=tokens, do_sample=False)
    return {"peak": peak_megabytes()}


def resource_use(name: str, *args: object) -> Figures:
    import resource_probes

    figures: Figures = getattr(resource_probes, name)(*args)
    return figures


@contextmanager
def empty_caches() -> Iterator[dict[str, str]]:
    """The environment for a process that must find nothing compiled."""
    with tempfile.TemporaryDirectory() as scratch:
        folders = ["TORCHINDUCTOR_CACHE_DIR", "TENUTO_CACHE_DIR", "TMPDIR"]
        yield os.environ | dict.fromkeys(folders, scratch)


def in_fresh_process(function: Callable[..., Figures], *args: object) -> Figures:
    with empty_caches() as env:
        command = [sys.executable, __file__, function.__name__, json.dumps(args)]
        done = subprocess.run(command, env=env, cwd=env["TMPDIR"], capture_output=True, text=True)
    if done.returncode:
        reasons = [line for line in done.stderr.splitlines() if "Error" in line or "Fail" in line]
        return {"error": (reasons or [f"exit status {done.returncode}"])[-1][:120]}
    figures: Figures = json.loads(done.stdout.splitlines()[-1])
    return figures


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_num_threads(THREADS)
    torch.manual_seed(0)
    with torch.no_grad():
        print(json.dumps(globals()[sys.argv[1]](*json.loads(sys.argv[2]))))
