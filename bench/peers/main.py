"""Times Tenuto beside its peers, and prints Markdown tables. Use an idle machine.

workloads  eight workloads of changing shape, beside eager, Inductor, XLA, ONNX Runtime and OpenVINO
workloads_wide  eight more: a Llama in bfloat16, long attention, convolutions and others
llama      SmolLM2-135M and a model of 1B random weights, beside llama.cpp on the same files
llama_quality   the same files' perplexity, and the logits beside transformers
cold       the encoder's first call, and its first pass through the C++ API
matmul     products beside MKL, with and without packed weights
models     MiniLM, ResNet-50, MobileNetV2 and ConvNeXt-T, beside eager, ONNX Runtime and OpenVINO
device     the encoder on the device "tenuto", beside eager, Inductor and XLA
everyday   small ops, `generate`, LoRA with `Trainer`, and the start of torch.compile, beside eager
training   training DistilBERT and ResNet-18, beside eager and Inductor
deploy     exported all-MiniLM-L6-v2 in the small runtime, beside ONNX Runtime
memory     the peak of four models' inference and training, and of GPT-2, beside eager
loops      training an LSTM and a Python loop at 200 lengths, beside eager
callers    two threads that each run a model, beside one
cores      the speed-up to expect on 16 and 64 cores, from the profile's work and longest path

first   seconds for the first call, compilation included
stream  seconds for one pass over all sizes, each new to the engine, the first call included
steady  microseconds per call once every size has been seen: the mean over sizes of the fastest pass
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import language_models
import measure
import resources
from fine_tuning import TASKS
from measure import Figures, empty_caches, in_fresh_process
from models import MODELS
from report import BINARIES, header, memory_speed, required, row
from workloads import WORKLOADS
from workloads_wide import WORKLOADS as WIDE_WORKLOADS

ENGINES = ["eager", "inductor", "xla", "ort", "openvino", "tenuto"]
TRAINERS = ["eager", "inductor", "tenuto", "tenuto-device"]
MATMUL_ROWS = [1, 2, 4, 8, 16, 32, 64, 128, 256, 512]
MATMUL_WIDTHS = [(384, 384), (384, 1536), (1536, 384), (768, 3072), (3072, 768), (3072, 3072)]


def compare(
    names: Iterable[str], engines: list[str], run: Callable[[str, str], Figures]
) -> dict[str, dict[str, float]]:
    """Prints the times, and returns each peer's over Tenuto's. Only a peer may fail."""
    header("steady, µs (first, s)", *engines, "best peer / Tenuto")
    speedups, errors = {}, []
    for name in names:
        results = {engine: run(engine, name) for engine in engines}
        if "error" in results.get("tenuto", {}):
            sys.exit(f"tenuto, {name}: {results['tenuto']['error']}")
        errors += [f"- {e}, {name}: {r['error']}" for e, r in results.items() if "error" in r]
        times = {engine: r["steady"] for engine, r in results.items() if "steady" in r}
        ours = times.pop("tenuto", None)
        if ours and times:
            speedups[name] = {peer: time / ours for peer, time in times.items()}
        cells = [
            "fails" if "error" in r else "{steady:.0f} ({first:.2f})".format(**r)
            for r in results.values()
        ]
        row(name, *cells, f"{min(speedups[name].values()):.2f}" if name in speedups else "")
    if speedups:
        mean = statistics.geometric_mean(min(peers.values()) for peers in speedups.values())
        row("geometric mean", *[""] * len(engines), f"{mean:.2f}")
    print("", *errors, sep="\n")
    return speedups


def compare_workloads(
    names: Iterable[str], engines: list[str], options: Any
) -> dict[str, dict[str, float]]:
    return compare(
        [name for name in names if name in options.workloads],
        engines,
        lambda engine, name: in_fresh_process(measure.workload, engine, name, options.sizes),
    )


def workloads_wide(options: Any) -> None:
    """These have no version for XLA."""
    engines = [engine for engine in options.engines if engine != "xla"]
    options.speedups |= compare_workloads(WIDE_WORKLOADS, engines, options)


def workloads(options: Any) -> None:
    options.speedups |= compare_workloads(WORKLOADS, options.engines, options)


def bandwidth(options: Any) -> None:
    """A decoding step beside the memory's own speed. They take turns, as a shared host drifts."""
    name, engines, rounds = "decode_step", ["ort", "tenuto"], 4
    spec = WORKLOADS[name]
    weights, stream = spec.weights(), spec.stream(options.sizes)
    moved = statistics.mean(
        sum(x.nbytes for x in (*weights, *args, *spec.fn(weights, *args))) for args in stream
    )
    speeds: dict[str, list[float]] = {key: [] for key in ("memory", *engines)}
    for engine in engines * rounds:
        speeds["memory"].append(memory_speed())
        steady = required(measure.workload, engine, name, options.sizes)["steady"]
        speeds[engine].append(1e6 * moved / steady)
    header(f"{name}, {moved / 1e6:.0f} MB a call", "best, GB/s", "median", "best / memory's best")
    for key, runs in speeds.items():
        figures = (f"{speed / 1e9:.1f}" for speed in (max(runs), statistics.median(runs)))
        row(key, *figures, f"{max(runs) / max(speeds['memory']):.2f}")


