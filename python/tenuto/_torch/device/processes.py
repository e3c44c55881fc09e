"""Tensors on the device that go to other processes. They travel as copies on the CPU."""

import functools
import importlib
from collections.abc import Callable
from multiprocessing.reduction import ForkingPickler
from typing import Any

import torch
import torch.distributed as dist
from torch._ops import OpOverload
from torch.multiprocessing.reductions import reduce_storage
from torch.utils._pytree import tree_leaves, tree_map

from tenuto._torch.device import native
from tenuto._torch.device.native import NAME
from tenuto._torch.device.on_cpu import Copies

# The first argument of each holds what it writes.
_COLLECTIVES = """
    _allgather_base_ _reduce_scatter_base_ allgather_ allgather_coalesced_
    allgather_into_tensor_coalesced_ allreduce_ allreduce_coalesced_ alltoall_ alltoall_base_
    barrier broadcast_ gather_ gather_into_tensor_ reduce_ reduce_scatter_
    reduce_scatter_tensor_coalesced_ scatter_
"""
_POINT_TO_POINT = "send recv_ recv_any_source_"


def _arrive(storage: torch.UntypedStorage) -> torch.UntypedStorage:
    importlib.import_module("tenuto.torch")
    return storage.to(device=torch.device(NAME))


def _reduce_storage(storage: torch.UntypedStorage) -> Any:
    return (_arrive, (storage.cpu(),)) if storage.device.type == NAME else reduce_storage(storage)


def _collective(op: OpOverload, /, *args: Any, **kwargs: Any) -> Any:
    """It has finished when it returns, since the copies must be written back."""
    copies = Copies()
    cpu_args, cpu_kwargs = tree_map(copies.to_cpu, (args, kwargs))
    results = op(*cpu_args, **cpu_kwargs)
    dist.Work.unbox(results[1] if isinstance(results, tuple) else results).wait()
    copies.write_back(args[0])
    finished = torch.futures.Future()
    finished.set_result(tree_leaves(args[0]))
    work = torch._C._distributed_c10d._create_work_from_future(finished).boxed()
    return (args[0], work) if isinstance(results, tuple) else work


def _refuse(op: OpOverload, /, *_args: Any) -> None:
    """Waiting for the copy here, as a collective does, could leave both sides waiting."""
    raise RuntimeError(f"{op}: send and receive a tensor on the CPU, and move it to or from {NAME}")


def _gloo_by_default(initialise: Callable[[Any, str], None]) -> Callable[[Any, str], None]:
    """With no backend named, PyTorch would serve the device alone, and no longer the CPU."""

    @functools.wraps(initialise)
    def initialise_for_both(config: Any, backend: str) -> None:
        initialise(config, backend)
        if NAME in config.device_backend_map:
            config.device_backend_map.setdefault("cpu", dist.Backend("gloo"))

    return initialise_for_both


def register() -> None:
    ForkingPickler.register(torch.UntypedStorage, _reduce_storage)
    if not dist.is_available():
        return
    dist.Backend.backend_capability["gloo"].append(NAME)
    dist.Backend.default_device_backend_map[NAME] = "gloo"
    dist.BackendConfig.__init__ = _gloo_by_default(dist.BackendConfig.__init__)
    for names, kernel in [(_COLLECTIVES, _collective), (_POINT_TO_POINT, _refuse)]:
        for name in names.split():
            op = getattr(torch.ops.c10d, name).default
            native.implement(op, functools.partial(kernel, op))
