"""What the suites share: Markdown tables, and measurements that must succeed."""

import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from measure import Figures, in_fresh_process

BINARIES = Path(__file__).resolve().parents[2] / "bazel-bin"


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: object) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def required(function: Callable[..., Figures], *args: object) -> Figures:
    figures = in_fresh_process(function, *args)
    if "error" in figures:
        sys.exit(f"{function.__name__}{args}: {figures['error']}")
    return figures


def memory_speed() -> float:
    """The bytes that the cores read in a second, just now."""
    command = [
        str(BINARIES / "bench/bench"),
        "--benchmark_filter=limit/read",
        "--benchmark_format=json",
    ]
    output = subprocess.run(command, check=True, capture_output=True).stdout
    return 1e9 * float(json.loads(output)["benchmarks"][0]["GB/s"])
