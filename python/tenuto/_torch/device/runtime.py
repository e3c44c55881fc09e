"""The module `torch.tenuto`, through which PyTorch asks about the device and seeds it."""

import contextlib
import itertools

import torch

import tenuto as tn
from tenuto import _C

_seed = torch.initial_seed()
_draws = itertools.count()


def _new_key() -> tn.Tensor:
    """Keys of one seed are neighbours, and those of neighbouring seeds lie far apart."""
    word = (_seed * 0x9E3779B97F4A7C15 + next(_draws)) % 2**64
    return _C.scalar_tensor(word - 2**63, tn.int64)


def manual_seed(seed: int) -> None:
    global _seed, _draws
    _seed, _draws = seed, itertools.count()


manual_seed_all = manual_seed


def get_rng_state(device: object = None) -> torch.Tensor:
    state = torch.tensor([_seed % 2**64, next(_draws)], dtype=torch.uint64, device="cpu")
    set_rng_state(state)
    return state.view(torch.uint8)


def set_rng_state(new_state: torch.Tensor, device: object = None) -> None:
    global _seed, _draws
    _seed, drawn = new_state.cpu().view(torch.uint64).tolist()
    _draws = itertools.count(drawn)


def synchronize(device: object = None) -> None:
    tn.sync()


def device(device: object) -> contextlib.nullcontext[None]:
    return contextlib.nullcontext()


def get_amp_supported_dtype() -> list[torch.dtype]:
    return []


def is_available() -> bool:
    return True


is_initialized = is_available


def device_count() -> int:
    return 1


def current_device() -> int:
    return 0


def _is_in_bad_fork() -> bool:
    return False
