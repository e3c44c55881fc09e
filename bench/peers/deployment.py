"""Exports all-MiniLM-L6-v2 once, and runs it from a C++ program that has no compiler."""

import subprocess
import time
from pathlib import Path
from typing import Any

import engines
import numpy as np
import tenuto.torch
import torch
from models import MINILM, FirstOutput

LENGTHS = [16, 1, 2, 3, 5, 8, 13, 17, 21, 31, 32, 33, 55, 64, 89, 128, 144, 233, 377, 512]
STARTS = 5


def bytes_in(files: Any) -> int:
    return sum(Path(file).stat().st_size for file in files)


def compare(program: str) -> dict[str, Any]:
    import onnxruntime

    model = FirstOutput(MINILM, "input_ids").eval()
    stream = [(torch.randint(1000, 20000, (1, n)),) for n in LENGTHS]
    shapes = (({1: torch.export.Dim("length", min=1, max=512)},),)
    tenuto.torch.save_exported(
        "model.tenuto", torch.export.export(model, stream[0], None, dynamic_shapes=shapes)
    )
    lines = "".join(" ".join(map(str, ids[0].tolist())) + "\n" for (ids,) in stream)
    runs = [
        subprocess.run(
            [program, "model.tenuto"], input=lines, capture_output=True, text=True, check=True
        )
        for _ in range(STARTS)
    ]
    error = 0.0
    for line, args in zip(runs[0].stdout.splitlines(), stream, strict=True):
        got, want = np.array(line.split(), np.float32), model(*args).numpy().ravel()
        error = max(error, float(abs(got - want).max() / abs(want).max()))
    assert error < 1e-4, "Error: the exported model differs from PyTorch"

    engines.ort(model, stream)
    starts = []
    for _ in range(STARTS):
        start = time.perf_counter()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = engines.THREADS
        onnxruntime.InferenceSession("model.onnx", options).run(
            None, {"input0": stream[0][0].numpy()}
        )
        starts.append(time.perf_counter() - start)

    needed = subprocess.check_output(["ldd", program], text=True).split()
    bundled = [word for word in needed if "/libabsl" in word or "/libsleef" in word]
    ours = Path(program).parents[2] / "packaging/libtenuto_runtime.so"
    theirs = Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so*")
    return {
        "start": [min(float(run.stderr.split()[-1]) for run in runs), min(starts)],
        "library": [bytes_in([ours]), bytes_in(theirs)],
        "bundled": bytes_in(bundled),
        "model": [bytes_in(["model.tenuto"]), bytes_in(["model.onnx"])],
        "difference": error,
    }