def models(options: Any) -> None:
    engines = [
        engine for engine in options.engines if engine in ("eager", "ort", "openvino", "tenuto")
    ]
    names = [name for name in MODELS if name in options.workloads]
    compare(names, engines, lambda engine, name: in_fresh_process(measure.model, engine, name))


def native_encoder() -> Figures:
    lengths = [str(x.size(1)) for (x,) in WORKLOADS["encoder"].stream(24)]
    with empty_caches() as env:
        report = subprocess.check_output([BINARIES / "bench/encoder", *lengths], env=env)
    figures: Figures = json.loads(report)
    return figures


def cold(_: Any) -> None:
    ours, native = required(measure.first_call, "encoder"), native_encoder()
    xla, eager = (required(measure.workload, engine, "encoder", 24) for engine in ("xla", "eager"))
    header("encoder, empty caches", "Tenuto, s", "peer, s", "peer / Tenuto")
    for what, own, peer in [
        ("first, `torch.compile`, Tenuto's own time, beside XLA", ours["own"], xla["first"]),
        ("first, C++, beside XLA", native["first"], xla["first"]),
        ("stream, C++, beside eager", native["stream"], eager["stream"]),
    ]:
        row(what, f"{own:.3f}", f"{peer:.3f}", f"{peer / own:.2f}")
    row("first, `torch.compile`, PyTorch's tracing", f"{ours['tracing']:.3f}", "", "")


def device(_: Any) -> None:
    engines = ["tenuto-device", "eager", "inductor", "xla"]
    results = [required(measure.workload, engine, "encoder", 24) for engine in engines]
    header("encoder", "stream, s", "over the device's", "steady, µs", "over the device's")
    for engine, r in zip(engines, results, strict=True):
        stream, steady = (f"{r[key] / results[0][key]:.2f}" for key in ("stream", "steady"))
        row(engine, f"{r['stream']:.2f}", stream, f"{r['steady']:.0f}", steady)


def everyday(_: Any) -> None:
    def both(name: str, *args: object) -> list[Figures]:
        return [required(measure.everyday, name, device, *args) for device in ("cpu", "tenuto")]

    def show(what: str, eager: float, ours: float) -> None:
        row(what, f"{eager:.3g}", f"{ours:.3g}", f"{eager / ours:.2f}")

    header("", "eager", "Tenuto", "eager / Tenuto")
    eager, ours = both("small_ops")
    for name in eager:
        show(f"a small op, µs: {name}", 1e6 * eager[name], 1e6 * ours[name])
    for what, is_tiny in [("a Llama with tiny weights", True), ("SmolLM2-135M", False)]:
        show(f"a token of {what}, ms", *(1e3 * r["seconds"] for r in both("token", is_tiny)))
    eager, ours = both("lora")
    show("LoRA with `Trainer`, 12 steps, s", eager["all"], ours["all"])
    show("each of its last 8 steps, s", eager["step"], ours["step"])
    if max(abs(a - b) for a, b in zip(eager["losses"], ours["losses"], strict=True)) > 1e-3:
        sys.exit("LoRA on the device does not follow eager's losses")
    starts = [required(measure.everyday, "first_answer", name) for name in ("eager", "tenuto")]
    show(
        'first answer of `torch.compile`, beside `backend="eager"`, s',
        *(r["seconds"] for r in starts),
    )


