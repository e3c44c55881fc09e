"""The lazy PyTorch device. ATen keeps sizes and strides, and Tenuto records each op."""

import torch

from tenuto import _C
from tenuto._torch.device import composites, kernels, placement, private_api, runtime


def register() -> None:
    private_api.add_device(runtime)
    # torch.manual_seed may have come before the import, but so may Tenuto's own.
    if runtime.initial_seed() == _C.DEFAULT_SEED:
        runtime.manual_seed(torch.initial_seed())
    placement.register()
    kernels.register()
    composites.register()
