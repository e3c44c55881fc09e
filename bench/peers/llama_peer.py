"""llama.cpp, through its Python package."""

import logging
import time
from pathlib import Path
from typing import Any

import llama_cpp
from engines import THREADS

READ, WRITTEN = 256, 64


def load(path: str | Path, **options: Any) -> Any:
    return llama_cpp.Llama(
        str(path), n_ctx=512, n_threads=THREADS, n_threads_batch=THREADS, verbose=False, **options
    )


def _run(model: Any) -> tuple[float, float]:
    model.reset()
    start = time.perf_counter()
    model.eval(list(range(100, 100 + READ)))
    middle = time.perf_counter()
    for token in range(500, 500 + WRITTEN):
        model.eval([token])
    return READ / (middle - start), WRITTEN / (time.perf_counter() - middle)


def speeds(path: str) -> dict[str, float]:
    """Tokens a second: the best of three runs with its flash attention, and three without."""
    runs: list[tuple[float, float]] = []
    for flash in (False, True):
        model = load(path, flash_attn=flash)
        runs += [_run(model) for _ in range(3)]
    return {"reading": max(run[0] for run in runs), "writing": max(run[1] for run in runs)}


def quantize(source: Path, target: Path, kind: str) -> None:
    """What `llama-quantize SOURCE TARGET KIND` does."""
    logging.getLogger("llama-cpp-python").setLevel(logging.ERROR)
    options = llama_cpp.llama_model_quantize_default_params()
    options.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind}")
    if llama_cpp.llama_model_quantize(bytes(source), bytes(target), options) != 0:
        raise RuntimeError(f"{source}: llama.cpp could not make {kind} of it")
