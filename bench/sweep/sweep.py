"""Tenuto's time and memory beside eager's, for many small programs, each in a forked child.

A time is the least of several warm calls, and memory is the growth of the peak during the first.
It fails if an answer is off, or if a case twice takes over --worst times eager's time.
"""

import argparse
import importlib
import multiprocessing
import re
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import tenuto
import tenuto.torch
import torch
from cases import CASES, Function
from torch import Tensor

SETS = ["single_ops", "model_parts"]
Step = Callable[[], list[Tensor]]


class Outcome(NamedTuple):
    ratio: float
    is_wrong: bool
    line: str


def resident_mib(key: str) -> float:
    found = re.search(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(found[1]) / 1024 if found else 0


def timed(step: Step) -> tuple[list[Tensor], float, float]:
    """The results, the milliseconds and the MiB."""
    Path("/proc/self/clear_refs").write_text("5")
    before, results = resident_mib("VmRSS"), step()
    memory, deadline = resident_mib("VmHWM") - before, time.perf_counter() + 0.25
    times: list[float] = []
    while len(times) < 2 or (len(times) < 12 and time.perf_counter() < deadline):
        del results
        start, results = time.perf_counter(), step()
        times.append(time.perf_counter() - start)
    return results, min(times) * 1e3, memory


def stepper(function: Function, operands: list[Tensor], gradients: list[Tensor]) -> Step:
    def step() -> list[Tensor]:
        given = function(*operands)
        results = list(given) if isinstance(given, tuple | list) else [given]
        if gradients:
            leaves = [x for x in operands if x.requires_grad]
            results += torch.autograd.grad(results[0], leaves, gradients[0])
        tenuto.torch.sync()
        return results

    return step


def agrees(got: Tensor, want: Tensor) -> bool:
    bound = 2e-2 if want.element_size() == 2 else 2e-3
    got, want = got.detach().cpu().double(), want.detach().double()
    return bool((got - want).abs().max() <= bound * want.abs().max())


def measure(name: str, route: str, profiles: bool) -> Outcome:
    make, function, goes_backward, is_random = CASES[name]
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    operands = make()
    gradients = [torch.randn_like(function(*operands))] if goes_backward else []
    want, eager, eager_memory = timed(stepper(function, operands, gradients))
    if route == "device":
        moved = [x.detach().to("tenuto").requires_grad_(x.requires_grad) for x in operands]
        step = stepper(function, moved, [g.to("tenuto") for g in gradients])
        tenuto.torch.sync()
    else:
        compiled = torch.compile(lambda *x: function(*x), backend="tenuto", fullgraph=True)
        step = stepper(compiled, operands, gradients)
    got, ours, memory = timed(step)
    is_wrong = not is_random and not all(map(agrees, got, want))
    if profiles:
        tenuto.start_profile()
        step()
        print(tenuto.stop_profile().table())
    notes = " WRONG" * is_wrong + " fallback" * bool(tenuto.metrics().fallbacks)
    figures = f"{ours / eager:.2f} | {eager:.2f} | {ours:.2f} | {eager_memory:.0f} / {memory:.0f}"
    return Outcome(ours / eager, is_wrong, f"| {name} | {figures} |{notes}")


def in_a_child(name: str, route: str, profiles: bool) -> Outcome:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(measure, name, route, profiles).result()


def main() -> bool:
    parser = argparse.ArgumentParser("./run bench sweep", description=__doc__)
    parser.add_argument("--route", default="device", choices=["device", "compile"])
    parser.add_argument("--sets", nargs="+", default=SETS, choices=SETS)
    parser.add_argument("--only", default="", help="a pattern for the names of the cases")
    parser.add_argument("--profile", action="store_true")
    parser.add_argument("--worst", type=float, default=1.25)
    options = parser.parse_args()
    # Dynamo takes seconds to import, so that is done before forking.
    for module in ["torch._dynamo", *options.sets]:
        importlib.import_module(module)

    print("| case | Tenuto / eager | eager, ms | Tenuto, ms | MiB, eager / Tenuto |")
    print("|---|---|---|---|---|", flush=True)
    outcomes = {}
    for name in filter(re.compile(options.only).search, CASES):
        outcome = in_a_child(name, options.route, options.profile)
        if outcome.ratio > options.worst and not outcome.is_wrong:
            outcome = min(outcome, in_a_child(name, options.route, False))
        outcomes[name] = outcome
        print(outcome.line, flush=True)
    if not outcomes:
        parser.error(f"no case matches {options.only!r}")
    ratios = {name: outcome.ratio for name, outcome in outcomes.items()}
    slow = sum(ratio > options.worst for ratio in ratios.values())
    wrong = sum(outcome.is_wrong for outcome in outcomes.values())
    worst = max(ratios, key=ratios.__getitem__)
    print(
        f"{slow} of {len(ratios)} take over {options.worst} times eager's time, and {wrong} are "
        f"wrong. The geometric mean is {statistics.geometric_mean(ratios.values()):.2f}, and the "
        f"worst is {worst}, at {ratios[worst]:.1f}."
    )
    return bool(slow or wrong)


if __name__ == "__main__":
    sys.exit(main())
