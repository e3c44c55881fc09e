"""The module `torch.tenuto`, which is to the device what `torch.cuda` is to a GPU."""

import contextlib
import secrets
from collections.abc import Iterable

import torch

import tenuto as tn
from tenuto._torch.replay import as_in_eager

_initialized = True  # without this, checkpointing does not restore the device's generator

manual_seed = manual_seed_all = tn.manual_seed
initial_seed = tn.initial_seed

Event, Stream = torch.Event, torch.Stream
current_stream = torch.accelerator.current_stream
set_stream = torch.accelerator.set_stream
set_device = torch.accelerator.set_device_index
current_device = torch.accelerator.current_device_index
empty_cache = torch.accelerator.empty_cache
memory_stats = torch.accelerator.memory_stats
memory_allocated = torch.accelerator.memory_allocated
memory_reserved = torch.accelerator.memory_reserved
max_memory_allocated = torch.accelerator.max_memory_allocated
max_memory_reserved = torch.accelerator.max_memory_reserved
reset_peak_memory_stats = torch.accelerator.reset_peak_memory_stats


def seed() -> None:
    manual_seed(secrets.randbits(64))


seed_all = seed


def get_rng_state(device: object = None) -> torch.Tensor:
    return torch.frombuffer(bytearray(tn.get_rng_state()), dtype=torch.uint8)


def set_rng_state(new_state: torch.Tensor, device: object = None) -> None:
    tn.set_rng_state(bytes(new_state.tolist()))


def get_rng_state_all() -> list[torch.Tensor]:
    return [get_rng_state()]


def set_rng_state_all(new_states: Iterable[torch.Tensor]) -> None:
    (state,) = new_states
    set_rng_state(state)


def synchronize(device: object = None) -> None:
    try:
        tn.sync()
    except MemoryError as error:
        raise as_in_eager(error) from None


def device(device: object) -> contextlib.nullcontext[None]:
    return contextlib.nullcontext()


def stream(stream: object) -> contextlib.nullcontext[None]:
    return contextlib.nullcontext()


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.bfloat16, torch.float16]


def is_available() -> bool:
    return True


is_initialized = is_bf16_supported = is_available


def device_count() -> int:
    return 1


def _is_in_bad_fork() -> bool:
    return False
