"""The lazy PyTorch device. ATen keeps sizes and strides, and Tenuto records each op."""

from tenuto._torch.device import composites, kernels, placement, private_api, runtime


def register() -> None:
    private_api.add_device(runtime)
    placement.register()
    kernels.register()
    composites.register()
