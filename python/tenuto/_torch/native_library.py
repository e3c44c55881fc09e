"""The build of python/device for this release of PyTorch. Loading it registers nothing."""

import ctypes
import functools
import importlib.resources

import torch


@functools.cache
def load() -> ctypes.CDLL:
    files = (importlib.resources.files(__package__) / "device").iterdir()
    builds = {
        file.name.removeprefix("torch-").removesuffix(".so"): file
        for file in files
        if file.name.endswith(".so")
    }
    release = ".".join(torch.__version__.split(".")[:2])
    advice = (
        f"tenuto.torch: the device is built for PyTorch {', '.join(sorted(builds))}, and this "
        f"is {torch.__version__}. Install one of those from PyPI or conda-forge, or use "
        'torch.compile(backend="tenuto"), which works with any release.'
    )
    if release not in builds:
        raise ImportError(advice)
    try:
        library = ctypes.CDLL(str(builds[release]))
    except OSError as error:
        raise ImportError(advice) from error
    library.tenuto_register_device.restype = library.tenuto_last_refusal.restype = ctypes.c_char_p
    library.tenuto_let_storage_grow.argtypes = [ctypes.c_void_p]
    library.tenuto_let_storage_grow.restype = None
    return library