def training(options: Any) -> None:
    engines = [e for e in TRAINERS if e == "eager" or e.split("-")[0] in options.engines]
    header("", "first pass, s", "step, ms", "best peer / this", "last loss", "off eager by")
    for name in (name for name in TASKS if name in options.workloads):
        results = {}
        for engine in engines:
            # The suite can do without Inductor, but not without eager's losses.
            run = in_fresh_process if engine == "inductor" else required
            result = run(measure.training, engine, name)
            if "error" in result:
                row(f"{name}, {engine}", f"fails: {result['error']}", *[""] * 4)
            else:
                results[engine] = result
        best = min(r["step"] for engine, r in results.items() if not engine.startswith("tenuto"))
        for engine, r in results.items():
            pairs = zip(r["losses"], results["eager"]["losses"], strict=True)
            gap = max(abs(a - b) for a, b in pairs)
            times = f"{r['first']:.2f}", f"{1e3 * r['step']:.0f}", f"{best / r['step']:.2f}"
            row(f"{name}, {engine}", *times, f"{r['losses'][-1]:.4f}", f"{gap:.1e}")
            if gap > 1e-3:
                sys.exit(f"{engine} does not follow eager's losses on {name}")


def deploy(_: Any) -> None:
    r = required(measure.deployment, str(BINARIES / "examples/deploy/embed"))
    header("all-MiniLM-L6-v2", "Tenuto's runtime", "ONNX Runtime")
    row("load and first result, ms", *(f"{1e3 * seconds:.0f}" for seconds in r["start"]))
    row("library, MB", *(f"{size / 1e6:.1f}" for size in r["library"]))
    row("the libraries that it brings, MB", f"{r['bundled'] / 1e6:.1f}", "")
    row("model, MB", *(f"{size / 1e6:.1f}" for size in r["model"]))
    row("largest difference from PyTorch at 20 lengths", f"{r['difference']:.1e}", "")


def matmul(_: Any) -> None:
    shapes = [(rows, *widths) for widths in MATMUL_WIDTHS for rows in MATMUL_ROWS]
    mkl, ours = (required(measure.matmul, e, shapes)["seconds"] for e in ("mkl", "tenuto"))
    ratios = iter(f"{peer / own:.2f}" for peer, own in zip(mkl, ours, strict=True))
    header("MKL / Tenuto, by rows", *MATMUL_ROWS)
    for depth, columns in MATMUL_WIDTHS:
        row(f"{depth} to {columns}", *[next(ratios) for _ in MATMUL_ROWS])


def memory(_: Any) -> None:
    resources.peaks()
    print()
    native, eager = native_encoder(), required(measure.eager_encoder_memory)
    header("peak resident memory, MiB", "Tenuto, C++", "eager")
    row("encoder, whole process", f"{native['peak']:.0f}", f"{eager['peak']:.0f}")
    growth = native["growth"] - native["matrices"]
    row(
        "encoder, growth while running, less packed weights",
        f"{growth:.0f}",
        f"{eager['growth']:.0f}",
    )

    name, prompt, tokens = "openai-community/gpt2", "The meaning of life is", 200
    eager = required(measure.eager_gpt2_memory, name, prompt, tokens)
    flags = [f"--model={name}", f"--prompt={prompt}", f"--tokens={tokens}"]
    program, quiet = BINARIES / "examples/gpt2/gpt2", subprocess.DEVNULL
    with empty_caches() as env:
        gpt2 = subprocess.Popen([program, *flags], env=env, stdout=quiet, stderr=quiet)
        _, status, usage = os.wait4(gpt2.pid, 0)
    if status != 0:
        sys.exit(f"./run gpt2 {' '.join(flags)} failed")
    row("GPT-2, whole process", f"{usage.ru_maxrss / 1024:.0f}", f"{eager['peak']:.0f}")


SUITES = {
    s.__name__: s
    for s in (
        workloads,
        workloads_wide,
        bandwidth,
        language_models.llama,
        language_models.llama_quality,
        cold,
        matmul,
        models,
        device,
        everyday,
        training,
        deploy,
        memory,
        resources.loops,
        resources.callers,
        resources.cores,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(
        "./run bench peers",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=["workloads"])
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=ENGINES)
    names = [*measure.WORKLOADS, *MODELS, *TASKS]
    parser.add_argument("--workloads", nargs="+", choices=names, default=names)
    parser.add_argument("--sizes", type=int, choices=range(2, 26), default=24, metavar="2..25")
    parser.add_argument("--chart", type=Path, help="where to save the workloads' chart, as SVG")
    options = parser.parse_args(namespace=argparse.Namespace(speedups={}))
    for suite in options.suites:
        SUITES[suite](options)
    if options.chart and options.speedups:
        import chart

        chart.draw(options.speedups, options.chart)


if __name__ == "__main__":
    main()
