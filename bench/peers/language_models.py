"""The suites of `./run llama`: its speed beside llama.cpp, and how near its answers are."""

import json
import math
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import llama_files
import measure
import numpy as np
import torch
from measure import Figures, empty_caches
from report import BINARIES, header, memory_speed, required, row

PROGRAM = BINARIES / "examples/llama/llama"
KINDS = ["BF16", "Q8_0", "Q4_0"]


def _our_speeds(path: Path) -> Figures:
    command = [str(PROGRAM), f"--model={path}", "--benchmark"]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    figures: Figures = json.loads(output.splitlines()[-1])
    return figures


def _side_by_side(path: Path, rounds: int) -> tuple[Figures, Figures, float]:
    """The best of Tenuto, of llama.cpp and of memory. They take turns, as a shared host drifts."""
    ours, peer, memory = [], [], []
    for _ in range(rounds):
        memory.append(memory_speed())
        ours.append(_our_speeds(path))
        memory.append(memory_speed())
        peer.append(required(measure.llama_cpp_speeds, str(path)))

    def best(runs: list[Figures]) -> Figures:
        return {phase: max(run[phase] for run in runs) for phase in ("reading", "writing")}

    return best(ours), best(peer), max(memory)


def _cold_start(path: Path) -> tuple[float, float]:
    """Seconds from starting the process to its first token, and its peak in MiB over 128."""
    command = [str(PROGRAM), f"--model={path}", "--chat", "--prompt=Write a long story."]
    with empty_caches() as env:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        assert process.stdout is not None
        process.stdout.read(1)
        seconds, peak = time.perf_counter() - start, 0
        # The peak that wait4 reports would start from this process's own.
        while process.stdout.read(1):
            status = Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")
            peak = int(status[1].split()[0]) if len(status) > 1 else peak
    if process.wait() != 0:
        sys.exit(f"{' '.join(command)} failed")
    return seconds, peak / 1024


def llama(_: Any) -> None:
    files = {(m, kind): llama_files.file(m, kind) for m in ("135M", "1B") for kind in KINDS}
    ratios = []
    header(
        "tokens a second",
        "reading",
        "llama.cpp",
        "ratio",
        "writing",
        "llama.cpp",
        "ratio",
        "memory, GB/s",
        "writing's share",
    )
    for (model, kind), path in files.items():
        ours, peer, limit = _side_by_side(path, rounds=3 if model == "135M" else 1)
        cells = []
        for phase in ("reading", "writing"):
            cells += [
                f"{ours[phase]:.1f}",
                f"{peer[phase]:.1f}",
                f"{ours[phase] / peer[phase]:.2f}",
            ]
            ratios += [ours[phase] / peer[phase]] if model == "135M" else []
        share = ours["writing"] * path.stat().st_size / limit
        row(f"{model} {kind}", *cells, f"{limit / 1e9:.1f}", f"{share:.0%}")
    mean = statistics.geometric_mean(ratios)
    print(f"\nThe geometric mean of the six ratios for 135M is {mean:.2f}.")
    header("from empty caches", "first token, s", "slowest of five", "peak, MiB", "file, MiB")
    hub = llama_files.hub_folder()
    starts = {"135M safetensors": hub} | {f"135M {kind}": files["135M", kind] for kind in KINDS}
    for name, path in starts.items():
        times, peaks = zip(*(_cold_start(path) for _ in range(5)), strict=True)
        size = (path / "model.safetensors" if path == hub else path).stat().st_size
        seconds = f"{statistics.median(times):.2f}", f"{max(times):.2f}"
        row(name, *seconds, f"{max(peaks):.0f}", f"{size / 2**20:.0f}")


def _our_logits(path: Path, text: str) -> tuple[list[int], torch.Tensor]:
    with empty_caches() as env:
        saved = Path(env["TMPDIR"], "logits.npy")
        flags = [f"--model={path}", f"--prompt={text}", f"--save_logits={saved}", "--print_ids"]
        report = subprocess.run(
            [PROGRAM, *flags], check=True, capture_output=True, text=True
        ).stderr
        ids = next(line for line in report.splitlines() if line.startswith("ids: ")).split()[1:]
        return [int(token) for token in ids], torch.from_numpy(np.load(saved))


def _passages() -> list[str]:
    """About 400 tokens each, of the English in Python's own reference manual."""
    from pydoc_data.topics import topics

    paragraphs = [" ".join(p.split()) for topic in topics.values() for p in topic.split("\n\n")]
    prose = " ".join(dict.fromkeys(p for p in paragraphs if len(p) > 300 and p[0].isalpha()))
    return [prose[start : start + 1600] for start in range(0, 16 * 1600, 1600)]


def _perplexities(path: Path) -> tuple[float, float]:
    import llama_peer

    peer = llama_peer.load(path, logits_all=True)
    losses: tuple[list[float], list[float]] = ([], [])
    for passage in _passages():
        ids, ours = _our_logits(path, passage)
        peer.reset()
        peer.eval(ids)
        for found, logits in zip(
            losses, (ours, torch.from_numpy(peer.scores[: len(ids)])), strict=True
        ):
            found += torch.nn.functional.cross_entropy(
                logits[:-1], torch.tensor(ids[1:]), reduction="none"
            ).tolist()
    return math.exp(statistics.fmean(losses[0])), math.exp(statistics.fmean(losses[1]))


def llama_quality(_: Any) -> None:
    import transformers

    ids, ours = _our_logits(llama_files.hub_folder(), _passages()[0])
    exact, narrow = (
        transformers.AutoModelForCausalLM.from_pretrained(llama_files.SMOL, dtype=dtype)(
            torch.tensor([ids[:64]])
        )
        .logits[0]
        .detach()
        .float()
        for dtype in (torch.float32, torch.bfloat16)
    )
    header("logits at 64 positions, off transformers in float32 by", "root mean square", "at most")
    for name, logits in (("Tenuto", ours[:64]), ("transformers in bfloat16", narrow)):
        error = logits - exact
        row(name, f"{error.square().mean().sqrt():.3f}", f"{error.abs().max():.3f}")
    header("perplexity", "Tenuto", "llama.cpp", "ratio")
    for kind in ["BF16", "Q8_0", "Q5_K_M", "Q4_K_M", "Q4_0"]:
        own, peer = _perplexities(llama_files.file("135M", kind))
        row(f"135M {kind}", f"{own:.3f}", f"{peer:.3f}", f"{own / peer:.4f}")
