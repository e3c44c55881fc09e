"""What the suites share: Markdown tables, and measurements that must succeed."""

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
