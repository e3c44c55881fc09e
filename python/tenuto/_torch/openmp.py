"""Keeps PyTorch's idle threads off the cores that Tenuto's kernels need."""

import ctypes
import os

import torch


def shorten_spinning() -> None:
    """LLVM's and Intel's OpenMP spin for 200 ms after each parallel op. GNU's is brief already."""
    set_defaults = getattr(ctypes.CDLL(torch._C.__file__), "kmp_set_defaults", None)
    if set_defaults and not os.environ.keys() & {"KMP_BLOCKTIME", "OMP_WAIT_POLICY"}:
        set_defaults(b"KMP_BLOCKTIME=1")


# A forked child's OpenMP starts again from its defaults.
os.register_at_fork(after_in_child=shorten_spinning)
