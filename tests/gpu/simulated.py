"""Runs the path for PyTorch's CUDA tensors on the simulated driver, where PyTorch itself cannot.

Tracing is told that the tensors are on a GPU. When the graph runs they are CPU tensors, whose
memory is registered with the driver so that kernels reach it.
"""

import contextlib
import ctypes
from unittest import mock

import tenuto as tn
import torch
from tenuto._torch import backend, gpu, replay
from torch._subclasses.fake_tensor import FakeTensor
from torch.utils._pytree import tree_leaves

GPU = torch.device("cuda", 0)
driver = ctypes.CDLL("libcuda.so.1")
_own_waits = 0


class Counters(ctypes.Structure):
    """See tests/cuda_sim/cuda_sim.h."""

    _fields_ = [
        (name, ctypes.c_uint64)
        for name in [
            *("launches", "graph_launches", "blas_calls", "synchronizations"),
            *("bytes_to_device", "bytes_to_host", "global_bytes", "global_sectors"),
            "thread_instructions",
        ]
    ]


def call(name, *arguments):
    assert getattr(driver, name)(*arguments) == 0, name


def start():
    """Makes the primary context current on this thread."""
    assert tn.cuda.is_available()
    context = ctypes.c_void_p()
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)


def new_stream():
    stream = ctypes.c_void_p()
    call("cuStreamCreate", ctypes.byref(stream), 1)  # it takes no turns with the default stream
    return stream.value


def wait():
    global _own_waits
    _own_waits += 1
    call("cuCtxSynchronize")


def take_counters():
    """Of the work so far. This module's own waits are not counted."""
    global _own_waits
    wait()
    driver.cudaSimTakeCounters.restype = Counters
    counters = driver.cudaSimTakeCounters()
    counters.synchronizations -= _own_waits
    _own_waits = 0
    return counters


def _let_pytorch_name_the_gpu():
    """Indexing a fake tensor takes its device's guard, and this build has only the CPU's."""
    c10 = ctypes.CDLL("libc10.so")
    guards = (ctypes.c_void_p * 2).in_dll(c10, "_ZN3c104impl26device_guard_impl_registryE")
    guards[1] = guards[0]


def _is_python_float(node, example):
    """Dynamo passes one as a tensor, which stays on the CPU."""
    if argument := node.meta.get("grapharg"):
        return argument.pass_arg_as_tensor
    return isinstance(example.item_memo, torch.SymFloat)


def _move_to_gpu(module, key):
    """Gives each node's example, which its `meta` has under that key."""
    for node in module.graph.nodes:
        node.args, node.kwargs = torch.fx.node.map_aggregate(
            (node.args, node.kwargs), lambda x: GPU if isinstance(x, torch.device) else x
        )
        for example in tree_leaves(node.meta.get(key)):
            if isinstance(example, FakeTensor) and not _is_python_float(node, example):
                example.fake_device = GPU
    module.recompile()
    return [node.meta.get(key) for node in module.graph.nodes]


class Card:
    """Stands in for PyTorch's allocator and its current stream."""

    def __init__(self):
        start()
        _let_pytorch_name_the_gpu()
        self.stream = new_stream()
        self.allocated_bytes = 0
        self._storages = {}

    def place(self, tensor):
        storage = tensor.untyped_storage()
        if storage.nbytes() > 0 and storage.data_ptr() not in self._storages:
            address, size = ctypes.c_void_p(storage.data_ptr()), ctypes.c_size_t(storage.nbytes())
            call("cuMemHostRegister_v2", address, size, 0)
            self._storages[storage.data_ptr()] = storage
        return tensor

    def wait(self):
        wait()

    def _allocate(self, size):
        self.allocated_bytes += size
        return self.place(torch.full((size,), 0x7F, dtype=torch.uint8))

    @contextlib.contextmanager
    def installed(self):
        as_traced, compile_functional = replay.as_traced, backend.compile_functional
        launcher = gpu.launcher

        def launcher_that_waits(*arguments):
            """PyTorch's own ops, such as a copy back into an input, are not on the stream here."""
            launch = launcher(*arguments)
            return lambda *given: (launch(*given), wait())[0]

        def compile_for_gpu(module, **options):
            _move_to_gpu(module, "val")
            run = compile_functional(module, **options)

            def run_on_placed(arguments):
                return run([self.place(x) if torch.is_tensor(x) else x for x in arguments])

            run_on_placed._boxed_call = True
            return run_on_placed

        def as_traced_on_cpu(tensor, dtype, _device, sizes, order):
            wait()
            return self.place(as_traced(tensor, dtype, tensor.device, sizes, order))

        with (
            mock.patch.object(gpu, "allocator", lambda _: self._allocate),
            mock.patch.object(gpu, "current_stream", lambda _: self.stream),
            mock.patch.object(replay, "as_traced", as_traced_on_cpu),
            mock.patch.object(gpu, "launcher", launcher_that_waits),
            mock.patch.object(backend, "compile_functional", compile_for_gpu),
        ):
            yield self
        for address in self._storages:
            call("cuMemHostUnregister", ctypes.c_void_p(address))

    def compile(self, function, **settings):
        def traced_as_on_gpu(module, given):
            # Autograd refuses even a fake CUDA tensor here, so its graphs are moved afterwards.
            needs_gradient = any(torch.is_tensor(x) and x.requires_grad for x in given)
            if not (needs_gradient and torch.is_grad_enabled()):
                pairs = zip(_move_to_gpu(module, "example_value"), given, strict=False)
                given = [fake if getattr(fake, "is_cuda", False) else real for fake, real in pairs]
            return backend.compile_graph(module, given, options={"strict": True})

        return torch.compile(function, backend=traced_as_on_gpu, fullgraph=True, **settings)
