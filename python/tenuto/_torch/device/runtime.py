"""The module `torch.tenuto`, through which PyTorch asks about the device and seeds it."""

import contextlib

import torch

import tenuto as tn

_initialized = True  # without this, checkpointing does not restore the device's generator

manual_seed = manual_seed_all = tn.manual_seed
initial_seed = tn.initial_seed


def get_rng_state(device: object = None) -> torch.Tensor:
    return torch.frombuffer(bytearray(tn.get_rng_state()), dtype=torch.uint8)


def set_rng_state(new_state: torch.Tensor, device: object = None) -> None:
    tn.set_rng_state(bytes(new_state.tolist()))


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
