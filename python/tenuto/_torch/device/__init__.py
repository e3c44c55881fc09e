"""The Python side of the PyTorch device. Its core is in python/device and aten/device."""

import torch

from tenuto import _C
from tenuto._torch import openmp
from tenuto._torch.device import (
    composites,
    native,
    on_cpu,
    optimizers,
    packing,
    processes,
    recurrent,
    runtime,
)


def register() -> None:
    native.add_device(runtime)
    openmp.shorten_spinning()
    # torch.manual_seed may have come before the import, but so may Tenuto's own.
    if runtime.initial_seed() == _C.DEFAULT_SEED:
        runtime.manual_seed(torch.initial_seed())
    for part in (on_cpu, composites, recurrent, optimizers, packing, processes):
        part.register()
